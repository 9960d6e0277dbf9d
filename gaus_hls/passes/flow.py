"""The passes that take a kernel to hardware."""

from dataclasses import asdict, fields, replace

from gaus_pass.mlir.passes.pass_options import parse_values
from gaus_pass.mlir.passes.pipeline import Element
from gaus_pass.model.errors import OptionError
from gaus_pass.options import Options, Rewriting, UnrolledOptions, option_text


def flow_options(text: str) -> tuple[Options, Rewriting]:
    """Those of all three passes, and of the first. The defaults suit our own back end."""
    values = parse_values(text, [UnrolledOptions])
    own = {each.name: values.pop(each.name) for each in fields(Rewriting) if each.name in values}
    defaults = Options(objective="area", flatten=True, exclusive=True, dynamic=True)
    return replace(defaults, **values), Rewriting(**own)


def whole_flow(text: str) -> list[Element]:
    try:
        options, rewriting = flow_options(text)
    except OptionError as error:
        raise OptionError(f"gaus-compile: {error}") from None
    first = option_text(UnrolledOptions(**asdict(options), **asdict(rewriting)))
    others = (Element(name, option_text(options)) for name in ("gaus-schedule", "gaus-lower"))
    return [Element("gaus-prepare", first), *others]
