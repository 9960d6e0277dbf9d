"""Takes one input through parser, pipeline and printer, on CIRCT's bindings."""

import io
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from gaus_pass.mlir.adapter.protocol import PassContext, adapters_by_name
from gaus_pass.mlir.bindings import circt_context, entered, ir_of, load_dialects, submodule
from gaus_pass.mlir.export.ssp import export_ssp
from gaus_pass.mlir.export.verilog import export_verilog
from gaus_pass.mlir.ir.advice import heard, refuse_llvm_functions
from gaus_pass.mlir.ir.diagnostics import Diagnostic, IRError, diagnostic_of
from gaus_pass.mlir.ir.source import Source
from gaus_pass.mlir.ir.stand_ins import has_stand_ins, user_spelling
from gaus_pass.mlir.passes.compiler import Compiler
from gaus_pass.mlir.passes.pass_options import parse_options
from gaus_pass.mlir.passes.pipeline import Element
from gaus_pass.model.errors import GausError, OptionError
from gaus_pass.tools.progress import TerminalProgress

T = TypeVar("T")


@dataclass(frozen=True)
class Output:
    """What is printed. `ssp_options` asks for the regions' problems, under those options."""

    generic: bool = False
    debug_info: bool = False
    bytecode: bool = False
    verilog: bool = False
    ssp_options: str | None = None

    def __post_init__(self) -> None:
        if self.bytecode + self.verilog + (self.ssp_options is not None) > 1:
            raise OptionError("give only one of --emit-bytecode, --export-verilog and --export-ssp")


class Driver:
    """Runs one pipeline on any number of inputs."""

    def __init__(
        self, pipeline: Sequence[Element], output: Output, *, allow_unregistered: bool = False
    ) -> None:
        self._context = circt_context(os.fsencode(",".join(map(str, pipeline))))
        self._allow_unregistered = allow_unregistered
        self._context.emit_error_diagnostics = True
        self._output = output
        self._ssp_options, _ = parse_options(output.ssp_options or "")
        self._progress = TerminalProgress()
        self._compiler = Compiler(self._context, adapters_by_name(), self._progress.callback)
        self._run = self._compiler.compile(pipeline)
        self._runs_ours = not all(map(Element.is_native, pipeline))
        self.reports, self.progress = self._compiler.reports, self._progress.callback

    @staticmethod
    def native_pass(name: str, options: str) -> Element | None:
        """CIRCT's pass `name`, nested under the op that it runs on; None if there is none."""
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
            return None
        context = circt_context(b"")
        element = Element(name, options)
        try:
            submodule(context, "passmanager").PassManager.parse(f"builtin.module({name})", context)
        except ValueError as error:
            anchor = re.search("restricted to '(.*?)'", str(error))
            return Element(anchor[1], nested=(element,)) if anchor else None
        return element

    def lowered(self, source: Source) -> Source:
        """`source` as `process` and `within` need it, if it may hold `linalg`."""
        return source.lowered(self._allow_unregistered)

    def process(self, source: Source) -> tuple[bytes | None, list[Diagnostic]]:
        """The output, or None after an error, and the diagnostics."""

        def run(parse: Callable[[], Any], _: list[Diagnostic]) -> bytes:
            module = parse()
            if self._runs_ours:
                refuse_llvm_functions(module.operation)
            self._run([module.operation])
            return self._print(module)

        return self.within(source, run)

    def within(
        self, source: Source, work: Callable[[Callable[[], Any], list[Diagnostic]], T]
    ) -> tuple[T | None, list[Diagnostic]]:
        """Calls `work` with a function that parses `source`, and the list for its diagnostics."""
        diagnostics = self._compiler.diagnostics
        diagnostics[:] = source.diagnostics(self._context)
        self.reports.source = source
        if _has_error(diagnostics):
            return None, list(diagnostics)
        result = None
        self._context.allow_unregistered_dialects = self._allow_unregistered
        load_dialects(self._context, source.mlir)
        with (
            entered(self._context),
            self._context.attach_diagnostic_handler(self._hear),
            self._progress,
        ):
            mlir = ir_of(self._context)
            try:
                result = work(lambda: source.parse(self._context), diagnostics)
            except GausError as error:
                if (diagnostic := diagnostic_of(error)) is None:
                    raise
                diagnostics.append(diagnostic)
            except mlir.MLIRError as error:
                if not _has_error(diagnostics):
                    diagnostics.append(Diagnostic("error", str(error), mlir.Location.unknown()))
        return None if _has_error(diagnostics) else result, list(diagnostics)

    def _hear(self, native: Any) -> bool:
        self._compiler.diagnostics.append(heard(native))
        return True

    def _print(self, module: Any) -> bytes:
        output = self._output
        if output.ssp_options is not None:
            context = PassContext(self._ssp_options)
            context.diagnostics = self._compiler.diagnostics
            exported = export_ssp(module.operation, self._compiler.adapters, context)
            return user_spelling(exported).encode()
        if output.verilog:
            return export_verilog(module).encode()
        if output.bytecode:
            if has_stand_ins(module.operation.get_asm(binary=True, assume_verified=True)):
                message = "bytecode cannot hold this frontend's own types; print the text instead"
                raise IRError(module.operation, message)
            bytecode = io.BytesIO()
            module.operation.write_bytecode(bytecode)
            return bytecode.getvalue()
        text = module.operation.get_asm(
            binary=True,
            print_generic_op_form=output.generic,
            enable_debug_info=output.debug_info,
            assume_verified=True,
        )
        if b"@<<INVALID EMPTY SYMBOL>>" in text:
            message = 'MLIR cannot print the symbol @"" so that it reads back; give it a name'
            raise IRError(module.operation, message)
        return user_spelling(text)


def _has_error(diagnostics: list[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)
