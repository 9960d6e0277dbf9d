"""Pass pipelines that mix our passes with CIRCT's, which a native pipeline string cannot do."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from gaus_pass.budget import Progress
from gaus_pass.guard import in_circt
from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter import PassContext
from gaus_pass.mlir.bindings import Context, Operation, submodule
from gaus_pass.mlir.diagnostics import Diagnostic
from gaus_pass.mlir.extraction import Adapters
from gaus_pass.mlir.pass_options import did_you_mean, parse_options
from gaus_pass.mlir.passes import run_apply, run_schedule, run_verify
from gaus_pass.mlir.reporting import Reports
from gaus_pass.model.errors import OptionError

OUR_PASSES = ("gaus-schedule", "gaus-verify", "gaus-apply")
MAX_NESTING = 64
Step = Callable[[Sequence[Operation]], None]

_NAME = re.compile(r"\s*([^\s,(){}]*)\s*")
_OPTION_TOKEN = re.compile(r""""[^"]*"|'[^']*'|[{}]""")


@dataclass(frozen=True)
class Element:
    """A pass with its options, or, if `nested` is set, an op name with the passes to run on it."""

    name: str
    options: str = ""
    nested: tuple["Element", ...] | None = None

    def __str__(self) -> str:
        if self.nested is not None:
            return f"{self.name}({','.join(map(str, self.nested))})"
        return f"{self.name}{{{self.options}}}" if self.options else self.name

    def is_native(self) -> bool:
        """Whether MLIR can run this element by itself."""
        if self.nested is None:
            return self.name not in OUR_PASSES
        return all(element.is_native() for element in self.nested)


def parse_pipeline(text: str) -> tuple[Element, ...]:
    """The elements of a pipeline for a module. The anchor `builtin.module(...)` is optional."""
    elements, end = _parse_list(text, 0, 0)
    if end < len(text):
        raise _syntax_error(text, end, "','")
    match elements:
        case (Element("builtin.module" | "any", _, tuple(nested)),):
            return nested
    return elements


def _parse_list(text: str, position: int, depth: int) -> tuple[tuple[Element, ...], int]:
    if depth > MAX_NESTING:
        raise OptionError(f"a pass pipeline nests at most {MAX_NESTING} deep")
    elements: list[Element] = []
    while True:
        name, position = _name(text, position)
        if not name:
            if elements or text[position : position + 1] not in ("", ")"):
                raise _syntax_error(text, position, "the name of a pass")
            return (), position
        options, nested = "", None
        if text.startswith("{", position):
            options, position = _braced(text, position)
        elif text.startswith("(", position):
            nested, position = _parse_list(text, position + 1, depth + 1)
            if not text.startswith(")", position):
                raise _syntax_error(text, position, "')'")
            position += 1
        elements.append(Element(name, options, nested))
        position = len(text) - len(text[position:].lstrip())
        if not text.startswith(",", position):
            return tuple(elements), position
        position += 1


def _name(text: str, position: int) -> tuple[str, int]:
    match = _NAME.match(text, position)
    assert match, "the pattern matches the empty string"
    return match[1], match.end()


def _braced(text: str, position: int) -> tuple[str, int]:
    depth = 0
    for token in _OPTION_TOKEN.finditer(text, position):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return text[position + 1 : token.start()], token.end()
    raise _syntax_error(text, len(text), "'}'")


def _syntax_error(text: str, position: int, expected: str) -> OptionError:
    return OptionError(f"expected {expected} at column {position + 1} of the pipeline '{text}'")


@dataclass
class Compiler:
    """Checks elements, and turns them into steps whose warnings collect in `diagnostics`."""

    context: Context
    adapters: Adapters
    progress: Progress | None = None
    diagnostics: list[Diagnostic] = field(default_factory=list)
    reports: Reports = field(default_factory=Reports)

    def compile(self, elements: Sequence[Element], anchor: str = "builtin.module") -> Step:
        """A function that runs `elements` on ops named `anchor`."""
        steps = list(self._steps(elements, anchor))

        def run(roots: Sequence[Operation]) -> None:
            for step in steps:
                step(roots)

        return run

    def _steps(self, elements: Sequence[Element], anchor: str) -> Iterator[Step]:
        for native, group in groupby(elements, Element.is_native):
            if native:
                yield self._native(tuple(group), anchor)
            else:
                yield from (self._ours(element) for element in group)

    def _native(self, elements: tuple[Element, ...], anchor: str) -> Step:
        managers = submodule(self.context, "passmanager").PassManager
        text = _utf8(str(Element(anchor, nested=elements)))
        try:
            manager = managers.parse(text, self.context)
        except ValueError as error:
            raise OptionError(_explain(str(error))) from None

        def run(roots: Sequence[Operation]) -> None:
            with in_circt(f"in its passes '{','.join(map(str, elements))}'"):
                for root in roots:
                    manager.run(root)

        return run

    def _ours(self, element: Element) -> Step:
        if element.nested is not None:
            name = _utf8(element.name)
            if name != "any" and not self.context.is_registered_operation(name):
                raise OptionError(
                    f"the pipeline nests passes under '{element.name}', an unknown op"
                )
            inner = self.compile(element.nested, element.name)
            return lambda roots: inner(_children(roots, element.name))
        rewrites = element.name == "gaus-apply"
        try:
            options = parse_options(element.options, self.adapters.values() if rewrites else ())
        except OptionError as error:
            raise OptionError(f"{element.name}: {error}") from None
        if element.name == "gaus-schedule":
            self.reports.prepare(options[0])
        schedule = partial(run_schedule, reports=self.reports, progress=self.progress)
        body = dict(zip(OUR_PASSES, (schedule, run_verify, run_apply), strict=True))[element.name]

        def run(roots: Sequence[Operation]) -> None:
            context = PassContext(*options)
            context.diagnostics = self.diagnostics
            body(roots, self.adapters, context)  # type: ignore[operator]
            if rewrites:
                for root in roots:
                    root.verify()

        return run


def _children(roots: Sequence[Operation], name: str) -> list[Operation]:
    blocks = (block for root in roots for block in ir.blocks(root))
    return [op for block in blocks for op in ir.operations(block) if name in (op.name, "any")]


def _utf8(text: str) -> str:
    """`text`, if the bindings can take it. Python keeps other bytes of a command as surrogates."""
    if re.search(r"[\ud800-\udfff]", text):
        raise OptionError(f"the pipeline is not UTF-8 in {text!a}")
    return text


def _explain(native_message: str) -> str:
    if unknown := re.search("'(.*)' does not refer to a registered pass", native_message):
        return f"unknown pass '{unknown[1]}'{did_you_mean(unknown[1], OUR_PASSES)}"
    return native_message.strip().partition("\n")[0].rpartition("error: ")[2]
