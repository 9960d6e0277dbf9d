"""Chooses where a relaxation runs, with which engine, and with how many members."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from gaus_pass.model.errors import OptionError

if TYPE_CHECKING:
    from gaus_pass.analysis.program import Program

_Result = TypeVar("_Result")

# Below this many constraints the CPU kernel is done before torch has loaded and found the GPU.
_LEAST_GPU_EDGES = 300_000
# A batch of about this many variables, edges and events stays in the 50 MB cache of an H100.
# It is not read from the card, so that a seed gives the same batch on every card.
_GPU_ITEMS = 3_000_000
_MOST_GPU_MEMBERS = 64
_LEAST_TRITON = (3, 4)  # the oldest release that the kernels were compiled with
_GPU_LOCK = Lock()


class Batch(NamedTuple):
    engine: Literal["numba", "torch", "triton"]
    device: str
    size: int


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


def exclusive(device: str) -> AbstractContextManager[object]:
    """Keeps other threads off the GPU, as they would break the capture of a CUDA graph."""
    return nullcontext() if device == "cpu" else _GPU_LOCK


def choose_batch(program: "Program", device: str, members: int) -> Batch:
    device = choose_device(device, len(program.graph.forward.lag))
    if device == "cpu":
        return Batch("numba", device, members)
    if not _has_triton():
        return Batch("torch", device, members)
    return Batch("triton", device, gpu_batch_size(program, members))


def gpu_batch_size(program: "Program", members: int) -> int:
    items = len(program.width) + len(program.graph.forward.lag) + len(program.events.row)
    return max(members, min(_GPU_ITEMS // items, _MOST_GPU_MEMBERS))


def run_batch(
    program: "Program", device: str, members: int, run: Callable[[Batch], _Result]
) -> _Result:
    """Calls `run`, and again with half the batch whenever the GPU's memory runs out."""
    batch = choose_batch(program, device, members)
    while batch.size:
        try:
            with exclusive(batch.device):
                return run(batch)
        except RuntimeError as error:
            # torch's allocator, CUDA and Triton each have their own type for this.
            if "out of memory" not in str(error):
                raise
        batch = batch._replace(size=batch.size // 2)
    if device != "auto":
        raise OptionError(f"device={device} has too little free memory; device=cpu works")
    return run(Batch("numba", "cpu", members))


def _has_triton() -> bool:
    if find_spec("triton") is None:
        return False
    import triton

    return tuple(map(int, triton.__version__.split(".")[:2])) >= _LEAST_TRITON


def _gpus() -> int:
    import torch

    return torch.cuda.device_count()
