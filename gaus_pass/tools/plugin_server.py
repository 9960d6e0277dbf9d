"""The Python side of the native plugin, which talks over a socket on standard input.

Each field is sent as `<size>:<bytes>`. A request is the pass, its options, and a module in generic
form whose last op is the pass's root. Its locations are named `gaus:<number>`. A request for no
pass asks which there are. A reply is a series of (kind, number, name, text) up to the kind `end`:

| Kind              | Number                            | Name      | Text               |
| ----------------- | --------------------------------- | --------- | ------------------ |
| `pass`, `rewrite` |                                   | the pass  | its summary        |
| a severity        | of a location                     |           | the message        |
| `set`, `remove`   | of an op, in `ir.walk`'s order    | attribute | its value          |
| `needs`           | of a location                     | an op     | its symbol's name  |
| `module`          |                                   |           | the rewritten root |
"""

import json
import os
import re
import select
import socket
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from io import BufferedIOBase
from typing import Any

import numpy as np

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import adapters_by_name
from gaus_pass.mlir.bindings import Attribute, Operation, circt, circt_context, entered
from gaus_pass.mlir.design.reporting import Reports
from gaus_pass.mlir.ir.diagnostics import Diagnostic, diagnostic_of
from gaus_pass.mlir.ir.source import Source
from gaus_pass.mlir.ir.stand_ins import user_spelling
from gaus_pass.mlir.ir.syntax import STRING, members
from gaus_pass.mlir.passes.compiler import Compiler
from gaus_pass.mlir.passes.pass_options import split_options
from gaus_pass.mlir.passes.pipeline import Element
from gaus_pass.mlir.passes.registry import PASSES, load_pass
from gaus_pass.model.errors import GausError, OptionError
from gaus_pass.tools.progress import TerminalProgress

PROTOCOL = "2"
Record = tuple[str, int | str, str, str | bytes]
_BITS_IN_HEX = re.compile(rb'dense<"0x([0-9A-F]+)">( : \w+<([\dx]+)xi1>)')
_UP_TO_PROPERTIES = re.compile(rb'[^"]*%b\([^")]*\)(?:\[[^]]*\])? <(?=\{)' % STRING)


def serve(protocol: str) -> None:
    """Answers requests until the host hangs up."""
    if protocol != PROTOCOL or not stat.S_ISSOCK(os.fstat(0).st_mode):
        raise GausError("--serve-plugin is for a GausPlugin.so of this release; rebuild the plugin")
    threading.Thread(target=_exit_with_host, daemon=True).start()
    reports = Reports(write_at_once=True)
    with socket.socket(fileno=os.dup(0)) as host, host.makefile("rwb") as channel:
        while channel.peek(1):
            name, options, text = (_read_field(channel) for _ in range(3))
            element = Element(name.decode(), os.fsdecode(options))
            records = _answer(element, text, reports) if name else _passes()
            sys.stderr.write(reports.take_summary())
            for record in (*records, ("end", "", "", "")):
                for field in record:
                    data = field if type(field) is bytes else str(field).encode(errors="replace")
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


def _passes() -> list[Record]:
    passes = {name: load_pass(name) for name in PASSES}
    return [
        ("rewrite" if p.rewrites else "pass", "", name, p.summary) for name, p in passes.items()
    ]


def _answer(element: Element, text: bytes, reports: Reports) -> list[Record]:
    mlir = import_module(f"{circt().__name__}.ir")
    # The host's dialects may be older, newer, or its own, so as few as possible are loaded.
    # Rewrites build hardware from custom syntax, and move only the ops that they know.
    context = circt_context(b"func math") if load_pass(element.name).rewrites else mlir.Context()
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    source, diagnostics = Source("<host>", text), list[Diagnostic]()
    records, module = list[Record](), None
    with entered(context):
        try:
            module = source.parse(context)
            records += _run(element, ir.children(module.operation)[-1], diagnostics, reports)
        except mlir.MLIRError as error:
            problem = "built invalid IR" if module else "cannot read this tool's IR"
            causes = error.error_diagnostics
            message = user_spelling("; ".join(each.message for each in causes))
            place = _place_of(causes[0].location, source) if causes else ""
            records = [("error", place, "", f"{element.name}: {problem}: {message}")]
        except GausError as error:
            unplaced = Diagnostic("error", str(error), mlir.Location.unknown())
            diagnostics.append(diagnostic_of(error) or unplaced)
        told = (each for main in diagnostics for each in (main, *main.notes))
        return [*((d.severity, _number(d.location), "", d.message) for d in told), *records]


