"""Chooses where a relaxation runs, with which engine, and with how many members."""

import os
from collections.abc import Callable
from concurrent.futures import CancelledError
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from gaus_pass.model.errors import GausError, OptionError

if TYPE_CHECKING:
    from gaus_pass.analysis.program import IntegerProgram

_Result = TypeVar("_Result")

# Below this many constraints the CPU kernel is done before torch has loaded and found the GPU.
_LEAST_GPU_EDGES = 300_000
# A batch of about this many variables, edges and events stays in the 50 MB cache of an H100.
# It is not read from the card, so that a seed gives the same batch on every card.
_GPU_ITEMS = 3_000_000
_MOST_GPU_MEMBERS = 64
_LEAST_TRITON = (3, 4)  # the oldest release that the kernels were compiled with
# Other threads stay off the GPU, as they would break the capture of a CUDA graph.
_gpu_lock = Lock()


def _renew_lock() -> None:
    """The thread that holds the lock does not exist in a forked child."""
    global _gpu_lock
    _gpu_lock = Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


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


def run_on(device: str, chosen: str, run: Callable[[str], _Result]) -> _Result:
    """Calls `run` for the `chosen` device. If that is a GPU which fails, `auto` takes the CPU."""
    if chosen == "cpu":
        return run(chosen)
    try:
        with _gpu_lock:
            return run(chosen)
    except (GausError, CancelledError):
        raise
    # The driver, torch, Triton and the C compiler that it calls each fail in their own way.
    except Exception as error:
        if device != "auto":
            cause = str(error).partition("\n")[0] or type(error).__name__
            fault = "has too little free memory" if "out of memory" in cause else f"failed: {cause}"
            raise OptionError(f"device={device} {fault}; device=cpu works") from error
    return run("cpu")


def choose_batch(program: "IntegerProgram", device: str, members: int) -> Batch:
    if device != "cpu":
        device = choose_device(device, len(program.graph.forward.lag))
    if device == "cpu":
        return Batch("numba", device, members)
    if not _has_triton():
        return Batch("torch", device, members)
    return Batch("triton", device, gpu_batch_size(program, members))


def gpu_batch_size(program: "IntegerProgram", members: int) -> int:
    items = len(program.width) + len(program.graph.forward.lag) + len(program.events.profile)
    return max(members, min(_GPU_ITEMS // items, _MOST_GPU_MEMBERS))


def run_batch(
    program: "IntegerProgram", device: str, members: int, run: Callable[[Batch], _Result]
) -> _Result:
    """Calls `run`, and again with half the batch whenever the GPU's memory runs out."""

    def run_halving(chosen: str) -> _Result:
        batch = choose_batch(program, chosen, members)
        while True:
            try:
                return run(batch)
            except RuntimeError as error:
                # torch's allocator, CUDA and Triton each have their own type for this.
                if "out of memory" not in str(error) or batch.size == 1:
                    raise
            batch = batch._replace(size=batch.size // 2)

    return run_on(device, choose_device(device, len(program.graph.forward.lag)), run_halving)


def _has_triton() -> bool:
    if find_spec("triton") is None:
        return False
    import triton

    return tuple(map(int, triton.__version__.split(".")[:2])) >= _LEAST_TRITON


def _gpus() -> int:
    import torch

    return torch.cuda.device_count()
