"""The options of `gaus-schedule`: the source of the pass options, the Python API and `--help`."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from gaus_pass.model.errors import OptionError
from gaus_pass.model.objectives import OBJECTIVES
from gaus_pass.model.problem import MAX_CYCLES, MAX_REQUEST, MAX_WEIGHT

Scheduler = Literal["auto", "gaus", "gaus-paper", "list", "cpsat"]
Family = Literal["gaussian", "logistic", "laplace", "cauchy"]
Engine = Literal["auto", "torch"]
AREA_FIGURES, DEVICE = ("dsp", "bram", "lut", "ff"), "device"
LEAST_EFFORT, MOST_EFFORT = 1e-3, 1e4


class _Least(float):
    def __repr__(self) -> str:
        return "least"

    __str__ = __repr__


#: What `cycle_time="least"` becomes. A pass replaces it by a period before it schedules.
LEAST = _Least("inf")


def _option(
    default: Any,
    meaning: str,
    *,
    within: tuple[float, float] | None = None,
    choices: Collection[str] = (),
) -> Any:
    return field(default=default, metadata={"help": meaning, "within": within, "choices": choices})


@dataclass(frozen=True, kw_only=True)
class SolverOptions:
    """How one problem is solved."""

    objective: str = _option(
        "registers", "What to minimize, after II and latency.", choices=OBJECTIVES
    )
    ii: int | None = _option(
        None,
        "Initiation interval of pipelined regions. Default: least found.",
        within=(1, MAX_REQUEST),
    )
    max_latency: int | None = _option(
        None, "Every operation ends by this cycle. Default: least found.", within=(0, MAX_REQUEST)
    )
    cycle_time: float | None = _option(
        None,
        "Clock period, in the unit of the delays, or `least`. Turns on chaining.",
        within=(1e-12, 1e30),
    )
    resource_weight: int = _option(
        100, "Weight of functional units against wires in `resources`.", within=(0, MAX_WEIGHT)
    )
    units: str | None = _option(None, "Limits of each region, as in multiplier:2,divider:1.")
    scheduler: Scheduler = _option("auto", "Which algorithms run.")
    polish: bool = _option(True, "Discrete search after the relaxation.")
    family: Family = _option("gaussian", "Distribution of the relaxed start times.")
    effort: float = _option(
        1.0, "Scales the work, which is counted in steps.", within=(LEAST_EFFORT, MOST_EFFORT)
    )
    gap: float = _option(
        0.0, "Stop once the bound is within this share of the cost.", within=(0, 1)
    )
    time_limit: float | None = _option(
        None, "Seconds, after which the best legal schedule so far stands.", within=(0, math.inf)
    )
    seed: int = _option(0, "Seed of every random choice.", within=(0, 2**63 - 1))
    engine: Engine = _option("auto", "What runs the relaxation: the fastest, or plain torch.")
    device: str = _option("auto", "Where the relaxation runs: auto, cpu or cuda[:N].")

    def __post_init__(self) -> None:
        if str(self.cycle_time) == "least":
            object.__setattr__(self, "cycle_time", LEAST)
        for option in fields(self):
            if (value := getattr(self, option.name)) is LEAST and option.name == "cycle_time":
                continue
            expected = _unmet_expectation(value, option.type, option.metadata["within"])
            if (choices := option.metadata["choices"]) and (expected or value not in choices):
                expected = "one of " + ", ".join(choices)
            if expected:
                name = option.name.replace("_", "-")
                raise OptionError(f"option '{name}' must be {expected}, not {value!r}")
        if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,3})?", self.device):
            raise OptionError(f"option 'device' must be auto, cpu or cuda[:N], not {self.device!r}")
        unit_counts(self.units, "option 'units'")

    def for_solver(self) -> "SolverOptions":
        """These options, without those that a subclass adds."""
        return SolverOptions(
            **{each.name: getattr(self, each.name) for each in fields(SolverOptions)}
        )


@dataclass(frozen=True, kw_only=True)
class PassOptions(SolverOptions):
    """Adds how IR becomes problems."""

    library: str | None = _option(None, "Operator library: a file, or ecp5. Default: built in.")
    pool: str | None = _option(None, "Units that all kernels share, as in multiplier:40.")
    flatten: bool = _option(False, "Run a loop nest as one pipeline wherever that saves cycles.")
    exclusive: bool = _option(False, "Let the opposite sides of a branch share ports and units.")
    dynamic: bool = _option(
        False, "Let loops run at the speed of their data, with checks that gaus-lower builds."
    )
    interface: Literal["ap", "axi"] = _option("ap", "The ports that gaus-lower builds.")
    time_control: bool | None = _option(
        None,
        "With a measured library, time the counters and subscripts that gaus-lower builds. "
        "Default: true, or as a stored schedule has it.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        unit_counts(self.pool, "option 'pool'")


@dataclass(frozen=True, kw_only=True)
class Options(PassOptions):
    """How to schedule, and what to tell of it. A pass option is the field's name with dashes."""

    explain: bool = _option(False, "Emit remarks on what sets each II, length and peak.")
    summary: bool = _option(False, "Print a table of the regions on standard error.")
    report: str | None = _option(None, "Write a report to this .json or .html file.")
    driver: str | None = _option(
        None, "With interface=axi, write drivers to this path + .h and .py."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.driver is not None and (
            self.interface != "axi" or not re.fullmatch(r"[^\0]*[^\0/]", self.driver)
        ):
            raise OptionError("option 'driver' needs interface=axi, and a path such as out/kernel")
        if self.report is not None and not re.fullmatch(r"(?i)[^\0]*\.(json|html)", self.report):
            raise OptionError(f"option 'report' must end in .json or .html, not {self.report!r}")


@dataclass(frozen=True, kw_only=True)
class Rewriting:
    """The options that `gaus-prepare` adds."""

    unroll: int = _option(
        1,
        "Unroll each innermost loop that states no factor by this. 0 is all.",
        within=(0, MAX_REQUEST),
    )
    rewrites: str | None = _option(None, "Run these rewrites, and search for none.")
    budget: str | None = _option(
        None, "Seek the fewest cycles within dsp:N,bram:N,lut:N,ff:N, or in the library's `device`."
    )
    reassociate: bool = _option(False, "Let all float sums and products be regrouped.")
    weights: Literal["rom", "outside"] = _option(
        "rom", "Where large constants lie. With interface=axi, outside is the bus's memory."
    )

    def __post_init__(self) -> None:
        if expected := _unmet_expectation(self.unroll, int, (0, MAX_REQUEST)):
            raise OptionError(f"option 'unroll' must be {expected}, not {self.unroll!r}")
        if not isinstance(self.reassociate, bool):
            raise OptionError(
                f"option 'reassociate' must be true or false, not {self.reassociate!r}"
            )
        if self.weights not in ("rom", "outside"):
            raise OptionError(f"option 'weights' must be rom or outside, not {self.weights!r}")
        if self.budget != DEVICE:
            area_limits(self.budget)


@dataclass(frozen=True, kw_only=True)
class UnrolledOptions(Options, Rewriting):
    """Those of a point of a sweep that runs `gaus-prepare` first."""

    def __post_init__(self) -> None:
        Options.__post_init__(self)
        Rewriting.__post_init__(self)


def area_limits(text: str | None, what: str = "option 'budget'") -> dict[str, int]:
    """The limits in a value of `budget`."""
    limits = unit_counts(text, what, least=0)
    for name in (each for each in limits if each not in AREA_FIGURES):
        raise OptionError(f"{what} can limit {', '.join(AREA_FIGURES)}, but not '{name}'")
    return limits


def counts_text(counts: Mapping[str, object]) -> str:
    """As `unit_counts` reads them."""
    return ",".join(f"{name}:{count}" for name, count in counts.items())


def unit_counts(text: str | None, what: str = "a list of units", least: int = 1) -> dict[str, int]:
    """The counts in a value of `units` or `pool`."""
    counts: dict[str, int] = {}
    for part in [] if text is None else text.split(","):
        match = re.fullmatch(r"\s*(.*\S)\s*:\s*([0-9]{1,13})\s*", part)
        if not match or not least <= int(match[2]) <= MAX_CYCLES:
            form = f"NAME:COUNT,... with counts from {least} to {MAX_CYCLES:,}"
            raise OptionError(f"{what} must be {form}, not {text!r}")
        if match[1] in counts:
            raise OptionError(f"{what} names '{match[1]}' twice")
        counts[match[1]] = int(match[2])
    return counts


def option_text(options: SolverOptions) -> str:
    """What is not at its default, as `gaus-schedule` takes it."""
    words = []
    for option in fields(options):
        if (value := getattr(options, option.name)) != option.default:
            text = str(value).lower() if isinstance(value, bool) else str(value)
            if re.search(r"""[\s"'{}]""", text):
                text = f"'{text}'" if '"' in text else f'"{text}"'
            words.append(f"{option.name.replace('_', '-')}={text}")
    return " ".join(words)


def _unmet_expectation(value: object, kind: Any, within: tuple[float, float] | None) -> str | None:
    if get_origin(kind) is Literal:
        return None if value in get_args(kind) else "one of " + ", ".join(get_args(kind))
    kind, *optional = get_args(kind) or (kind,)
    if value is None and optional:
        return None
    if within is None:
        return None if isinstance(value, kind) else {bool: "true or false", str: "text"}[kind]
    least, most = within
    is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if is_number and least <= value <= most:  # type: ignore[operator]
        return None
    if kind is int:
        return f"an integer from {least:,} to {most:,}"
    return f"a number from {least:g} to {most:g}"
