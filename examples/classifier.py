"""Takes a small PyTorch model to Verilog, and runs that beside PyTorch.

With a path, it also saves the model there, for `gaus-opt` and `gaus-sim`.
"""

import sys

import torch
from torch import nn

import gaus_hls

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(16, 12), nn.ReLU(), nn.Linear(12, 4), nn.Softmax(dim=-1)).eval()
x = torch.randn(1, 16)
if sys.argv[1:]:
    torch.export.save(torch.export.export(model, (x,)), sys.argv[1])

design = gaus_hls.compile(model, (x,), library="ecp5")
lines = len(design.verilog.splitlines())
print(f"The model takes {design.cycles} cycles, in {lines} lines of Verilog.")
print("Hardware:", design.simulate(x))
print("PyTorch: ", model(x).detach().numpy())
