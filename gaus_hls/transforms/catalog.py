"""The rewrites by name. A sequence of them is data, which can be printed and given back."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

from gaus_hls.transforms import (
    add_banks,
    balance,
    coalesce,
    compare_subscripts,
    delay_choices,
    demote,
    derive_counters,
    distribute,
    expand,
    flatten,
    forward,
    fuse,
    hoist,
    inline,
    interchange,
    interleave,
    jam,
    limit,
    narrow,
    pipeline,
    promote_accumulators,
    promote_buffers,
    reduce_strength,
    reuse_words,
    sink,
    speculate_loads,
    unroll,
)
from gaus_hls.transforms.editing import Draft, Environment, Step, nests
from gaus_hls.transforms.parts import Part
from gaus_hls.transforms.simplify import simplified, simplify
from gaus_pass.mlir import IRError
from gaus_pass.mlir.passes.pass_options import split_options
from gaus_pass.mlir.passes.pipeline import Element, parse_pipeline
from gaus_pass.model.errors import OptionError
from gaus_pass.support.spelling import did_you_mean

#: Each changes a draft in place. It takes that, an `Environment` and its options, by keyword.
REWRITES: dict[str, Callable[..., None]] = {
    each.__name__.replace("_", "-"): each
    for each in (
        add_banks.add_banks,
        add_banks.add_ports,
        balance.balance,
        add_banks.bank,
        coalesce.coalesce,
        compare_subscripts.compare_subscripts,
        delay_choices.delay_choices,
        demote.demote,
        derive_counters.derive_counters,
        distribute.distribute,
        expand.expand,
        flatten.flatten,
        forward.forward,
        fuse.fuse,
        hoist.hoist,
        inline.inline,
        interchange.interchange,
        interchange.skew,
        interleave.interleave,
        jam.jam,
        limit.limit,
        speculate_loads.speculate_loads,
        narrow.narrow,
        pipeline.pipeline,
        promote_accumulators.promote_accumulators,
        promote_buffers.promote_buffers,
        reduce_strength.reduce_strength,
        reuse_words.reuse_words,
        simplify,
        sink.sink,
        limit.static,
        unroll.unroll,
        unroll.unroll_short,
    )
}
#: `nests(0(...),2-3(...))` rewrites some of the nests at the top of a function, each on its own.
NESTS = "nests"


def step(name: str, **options: Any) -> Step:
    return Step(name, tuple(options.items()))


def rewritten(function: Draft, steps: Sequence[Step], environment: Environment) -> Draft:
    """A new draft, or `function` itself if no step changes anything."""
    for each in steps:
        if each.nested is not None:
            spans = {_span(function, inner.name): inner.nested or () for inner in each.nested}
            improve = lambda part, span: rewritten(part, spans[span], environment)  # noqa: B023, E731
            function = with_nests(function, list(spans), improve)
            continue
        found, function.spare = function.spare or function.copy(), None
        REWRITES[each.name](found, environment, **dict(each.options))
        if found.is_changed:
            found.steps += (each,)
            function = simplified(found)
        else:
            function.spare = found
    return function


def with_nests(
    function: Draft,
    spans: Sequence[tuple[int, int]],
    improve: Callable[[Draft, tuple[int, int]], Draft],
) -> Draft:
    """`improve` gets each run of nests, from the first to the last, as a function of its own."""
    result, steps = function.copy(), []
    found, ops = nests(result), result.body.ops
    for first, last in spans:
        part = Part(result, ops[ops.index(found[first]) : ops.index(found[last]) + 1])
        if (better := improve(part.alone, (first, last))) is not part.alone:
            part.put_back(better)
            steps.append(Step(f"{first}-{last}" if first < last else str(first), (), better.steps))
    result.steps += (Step(NESTS, (), tuple(steps)),)
    return simplified(result) if steps else function


def parse_steps(text: str) -> list[Step]:
    """At the top, `@name(...)` has the steps for one function. The others are for all."""
    try:
        return [
            Step(e.name, (), tuple(map(_step, e.nested or ()))) if e.name[0] == "@" else _step(e)
            for e in parse_pipeline(text)
        ]
    except OptionError as error:
        raise OptionError(f"in the option 'rewrites': {error}") from None


def _step(element: Element) -> Step:
    name, inner = element.name, element.nested or ()
    if name == NESTS and inner and all(re.fullmatch(r"\d{1,9}(-\d{1,9})?", e.name) for e in inner):
        spans = (Step(each.name, (), tuple(map(_step, each.nested or ()))) for each in inner)
        return Step(name, (), tuple(spans))
    if name == NESTS or element.nested is not None:
        raise OptionError(f"'{name}' must be like {NESTS}(0(forward),1-2(fuse))")
    if name not in REWRITES:
        advice = did_you_mean(name, list(REWRITES)) or f"; they are {', '.join(REWRITES)}"
        raise OptionError(f"there is no rewrite '{name}'{advice}")
    known = dict(list(inspect.signature(REWRITES[name]).parameters.items())[2:])
    options = {}
    for option, text in split_options(element.options).items():
        if option not in known:
            raise OptionError(
                f"'{name}' has no option '{option}', only {', '.join(known) or 'none'}"
            )
        options[option] = _value(option, "true" if text is None else text, known[option].default)
    return step(name, **options)


def _value(option: str, text: str, default: object) -> object:
    if isinstance(default, str):
        return text
    if isinstance(default, bool) and text in ("true", "false"):
        return text == "true"
    if not isinstance(default, bool) and re.fullmatch(r"\d{1,9}(,\d{1,9})*", text):
        numbers = tuple(map(int, text.split(",")))
        if isinstance(default, tuple) or len(numbers) == 1:
            return numbers if isinstance(default, tuple) else numbers[0]
    kinds = {bool: "true or false", tuple: "numbers with commas between"}
    raise OptionError(f"'{option}' must be {kinds.get(type(default), 'a number')}, not {text!r}")


def _span(function: Draft, name: str) -> tuple[int, int]:
    first, _, last = name.partition("-")
    if not int(first) <= int(last or first) < (count := len(nests(function))):
        raise IRError(function, f"there is no nest {name}: here are {count}, counted from 0")
    return int(first), int(last or first)
