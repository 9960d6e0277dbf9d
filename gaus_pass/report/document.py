"""The report in JSON. `schema.json` describes it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from gaus_pass.design.outline import Outline
from gaus_pass.explain.advice import Advice
from gaus_pass.explain.explanation import Explanation
from gaus_pass.explain.findings import Finding
from gaus_pass.report.entry import (
    BoundUnit,
    BuiltModule,
    Entry,
    SourceLine,
    StepFunction,
    live_bits,
    units_in_use,
)

SCHEMA_VERSION = 1
_OPTIONS = ("objective", "ii", "max_latency", "cycle_time", "scheduler", "effort", "seed")
Json = dict[str, Any]


def json_report(
    entries: Sequence[Entry], units: Sequence[BoundUnit] = (), modules: Sequence[BuiltModule] = ()
) -> str:
    """The whole report."""
    document = {
        "schema_version": SCHEMA_VERSION,
        "generator": f"gaus-pass {version('gaus-pass')}",
        **({"cycles": modules[-1].cycles, "area": modules[-1].area} if modules else {}),
        **(
            {"registers": modules[-1].registers}
            if modules and modules[-1].registers is not None
            else {}
        ),
        "modules": list(map(_module, modules)),
        "regions": [_region(entry) for entry in entries],
        "functions": [_function(entry.outline) for entry in entries if entry.outline],
        "binding": list(map(_bound, units)),
    }
    # An option may be a NumPy scalar.
    return json.dumps(document, default=lambda scalar: scalar.item()) + "\n"


def _region(entry: Entry) -> Json:
    explanation = entry.explanation
    problem, solution = explanation.problem, explanation.solution
    return {
        "name": entry.name,
        "location": _location(entry.place),
        "options": {name: getattr(explanation.options, name) for name in _OPTIONS},
        "ii": explanation.interval and asdict(explanation.interval),
        "length": solution.length,
        "length_bound": explanation.length_bound,
        "cost": solution.cost,
        "cost_bound": solution.bound,
        "area": explanation.area and explanation.area._asdict(),
        "engine": solution.engine,
        "device": solution.device,
        "share": explanation.share and explanation.share._asdict(),
        "warnings": solution.warnings,
        "findings": [_finding(finding) for finding in explanation.findings],
        "advice": [_advice(advice) for advice in explanation.advice],
        "history": [milestone._asdict() for milestone in solution.history],
        "stages": [each._asdict() for each in entry.stages()],
        "live_bits": _steps(live_bits(problem, solution)),
        "asap_live_bits": _steps(live_bits(problem, explanation.asap)),
        "resources": [_resource(explanation, index) for index in range(len(problem.resources))],
        "operations": list(_operations(entry)),
    }


def _bound(unit: BoundUnit) -> Json:
    ops = [{"name": name, "location": _location(place)} for name, place in unit.ops]
    return unit._asdict() | {"ops": ops}


def _function(outline: Outline) -> Json:
    lists = ("calls", "tasks", "streams", "loops", "memories")
    return outline._asdict() | {name: list(map(_row, getattr(outline, name))) for name in lists}


def _module(module: BuiltModule) -> Json:
    rows = {"memories": module.memories.values(), "ports": module.ports}
    return module._asdict() | {name: list(map(_row, each)) for name, each in rows.items()}


def _row(row: Any) -> Json:
    found = {name: value for name, value in row._asdict().items() if name not in ("owner", "place")}
    return found | ({"location": _location(row.place)} if "place" in row._fields else {})


def _operations(entry: Entry) -> Iterator[Json]:
    problem, solution = entry.explanation.problem, entry.explanation.solution
    times = solution.start_in_cycle
    columns = {
        "name": problem.names,
        "location": (_location(entry.place_of(op)) for op in range(len(problem))),
        "start": solution.start.tolist(),
        "start_in_cycle": [None] * len(problem) if times is None else times.tolist(),
        "asap_start": entry.explanation.asap.start.tolist(),
        "latency": problem.latency.tolist(),
        "occupancy": problem.occupancy.tolist(),
        "bits": problem.bits.tolist(),
    }
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _resource(explanation: Explanation, index: int) -> Json:
    problem = explanation.problem
    name, limit, cost, *_ = problem.resources[index]
    return {
        "name": name,
        "limit": limit or None,
        "cost": cost,
        "holders": problem.holders(index).tolist(),
        "use": _steps(units_in_use(problem, explanation.solution, index)),
        "asap_use": _steps(units_in_use(problem, explanation.asap, index)),
    }


def _finding(finding: Finding) -> Json:
    return {**vars(finding), "notes": [note._asdict() for note in finding.notes]}


def _advice(advice: Advice) -> Json:
    change = advice.change
    return {
        "message": advice.message,
        "ii": advice.ii,
        "length": advice.length,
        "limits": list(change.limits.items()),
        "latencies": list(change.latencies.items()),
        "distance_factor": change.distance_factor,
        "cycle_time": change.cycle_time,
        "free_ii": change.free_ii,
    }


def _location(place: SourceLine | None) -> Json | None:
    return place and {"file": place.file, "line": place.line, "column": place.column}


def _steps(steps: StepFunction) -> list[tuple[int, int]]:
    return list(zip(steps.cycles.tolist(), steps.level.tolist(), strict=True))
