"""CIRCT's `ssp-schedule` (simplex), run by a given `circt-opt`. Its time includes parsing."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.peers.attempt import Attempt
from gaus_pass import Schedule
from gaus_pass.mlir.export.ssp_writer import InstanceWriter

_START = re.compile(r'operation<@\w+> @"?op_(\d+)"?\(.*\[t<(\d+)>\]')
_II = re.compile(r"\[II<(\d+)>\]")


def run(circt_opt: Path, attempt: Attempt) -> bool:
    count = len(attempt.problem)
    unnamed = replace(attempt.problem, names=[""] * count)
    text = "\n".join(InstanceWriter(unnamed, chaining=False).lines("race", [None] * count))
    try:
        output = subprocess.run(
            [circt_opt.absolute(), "--ssp-schedule=scheduler=simplex"],
            input=text,
            capture_output=True,
            text=True,
            timeout=attempt.budget.seconds_left(),
        )
    except subprocess.TimeoutExpired:
        return False
    starts = {int(op): int(cycle) for op, cycle in _START.findall(output.stdout)}
    if output.returncode or len(starts) != count:
        complaint = output.stderr.partition("\n")[0]
        raise RuntimeError(f"circt-opt gave no schedule (status {output.returncode}): {complaint}")
    ii = _II.search(output.stdout)
    attempt.offer(
        Schedule(np.array([starts[op] for op in range(count)]), int(ii[1]) if ii else None)
    )
    return True
