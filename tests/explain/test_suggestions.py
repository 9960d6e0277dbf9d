"""What the pass suggests must schedule the whole input, and not only the region that failed."""

import random
from collections import Counter
from dataclasses import replace

from gaus_pass import Options, UnschedulableError
from gaus_pass.mlir import schedule
from gaus_pass.mlir.export.ssp_writer import InstanceWriter
from tests.problems import tiny_problem


def random_module(rng):
    lines = []
    for number in range(rng.randint(1, 3)):
        problem, _ = tiny_problem(rng.random())
        if len(problem.separations.source):  # ssp has none
            continue
        writer = InstanceWriter(problem, chaining=True)
        lines += writer.lines(f"region{number}", [None] * len(problem))
    return "\n".join(lines)


def test_every_suggested_value_schedules_the_whole_input(parse, count=150):
    seen = Counter()
    for seed in range(count):
        rng = random.Random(seed)
        module = parse(random_module(rng))
        options = Options(
            ii=rng.choice([None, 1]),
            max_latency=rng.choice([None, 1, 3]),
            cycle_time=rng.choice([0.5, 1.5, 4]),
        )
        try:
            schedule(module, options)
        except UnschedulableError as error:
            if error.suggestion:
                schedule(module, replace(options, **error.suggestion))
                for name, value in error.suggestion.items():
                    assert f"{name.replace('_', '-')}={value:g}" in str(error)
                seen.update([*error.suggestion, "whole input" in str(error)])
    assert min(seen[kind] for kind in ("ii", "max_latency", "cycle_time", True, False)) >= 5
