"""Schedules a PyCDE design in PyCDE's own process. Run it with `python pycde_design.py`."""

import tempfile

from pycde import Input, Module, Output, System, generator
from pycde.types import UInt

from gaus_pass import Options
from gaus_pass.mlir import schedule


class DotProduct(Module):
    a0, a1, b0, b1 = (Input(UInt(16)) for _ in range(4))
    total = Output(UInt(33))

    @generator
    def build(ports) -> None:
        ports.total = ports.a0 * ports.b0 + ports.a1 * ports.b1


with tempfile.TemporaryDirectory() as scratch:
    system = System([DotProduct], output_directory=scratch)
    system.generate()
    result = schedule(system.mod, Options(cycle_time=2.0))
    for op, start in result.starts.items():
        print(f"cycle {start}: {op.name}")
    for region in result.regions:
        print(f"{region.length} cycles")
