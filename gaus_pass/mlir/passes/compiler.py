"""Runs pipelines that mix our passes with CIRCT's, which a native pass manager cannot do."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.bindings import Context, Operation, submodule
from gaus_pass.mlir.design.reading import Adapters
from gaus_pass.mlir.design.reporting import Reports
from gaus_pass.mlir.ir.diagnostics import Diagnostic
from gaus_pass.mlir.passes.definition import PassRun
from gaus_pass.mlir.passes.native_checks import check_native
from gaus_pass.mlir.passes.pass_options import parse_options
from gaus_pass.mlir.passes.pipeline import Element
from gaus_pass.mlir.passes.registry import PASSES, load_pass
from gaus_pass.model.errors import OptionError
from gaus_pass.solver.budget import Progress
from gaus_pass.support.guard import in_circt
from gaus_pass.support.spelling import did_you_mean

Step = Callable[[Sequence[Operation]], None]


@dataclass
class Compiler:
    """Checks elements, and turns them into steps whose warnings collect in `diagnostics`."""

    context: Context
    adapters: Adapters
    progress: Progress | None = None
    diagnostics: list[Diagnostic] = field(default_factory=list)
    reports: Reports = field(default_factory=Reports)
    sees_whole_module: bool = True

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
            for root in roots:
                check_native(elements, root)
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
            return lambda roots: inner(
                [op for root in roots for op in ir.children(root) if name in (op.name, "any")]
            )
        ours = load_pass(element.name)
        try:
            options = parse_options(element.options, ours.option_classes(self.adapters))
        except OptionError as error:
            raise OptionError(f"{element.name}: {error}") from None
        if ours.reports:
            self.reports.prepare(options[0])

        def run(roots: Sequence[Operation]) -> None:
            context = PassContext(*options)
            context.diagnostics = self.diagnostics
            context.sees_whole_module = self.sees_whole_module
            ours.run(PassRun(roots, self.adapters, context, self.reports, self.progress))
            if ours.rewrites:
                for root in roots:
                    root.verify()

        return run


def _utf8(text: str) -> str:
    """`text`, if the bindings can take it. Python keeps other bytes of a command as surrogates."""
    if re.search(r"[\ud800-\udfff]", text):
        raise OptionError(f"the pipeline is not UTF-8 in {text!a}")
    return text


def _explain(native_message: str) -> str:
    if unknown := re.search("'(.*)' does not refer to a registered pass", native_message):
        return f"unknown pass '{unknown[1]}'{did_you_mean(unknown[1], list(PASSES))}"
    return native_message.strip().partition("\n")[0].rpartition("error: ")[2]
