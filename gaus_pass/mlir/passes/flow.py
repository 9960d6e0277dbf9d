"""The passes that take a kernel to hardware."""

from dataclasses import asdict, replace

from gaus_pass.mlir.passes.pass_options import parse_values
from gaus_pass.mlir.passes.pipeline import Element
from gaus_pass.model.errors import OptionError
from gaus_pass.options import Options, UnrolledOptions, Unrolling, option_text


def flow_options(text: str) -> tuple[Options, int]:
    """Those of all three passes, and `unroll`. Our back end builds nests and shared branches."""
    values = parse_values(text, [UnrolledOptions])
    unroll = Unrolling(unroll=values.pop("unroll", 1)).unroll
    return replace(Options(flatten=True, exclusive=True), **values), unroll


def whole_flow(text: str) -> list[Element]:
    try:
        options, unroll = flow_options(text)
    except OptionError as error:
        raise OptionError(f"gaus-compile: {error}") from None
    first = Element("gaus-prepare", option_text(UnrolledOptions(**asdict(options), unroll=unroll)))
    return [
        first,
        *(Element(name, option_text(options)) for name in ("gaus-schedule", "gaus-lower")),
    ]
