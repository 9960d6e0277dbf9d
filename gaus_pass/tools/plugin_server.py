"""The Python side of the native plugin, which talks over a socket on standard input.

Each field is sent as `<size>:<bytes>`. A request is the pass, its options, and a module in generic
form whose last op is the pass's root. A reply is a series of (kind, op, name, text), where the kind
is `set`, `remove`, a severity, or `end`, and ops are numbered in the order of `ir.walk`.
"""

import os
import select
import socket
import stat
import sys
import threading
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from io import BufferedIOBase

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import adapters_by_name
from gaus_pass.mlir.bindings import Attribute, Operation, circt, entered
from gaus_pass.mlir.design.reporting import Reports
from gaus_pass.mlir.ir.diagnostics import Diagnostic, diagnostic_of
from gaus_pass.mlir.ir.source import Source
from gaus_pass.mlir.ir.stand_ins import user_spelling
from gaus_pass.mlir.passes.compiler import Compiler
from gaus_pass.mlir.passes.pass_options import split_options
from gaus_pass.mlir.passes.pipeline import Element
from gaus_pass.model.errors import GausError, OptionError
from gaus_pass.tools.progress import TerminalProgress

PROTOCOL = "1"
Record = tuple[str, int | str, str, str]


def serve(protocol: str) -> None:
    """Answers requests until the host hangs up."""
    if protocol != PROTOCOL or not stat.S_ISSOCK(os.fstat(0).st_mode):
        raise GausError("--serve-plugin is for a GausPlugin.so of this release; rebuild the plugin")
    threading.Thread(target=_exit_with_host, daemon=True).start()
    reports = Reports(write_at_once=True)
    with socket.socket(fileno=os.dup(0)) as host, host.makefile("rwb") as channel:
        while channel.peek(1):
            name, options, text = (_read_field(channel) for _ in range(3))
            records = _answer(Element(name.decode(), os.fsdecode(options)), text, reports)
            sys.stderr.write(reports.take_summary())
            for record in (*records, ("end", "", "", "")):
                for field in record:
                    data = str(field).encode(errors="replace")
                    channel.write(b"%d:%b" % (len(data), data))
            channel.flush()


def _exit_with_host() -> None:
    """A host that is killed must not leave a long search behind."""
    hang_up = select.poll()
    hang_up.register(0, select.POLLHUP)
    hang_up.poll()
    os._exit(0)


def _read_field(channel: BufferedIOBase) -> bytes:
    digits = b""
    while (byte := channel.read(1)).isdigit():
        digits += byte
    return channel.read(int(digits or 0))


def _answer(element: Element, text: bytes, reports: Reports) -> list[Record]:
    mlir = import_module(f"{circt().__name__}.ir")
    # No dialect is loaded: the host's may be older, newer, or its own.
    context = mlir.Context()
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    with entered(context):
        try:
            module = Source("<host>", text).parse(context)
        except mlir.MLIRError as error:
            cause = "; ".join(each.message for each in error.error_diagnostics)
            return [("error", "", "", f"{element.name}: cannot read this tool's IR: {cause}")]
        except GausError as error:
            return [("error", "", "", f"{element.name}: {error}")]
        return list(_run(element, ir.walk(module.operation)[:-1], reports))


def _run(element: Element, operations: list[Operation], reports: Reports) -> Iterator[Record]:
    root = operations[-1]
    # A nested pass sends one request for each op, and all of them belong in its report.
    if root.name == "builtin.module":
        reports.forget()
    before = [_attributes(op) for op in operations]
    progress = TerminalProgress()
    diagnostics: list[Diagnostic] = []
    try:
        if root.name != "builtin.module" and "pool" in split_options(element.options):
            raise OptionError("option 'pool' needs all kernels at once; run the pass on the module")
        compiler = Compiler(
            root.context, adapters_by_name(), progress.callback, diagnostics, reports
        )
        compiler.sees_whole_module = root.name == "builtin.module"
        with progress:
            compiler.compile([element])([root])
    except GausError as error:
        diagnostics.append(diagnostic_of(error) or Diagnostic.at(root, "error", str(error)))
    numbers = {op: number for number, op in enumerate(operations)} if diagnostics else {}
    for diagnostic in (each for main in diagnostics for each in (main, *main.notes)):
        yield diagnostic.severity, numbers.get(diagnostic.operation, ""), "", diagnostic.message
    spell = cache(lambda value: user_spelling(str(value)))
    for number, (op, old) in enumerate(zip(operations, before, strict=True)):
        for name, value in _attributes(op).items():
            if name not in old or old.pop(name) != value:
                yield "set", number, name, spell(value)
        for name in old:
            yield "remove", number, name, ""


def _attributes(op: Operation) -> dict[str, Attribute]:
    return {name: op.attributes[name] for name in ir.attribute_names(op)}
