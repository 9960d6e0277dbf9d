"""Chooses where a relaxation runs, with which engine, and with how many members."""

import os
from collections.abc import Callable
from concurrent.futures import CancelledError
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from gaus_pass.model.errors import GausError, OptionError
from gaus_pass.model.objectives import load_objective
from gaus_pass.options import SolverOptions
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.tuning import DEVICES
from gaus_pass.support.jit import StillCompiling

if TYPE_CHECKING:
    from gaus_pass.analysis.program import IntegerProgram

_Result = TypeVar("_Result")
EngineName = Literal["numba", "torch", "triton"]

_LEAST_TRITON = (3, 4)  # the oldest release that the kernels were compiled with
# Other threads stay off the GPU, as they would break the capture of a CUDA graph.
_gpu_lock = Lock()
_may_load_torch = True


def _renew_lock() -> None:
    """The thread that holds the lock does not exist in a forked child."""
    global _gpu_lock
    _gpu_lock = Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class NeedsTorch(Exception):
    """A forked worker would have to use torch, so its parent must solve the problem."""


def leave_torch_to_parent() -> None:
    """Neither CUDA nor torch's threads survive a fork, and the parent's lock guards the GPU."""
    global _may_load_torch
    _may_load_torch = False


class Batch(NamedTuple):
    engine: EngineName
    device: str
    size: int


class Work(NamedTuple):
    """So many steps, each of which visits so many items in each of so many members."""

    steps: int
    items: int
    members: int = 1

    def seconds(self, engine: EngineName, on_gpu: bool) -> float:
        """A model, and no measurement, so that a seed gives the same schedule every time."""
        start, step, item = (DEVICES.on_gpu if on_gpu else DEVICES.on_cpu)[engine]
        return start + self.steps * (step + item * self.items * self.members)


def items_of(program: "IntegerProgram") -> int:
    """What a step visits. A cell has several tables, and so counts as several items."""
    cells = min(len(program.profiles) * program.period, DEVICES.most_cells)
    edges, events = len(program.graph.forward.lag), len(program.events.profile)
    stairs = len(program.stairs.weight)
    return len(program.width) + edges + events + stairs + DEVICES.items_per_cell * cells


def check_device(device: str) -> None:
    if device.startswith("cuda") and int(device.partition(":")[2] or 0) >= (count := _gpus()):
        raise OptionError(
            f"device={device} is not available: torch finds {count} CUDA devices; device=cpu works"
        )


def choose_device(device: str, work: Work, in_torch: bool) -> str:
    """`auto` takes a GPU if the work would end sooner there."""
    if in_torch and not _may_load_torch:
        raise NeedsTorch
    # The driver's node is looked for first, which spares machines without one the import of torch.
    if device != "auto" or not Path("/dev/nvidiactl").exists():
        return "cpu" if device == "auto" else device
    on_gpu = work.seconds("torch" if in_torch or not find_spec("triton") else "triton", True)
    is_sooner = on_gpu < work.seconds("torch" if in_torch else "numba", False)
    return "cuda" if is_sooner and _gpus() else "cpu"


def run_on(device: str, chosen: str, run: Callable[[str], _Result], budget: Budget) -> _Result:
    """Calls `run` for the `chosen` device. If that runs out of memory, `auto` takes the CPU."""
    if chosen == "cpu":
        return run(chosen)
    try:
        with _gpu_lock:
            return run(chosen)
    except (GausError, CancelledError, StillCompiling):
        raise
    # The driver, torch, Triton and the C compiler that it calls each fail in their own way.
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        if device != "auto" or not _lacks_memory(error):
            fault = "has too little free memory" if _lacks_memory(error) else f"failed: {cause}"
            raise OptionError(f"device={chosen} {fault}; device=cpu works") from error
    budget.warnings["the GPU has too little free memory, so the relaxation ran on the CPU"] = None
    return run("cpu")


def choose_batch(items: int, device: str, members: int, in_torch: bool) -> Batch:
    if in_torch or (device != "cpu" and not _has_triton()):
        return Batch("torch", device, members)
    if device == "cpu":
        return Batch("numba", device, members)
    return Batch("triton", device, gpu_batch_size(items, members))


def gpu_batch_size(items: int, members: int) -> int:
    return max(members, min(DEVICES.gpu_items // items, DEVICES.most_gpu_members))


def run_batch(
    options: SolverOptions, work: Work, budget: Budget, run: Callable[[Batch], _Result]
) -> _Result:
    """Calls `run`, and again with half the batch whenever the GPU's memory runs out."""
    in_torch = options.engine == "torch" or bool(load_objective(options.objective).expected)

    def run_halving(chosen: str) -> _Result:
        batch = first = choose_batch(work.items, chosen, work.members, in_torch)
        while True:
            try:
                result = run(batch)
                break
            except RuntimeError as error:
                if not _lacks_memory(error) or batch.size == 1:
                    raise
            batch = batch._replace(size=batch.size // 2)
        if batch != first:
            fewer = f"the relaxation ran with {batch.size} of its {first.size} members"
            budget.warnings[f"the GPU has too little free memory, so {fewer}"] = None
        budget.ran_on(*batch[:2])
        return result

    chosen = choose_device(options.device, work, in_torch)
    return run_on(options.device, chosen, run_halving, budget)


def _lacks_memory(error: Exception) -> bool:
    """torch's allocator, CUDA and Triton each have their own type for this."""
    return "out of memory" in str(error)


def _has_triton() -> bool:
    if find_spec("triton") is None:
        return False
    import triton

    return tuple(map(int, triton.__version__.split(".")[:2])) >= _LEAST_TRITON


def _gpus() -> int:
    if not _may_load_torch:
        raise NeedsTorch
    import torch

    return torch.cuda.device_count()
