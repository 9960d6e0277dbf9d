"""Extends a refusal's suggestion, which holds for one region, to the whole input."""

from collections.abc import Callable
from dataclasses import replace

from gaus_pass.mlir.diagnostics import reword
from gaus_pass.model.errors import GausError, UnschedulableError
from gaus_pass.options import Options

# Schedules the whole input, and may change the options to get past a region. Returns the last.
Trial = Callable[[Options], Options]

_MOST_TRIALS = 4
_SUGGESTED = ("cycle_time", "ii", "max_latency")


def widen_suggestion(error: UnschedulableError, options: Options, trial: Trial) -> None:
    """Makes `error` name values with which every region was scheduled, or say that it has none."""
    suggested = following(error, options)
    working = _settle(suggested, trial)
    if working is None:
        error.suggestion = {}
        reword(error, f"{error} in this region, but no value was found for the whole input")
    elif working != suggested:
        error.suggestion = {
            name: value
            for name in _SUGGESTED
            if (value := getattr(working, name)) != getattr(options, name)
        }
        values = " ".join(f"{k.replace('_', '-')}={v:.16g}" for k, v in error.suggestion.items())
        reword(error, f"{error} in this region, and {values} works for the whole input")


def following(error: UnschedulableError, options: Options) -> Options:
    """`options` with the values that `error` suggests."""
    return replace(options, **error.suggestion)  # type: ignore[arg-type]


def _settle(options: Options, trial: Trial) -> Options | None:
    """A change for a later region may break an earlier one, so a whole trial must need none."""
    for _ in range(_MOST_TRIALS):
        try:
            changed = trial(options)
        except GausError:
            return None
        if changed == options:
            return options
        options = changed
    return None
