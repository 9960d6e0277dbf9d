"""A schedule records the options that shaped it, and later passes take those as their defaults."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from gaus_pass.library.schema import SHIPPED, read_library
from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.region import locating
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.mlir.design.upgrade import UNRECORDED_OPTIONS
from gaus_pass.mlir.ir.diagnostics import IRError
from gaus_pass.mlir.library.operators import builtin_library
from gaus_pass.mlir.passes.pass_options import parse_values
from gaus_pass.model.errors import OptionError
from gaus_pass.options import LEAST, Options, option_text

RECORD, DIGEST, CYCLE_TIME = "gaus.scheduled_with", "gaus.library_digest", "gaus.cycle_time"
OUTPUTS = (RECORD, DIGEST, CYCLE_TIME)
#: The options that decide whether a schedule is legal. Each of the other choices has a record.
#: The default of each is None, so that any value that a user gives prevails over the record.
_SHAPING = ("ii", "max_latency", "cycle_time", "units", "library", "pool", "time_control")


def record_options(kernels: Iterable[Operation], options: Options, chose_clock: bool) -> None:
    """Nothing is written where all are at their defaults."""
    shaping = Options(**{name: getattr(options, name) for name in _SHAPING})
    text = option_text(replace(shaping, cycle_time=None) if chose_clock else shaping)
    stated = {RECORD: text, DIGEST: _digest(options.library)}
    for op in kernels:
        ir.remove(op, *OUTPUTS)
        mlir = ir_of(op)
        for name, value in stated.items():
            if value:
                op.attributes[name] = mlir.StringAttr.get(value.encode(errors="surrogateescape"))
        if chose_clock:
            op.attributes[CYCLE_TIME] = mlir.FloatAttr.get_f64(options.cycle_time)


def recorded_options(
    kernels: Sequence[Operation], given: Options
) -> list[tuple[Options, list[Operation]]]:
    """The kernels by their options: those that are `given`, and else those that they record."""
    by_record = defaultdict[tuple[str, ...], list[Operation]](list)
    for op in kernels:
        by_record[tuple(str(ir.attribute(op, name)) for name in OUTPUTS)].append(op)
    found = defaultdict[tuple[Options, bool], list[Operation]](list)
    for ops in by_record.values():
        found[_options_of(ops[0], given), RECORD in ops[0].attributes] += ops
    return [(options, ops) for (options, _), ops in found.items()]


def _options_of(op: Operation, given: Options) -> Options:
    try:
        stated = ir.string(op, RECORD) if RECORD in op.attributes else UNRECORDED_OPTIONS
        recorded = Options(**parse_values(stated or ""))
    except OptionError as error:
        raise IRError(op, f"in '{RECORD}': {error}") from None
    if (period := ir.number(op, CYCLE_TIME)) is not None:
        if not 1e-12 <= period <= 1e30:
            raise IRError(op, f"'{CYCLE_TIME}' must be a positive number, not {period}")
        recorded = replace(recorded, cycle_time=period)
    elif given.cycle_time == LEAST:
        message = f"this op has no '{CYCLE_TIME}'; run gaus-schedule with cycle-time=least first"
        raise IRError(op, message)
    if given.library in (None, recorded.library):
        _check_library(op, recorded.library)
    unset = (name for name in _SHAPING if getattr(given, name) in (None, LEAST))
    return replace(given, **{name: getattr(recorded, name) for name in unset})


def _check_library(op: Operation, path: str | None) -> None:
    advice = "schedule again, or name a copy of that library with library=FILE"
    if not (digest := ir.string(op, DIGEST)):
        return
    if not Path(path or "").is_file():
        raise IRError(op, f"this was scheduled with the library '{path}', which is gone; {advice}")
    with locating(op):
        is_changed = digest != _digest(path)
    if is_changed:
        raise IRError(op, f"the library '{path}' has changed since this was scheduled; {advice}")


def _digest(path: str | None) -> str:
    """Of what a file says, however it is written. The libraries that ship have none."""
    if path is None or (path in SHIPPED and not Path(path).is_file()):
        return ""

    def canonical(item: object) -> object:
        if isinstance(item, dict):
            return sorted((repr(key), canonical(value)) for key, value in item.items())
        return list(map(canonical, item)) if isinstance(item, (list, tuple)) else repr(item)

    file = read_library(Path(path), builtin_library().units)
    return sha256(repr(canonical(file)).encode()).hexdigest()[:16]