def _number(location: Any) -> str:
    found = re.search(r'"gaus:(\d+)"', str(location))
    return found[1] if found else ""


def _place_of(location: Any, request: Source) -> str:
    """The parser points into the request, where each line ends in the location of its op."""
    position = request.position(location)
    return _number(location) or _number(position and request.lines[position.line - 1 :][:1])


def _run(
    element: Element, root: Operation, diagnostics: list[Diagnostic], reports: Reports
) -> Iterable[Record]:
    ours, is_module = load_pass(element.name), root.name == "builtin.module"
    if ours.rewrites and not is_module:
        raise OptionError(f"{element.name} may replace '{root.name}'; run the pass on the module")
    if not is_module and "pool" in split_options(element.options):
        raise OptionError("option 'pool' needs all kernels at once; run the pass on the module")
    # A nested pass sends one request for each op, and a rewrite adds to the schedule's report.
    if is_module and ours.reports and not ours.rewrites:
        reports.forget()
    before = {} if ours.rewrites else {op: _attributes(op) for op in ir.walk(root.parent)[:-1]}
    with (progress := TerminalProgress()):
        adapters = adapters_by_name()
        compiler = Compiler(root.context, adapters, progress.callback, diagnostics, reports)
        compiler.sees_whole_module = is_module
        compiler.compile([element])([root])
    return _rewritten(root) if ours.rewrites else _changed_attributes(before)


def _attributes(op: Operation) -> dict[str, Attribute]:
    return {name: op.attributes[name] for name in ir.attribute_names(op)}


def _changed_attributes(before: dict[Operation, dict[str, Attribute]]) -> Iterator[Record]:
    spell = cache(lambda value: user_spelling(str(value)))
    for number, (op, old) in enumerate(before.items()):
        for name, value in _attributes(op).items():
            if name not in old or old.pop(name) != value:
                yield "set", number, name, spell(value)
        for name in old:
            yield "remove", number, name, ""


def _rewritten(root: Operation) -> Iterator[Record]:
    users = {op.name: (op, top) for top in ir.children(root) for op in ir.walk(top)}
    for name, (op, top) in users.items():
        yield "needs", _number(op.location), name, ir.string(top, "sym_name") or ""
    text = root.get_asm(
        binary=True, print_generic_op_form=True, enable_debug_info=True, use_local_scope=True
    )
    lines = _without_properties(_BITS_IN_HEX.sub(_bits_as_list, text))
    yield "module", "", "", user_spelling(b"\n".join(lines))


def _bits_as_list(match: re.Match[bytes]) -> bytes:
    """Our MLIR gives a bit a byte of hexadecimal data, where MLIR 22 packs eight into one."""
    bits = np.frombuffer(bytes.fromhex(match[1].decode()), bool)
    shape = [int(size) for size in match[3].split(b"x")]
    return b"dense<%b>%b" % (json.dumps(bits.reshape(shape).tolist()).encode(), match[2])


def _without_properties(generic: bytes) -> Iterator[bytes]:
    """The lines, with properties as attributes: a parser drops the properties it does not know."""
    pending = []  # those of each op whose regions are open
    for line in generic.split(b"\n"):
        properties, at = dict[bytes, bytes](), 0
        if match := _UP_TO_PROPERTIES.match(line):
            at, (properties, end) = match.end() - 2, _entries(line, match.end())
            line = line[:at] + line[end + 1 :]
        if line.endswith(b" ({"):
            pending.append(properties)
            properties = {}
        elif line.lstrip().startswith(b"})"):
            properties, at = pending.pop(), line.index(b")") + 1
        if properties:
            stated, end = _entries(line, at + 1) if line.startswith(b" {", at) else ({}, at)
            line = b"%b {%b}%b" % (line[:at], b",".join((properties | stated).values()), line[end:])
        yield line


def _entries(line: bytes, brace: int) -> tuple[dict[bytes, bytes], int]:
    """Each `key = value` of the dictionary at `brace` by its key, and where the dictionary ends."""
    parts = members(line, brace)
    return {line[each].partition(b" = ")[0].strip(): line[each] for each in parts}, parts[
        -1
    ].stop + 1
