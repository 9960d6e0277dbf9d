"""Reads two public sets with limits and no pipeline: job shops, and MiniZinc's `filters`."""

import re
from pathlib import Path

from gaus_pass import Problem, ProblemBuilder


def read_job_shop(file: Path) -> Problem:
    """A file of JSPLIB: the numbers of jobs and machines, then (machine, time) for each step."""
    lines = (line for line in file.read_text().splitlines() if line.strip() and line[0] != "#")
    (_, count), *jobs = ([int(word) for word in line.split()] for line in lines)
    builder = ProblemBuilder()
    machines = [builder.add_resource(f"machine{index}", limit=1) for index in range(count)]
    for job in jobs:
        for step, (machine, time) in enumerate(zip(job[::2], job[1::2], strict=True)):
            op = builder.add_operation(latency=time, occupancy=time, resources=[machines[machine]])
            if step:
                builder.add_dependence(op - 1, op)
    return builder.build()


def read_filter(file: Path) -> Problem:
    """A `.dzn` file of a filter whose adders and multipliers are not pipelined."""
    fields = dict(re.findall(r"(\w+)\s*=([^;]*);", re.sub("%.*", "", file.read_text())))
    builder = ProblemBuilder()
    unit = {
        kind: builder.add_resource(kind, limit=int(fields[f"number_{kind}"]))
        for kind in ("add", "mul")
    }
    for op in range(int(fields["n"])):
        kind = "add" if op in _members(fields["add"]) else "mul"
        time = int(fields[f"del_{kind}"])
        builder.add_operation(latency=time, occupancy=time, resources=[unit[kind]])
    for op, users in enumerate(re.findall(r"\{[^}]*\}|\d+\s*\.\.\s*\d+", fields["dependencies"])):
        for user in _members(users):
            builder.add_dependence(op, user)
    return builder.build()


def _members(text: str) -> list[int]:
    """The members of a MiniZinc set, counted from 0."""
    spans = re.findall(r"(\d+)(?:\s*\.\.\s*(\d+))?", text)
    return [each for low, high in spans for each in range(int(low) - 1, int(high or low))]
