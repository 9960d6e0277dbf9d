"""Chooses where a relaxation runs."""

from pathlib import Path

from gaus_pass.model.errors import OptionError

# Below this many constraints the CPU kernel is done before torch has loaded and found the GPU.
_LEAST_GPU_EDGES = 300_000


def check_device(device: str) -> None:
    if device.startswith("cuda") and int(device.partition(":")[2] or 0) >= (count := _gpus()):
        raise OptionError(
            f"device={device} is not available: torch finds {count} CUDA devices; device=cpu works"
        )


def choose_device(device: str, edges: int) -> str:
    if device != "auto":
        return device
    # The driver's node is looked for first, which spares machines without one the import of torch.
    worthwhile = edges >= _LEAST_GPU_EDGES and Path("/dev/nvidiactl").exists()
    return "cuda" if worthwhile and _gpus() else "cpu"


def _gpus() -> int:
    import torch

    return torch.cuda.device_count()
