import os

import torch

# Triton reads this when it is imported, which torch may do at any time.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
