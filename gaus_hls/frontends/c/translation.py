"""The steps from a C file to MLIR."""

from typing import Any

from gaus_hls.frontends.c.counting import LoopCounting, mark_waits
from gaus_hls.frontends.c.lowering import CLowering
from gaus_hls.frontends.c.parsing import ParsedFile
from gaus_hls.frontends.c.pragmas import PragmaReader
from gaus_hls.frontends.c.printing import ModulePrinter
from gaus_hls.frontends.c.pruning import prune
from gaus_hls.frontends.c.reading import UnitReader, kind_of
from gaus_hls.frontends.c.ssa import SsaBuilder, walk
from gaus_hls.frontends.c.statements import BodyReader, is_inside
from gaus_hls.frontends.c.subscripts import assign_subscripts, guard_overruns
from gaus_hls.frontends.c.syntax import CError, CFunction
from gaus_pass.mlir.ir.frontends import InputOptions, Position, SourceMessage, Translation
from gaus_pass.support.spelling import did_you_mean


def translated(path: str, data: bytes, options: InputOptions) -> Translation:
    parsed, pragmas, text = ParsedFile(path, data, options), PragmaReader(), ""
    errors = [each for each in parsed.messages if each.severity == "error"]
    try:
        text = "" if errors else _text(parsed, options.top, pragmas)
    except (CError, RecursionError) as error:
        message = str(error) if isinstance(error, CError) else "this program is nested too deeply"
        errors.append(
            SourceMessage(
                "error", message, getattr(error, "position", None) or Position(path, 1, 1)
            )
        )
    warnings = sorted(
        [*parsed.messages, *pragmas.messages.values()], key=lambda each: each.position or ()
    )
    return Translation(text.encode(), (*(each for each in warnings if each not in errors), *errors))


def _text(parsed: ParsedFile, name: str | None, pragmas: PragmaReader) -> str:
    reader = UnitReader(parsed.unit, lambda own, each: BodyReader(own, each, parsed.pragmas).read())
    for each in parsed.pragmas:
        if not any(is_inside(each, function) for function in reader.definitions.values()):
            pragmas.skip(each, "it stands in no function")
    top = CLowering(_top(reader, name), pragmas).run()
    prune(top.body)
    counting = LoopCounting(builder := SsaBuilder(top.function.position))
    top = top._replace(body=counting.copy(top.body, "gaus.target_ii" in top.attributes))
    prune(top.body)
    guard_overruns(top.body, builder, pragmas.warn)
    assign_subscripts(top.body, top.ports, pragmas.warn)
    prune(top.body)
    mark_waits(top.body, top.attributes)
    pragmas.check_promises(top.body)
    pragmas.check_streams(top.body)
    if not top.body.yields and not any(op.name == "store" for op in walk([top.body])):
        message = (
            f"'{top.function.name}' has no output; "
            "only its result and what its parameters point into are ports"
        )
        pragmas.warn(top.function.position, message)
    return ModulePrinter(top).text()


def _top(reader: UnitReader, asked: str | None) -> CFunction:
    """Unless it is named, the one that no other calls."""
    own = {
        name: each
        for name, each in reader.definitions.items()
        if not each.location.is_in_system_header
    }
    if asked is not None:
        if (name := asked.removeprefix("@")) not in own:
            raise CError(
                f"there is no function '{asked}' with a body{did_you_mean(name, list(own))}"
            )
        return reader.function(own[name])
    called = (
        {e for name, each in own.items() for e in _named(each) - {name}} if len(own) > 1 else set()
    )
    called.update(
        e
        for declared in reader.globals.values()
        for e in _named(declared[-1])
        if len(own) > 1 and "(*" in declared[-1].type.get_canonical().spelling
    )
    tops = [name for name in own if name not in called] or list(own)
    tops = [name for name in tops if own[name].linkage.name == "EXTERNAL"] or tops
    if len(tops) != 1:
        choice = f"choose among {', '.join(tops)} with --top" if tops else "this file has none"
        raise CError(f"one function is built; {choice}")
    return reader.function(own[tops[0]])


def _named(cursor: Any) -> set[str]:
    names = (each for each in cursor.walk_preorder() if kind_of(each) == "DECL_REF_EXPR")
    return {each.spelling for each in names if kind_of(each.referenced) == "FUNCTION_DECL"}
