"""What happens when a GPU is there but does not work."""

import multiprocessing

import pytest

from gaus_pass import OptionError
from gaus_pass.solver.relax import devices

FAILURES = [
    RuntimeError("Failed to find C compiler"),
    RuntimeError("CUDA driver initialization failed"),
    RuntimeError("CUDA out of memory"),
    RuntimeError("Cannot re-initialize CUDA in forked subprocess"),
    OSError("libcuda.so cannot be found"),
]


def failing(failure):
    def run(device):
        if device != "cpu":
            raise failure
        return device

    return run


@pytest.mark.parametrize("failure", FAILURES, ids=str)
def test_auto_takes_the_cpu_and_cuda_names_the_cause(failure):
    assert devices.run_on("auto", "cuda", failing(failure)) == "cpu"
    with pytest.raises(OptionError, match="device=cpu works"):
        devices.run_on("cuda", "cuda", failing(failure))


def test_a_child_forked_while_the_gpu_is_taken_can_take_it():
    def fork(_):
        child = multiprocessing.get_context("fork").Process(
            target=devices.run_on, args=("auto", "cuda", str)
        )
        child.start()
        child.join(120)
        status = child.exitcode
        child.kill()
        return status

    assert devices.run_on("cuda", "cuda", fork) == 0
