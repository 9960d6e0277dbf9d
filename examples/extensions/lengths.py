"""A pass: it verifies the schedules, and remarks on the length of each."""

from gaus_pass.mlir.passes.definition import Pass, PassRun
from gaus_pass.mlir.passes.verify import run_verify


def run_lengths(run: PassRun) -> None:
    for kernel in run_verify(run):
        for region in kernel.regions:
            run.context.remark(region.owner, f"takes {region.length} cycles")


PASS = Pass("Remark on the length of each region.", run_lengths)
