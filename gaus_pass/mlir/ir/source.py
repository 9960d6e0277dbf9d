"""An input file: its parts, how it is parsed, and how a diagnostic shows a place in it."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gaus_pass.mlir.bindings import Context, Location, ir_of
from gaus_pass.mlir.ir.advice import ARCHIVE_ADVICE, ARCHIVE_MAGIC, other_language
from gaus_pass.mlir.ir.diagnostics import Diagnostic, located
from gaus_pass.mlir.ir.frontends import InputOptions, Position, Translation
from gaus_pass.mlir.ir.stand_ins import key_stand_ins, type_stand_ins
from gaus_pass.mlir.ir.syntax import COMMENT, STRING, Edit, edited, unedited_offset, unescape
from gaus_pass.mlir.ir.top import keep_top
from gaus_pass.mlir.ir.upgrades import upgrades
from gaus_pass.model.errors import GausError, OptionError, ProblemError
from gaus_pass.support.extensions import load, registered
from gaus_pass.support.files import NOT_UTF_8
from gaus_pass.support.guard import in_circt

SPLIT_MARKER = b"// -----"
MAX_SHOWN_LINE = 240
#: The flow turns these into loops, before CIRCT reads them.
LOWERED_DIALECTS = ("bufferization", "linalg", "ml_program", "tensor", "tm_tensor", "torch", "tosa")
_LOWERED = "|".join(LOWERED_DIALECTS).encode()
_ON_TENSORS = re.compile(
    rb'(?P<generic>"(?:%b)\.[\w.]+"\s*\()|%b|%b' % (_LOWERED, STRING, COMMENT)
    + rb"|(?P<op>(?<![\w$.@%%#!^-])(?:%b|vector)\.[\w.]++(?!\s*[=,}]))" % _LOWERED
    + rb"|(?P<type>(?:%[\w$.-]+\s*:|->)\s*\(?tensor<(?:[\d?]+x)*+[a-z])"
)
_BYTECODE_MAGIC = b"ML\xefR"
_UNNAMED = "-"  # what the bindings call text that came from memory
_FILE_LOCATION = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+):(\d+)')
_GENERIC_NAME = re.compile(r'(?m)(?:^|[={])[ \t]*"((?:[^"\\\n]|\\.)*)"\(')
# CIRCT prints this form of an auxiliary dependence, but reads the list as the type of the name.
_UNTYPED_SOURCE = re.compile(rb'#ssp\.dependence<\s*\d+\s*,\s*"(?:[^"\\]|\\.)*"(?=\s*:\s*\[)')
# CIRCT's parser aborts on `operation<@Library::Add>`. With `: ` for `::` it reports the place.
_BROKEN_REFERENCE = re.compile(rb'(?m)^[^"\n]*?operation<\s*@[\w$.]+(?:::@[\w$.]+)*::(?!\s*@)')
_REFUSED_KEY = re.compile(r"custom op '(.*?)' inherent attribute '(.*?)' cannot be parsed from")


@dataclass(frozen=True)
class Source:
    """The text or bytecode of `path`, or one part of it that begins at `first_line`."""

    path: str
    data: bytes
    first_line: int = 1
    is_whole_file: bool = False
    options: InputOptions = InputOptions()  # noqa: RUF009 (it is frozen)
    #: What a frontend made of it, unless it is MLIR that CIRCT reads.
    translation: Translation | None = None
    # The edits that the parser needed, by line. They shift the columns of its locations.
    _edits: dict[int, list[Edit]] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of_input(cls, path: str, options: InputOptions) -> "Source":
        """Reads a command's input, through the frontend that its suffix chooses."""
        if place := registered("frontends").get(Path(path).suffix[1:].lower()):
            data = Path(path).read_bytes()
            translation = load(place, "the frontend")(path, data, options)
            return cls(path, data, options=options, translation=translation)
        if options.includes or options.defines:
            raise OptionError(f"-I and -D are for a .c file, and not for '{path}'")
        return replace(cls.read(path), options=options)

    @classmethod
    def read(cls, path: str) -> "Source":
        """Reads a file, or standard input for '-'."""
        if path == "-" and sys.stdin is None:
            raise GausError("cannot read standard input: it is closed")
        raw = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        # MLIR ends a comment at a lone carriage return, but does not count it as a line.
        data = raw if raw.startswith(_BYTECODE_MAGIC) else re.sub(rb"\r(?!\n)", b"\n", raw)
        if path == "-":
            return cls("<stdin>", data)
        return cls(path, data, is_whole_file=Path(path).is_file() and data == raw)

    def lowered(self, allow_unregistered: bool) -> "Source":
        """With its `linalg` and its tensors as loops and memories, if it has any."""
        if self.is_bytecode:
            is_needed = bool(re.search(rb"\b(?:%b)\0" % _LOWERED, self.data))
        else:
            is_needed = any(match.lastgroup for match in _ON_TENSORS.finditer(self.data))
        if self.translation or not is_needed or not (place := registered("flow").get("linalg")):
            return self
        return replace(self, translation=load(place, "the flow")(self, allow_unregistered))

    @property
    def is_bytecode(self) -> bool:
        """Whether this is bytecode, which has no lines."""
        return self.data.startswith(_BYTECODE_MAGIC)

    @property
    def mlir(self) -> bytes:
        return self.translation.text if self.translation else self.data

    def diagnostics(self, context: Context) -> list[Diagnostic]:
        """Those of its frontend."""
        locations = ir_of(context).Location
        return [
            Diagnostic(kind, text, locations.file(*place or (_UNNAMED, 0, 0), context=context))
            for kind, text, place in (self.translation.messages if self.translation else ())
        ]

    @cached_property
    def text(self) -> str:
        """The text without a byte order mark. Bytecode and archives have none."""
        try:
            is_binary = self.data.startswith((_BYTECODE_MAGIC, ARCHIVE_MAGIC))
            return "" if is_binary else self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = self.first_line + error.object.count(b"\n", 0, error.start)
            raise GausError(f"{self.path}:{line}: {NOT_UTF_8}") from None

    @cached_property
    def lines(self) -> list[str]:
        """The text, line by line."""
        return [line.removesuffix("\r") for line in self.text.split("\n")]

    def split(self) -> Iterator["Source"]:
        """The parts between lines that begin with `// -----`."""
        if self.is_bytecode or self.translation:
            yield self
            return
        line = self.first_line
        for part in re.split(rb"(?m)^[ \t]*" + SPLIT_MARKER + rb"(?!-)[^\n]*", self.data):
            yield Source(self.path, part, line, options=self.options)
            line += part.count(b"\n")

    def parse(self, context: Context) -> Any:
        """The `Module`. The context's diagnostic handler hears of any error."""
        if self.translation:
            context.allow_unregistered_dialects |= self.translation.has_unregistered_ops
            return ir_of(context).Module.parse(self.mlir, context)
        module = self._parse(context)
        if self.options.top is not None:
            keep_top(module.operation, self.options.top)
        return module

    def _parse(self, context: Context) -> Any:
        if self.data.startswith(ARCHIVE_MAGIC):
            raise GausError(f"{self.path}: {ARCHIVE_ADVICE}")
        if self.is_bytecode and _UNTYPED_SOURCE.search(self.data):
            raise GausError(
                f"{self.path}: CIRCT cannot read an auxiliary ssp dependence with a distance "
                "from bytecode; save the file as text"
            )
        text = self.data if self.is_bytecode else self.text.encode()
        if context.allow_unregistered_dialects:
            self._check_op_names()
        modules = ir_of(context).Module

        def parse(edits: list[Edit]) -> Any:
            self._remember(text, edits)
            # Only a parse of the file itself puts its name into the locations.
            if self.is_whole_file and text == self.data and not edits and self.path.isprintable():
                return modules.parseFile(self.path, context)
            return modules.parse(b"\n" * (self.first_line - 1) + edited(text, edits), context)

        place = self.path if self.first_line == 1 else f"{self.path} from line {self.first_line}"
        with in_circt(f"while reading {place}, which is malformed or nested too deeply"):
            if self.is_bytecode:
                return parse([])
            if other := other_language(self.text):
                offset, message = other
                line = self.first_line + self.text.count("\n", 0, offset)
                at = ir_of(context).Location.file(_UNNAMED, line, 1, context=context)
                raise located(ProblemError(message), Diagnostic("error", message, at))
            return _parse_adapting(text, context, parse)

    def _remember(self, text: bytes, edits: list[Edit]) -> None:
        """Files `edits` by line, with offsets from the start of that line."""
        self._edits.clear()
        line, start, counted = self.first_line, 0, 0
        for begin, end, inserted in edits:
            if newlines := text.count(b"\n", counted, begin):
                line += newlines
                start = text.rfind(b"\n", counted, begin) + 1
            counted = begin
            self._edits.setdefault(line, []).append(Edit(begin - start, end - start, inserted))

    def _check_op_names(self) -> None:
        """Escapes can spell a name that is not UTF-8, and the bindings abort if asked for it."""
        for name in dict.fromkeys(_GENERIC_NAME.findall(self.text)):
            try:
                unescape(name).decode()
            except UnicodeDecodeError:
                line = self.first_line + self.text.partition(f'"{name}"(')[0].count("\n")
                raise GausError(f"{self.path}:{line}: the name of an op is not UTF-8") from None

    def position(self, location: Location) -> Position | None:
        """The first place in a file that `location` names."""
        match = _FILE_LOCATION.search(str(location))
        if not match:
            return None
        file, line, column = os.fsdecode(unescape(match[1])), int(match[2]), int(match[3])
        if file != _UNNAMED:
            return Position(file, line, column)
        if self.translation:  # The place is in text that the user has never seen.
            return None
        return Position(self.path, line, self._column(line, column))

    def with_places(self, printed: bytes) -> bytes:
        """IR that was parsed from this source, with locations that name it."""
        path = b"".join(b"\\%02X" % each for each in os.fsencode(self.path))

        def place(match: re.Match[bytes]) -> bytes:
            line = int(match[1])
            return b'loc("%b":%d:%d' % (path, line, self._column(line, int(match[2])))

        return re.sub(rb'\bloc\("-":(\d+):(\d+)', place, printed)

    def _column(self, line: int, edited_column: int) -> int:
        return unedited_offset(edited_column - 1, self._edits.get(line, ())) + 1

    def place(self, location: Location) -> str:
        """`file:line:col`, as far as `location` names them."""
        return ":".join(str(each) for each in self.position(location) or [self.path] if each)

    def render(self, diagnostic: Diagnostic) -> str:
        """`file:line:col: error: message`, the line with a caret, and then the notes."""
        position = self.position(diagnostic.location)
        text = f"{self.place(diagnostic.location)}: {diagnostic.severity}: {diagnostic.message}\n"
        if position and position.file == self.path:
            text += self._excerpt(position)
        return text + "".join(map(self.render, diagnostic.notes))

    def _excerpt(self, position: Position) -> str:
        index = position.line - self.first_line
        line = self.lines[index].replace("\t", " ") if 0 <= index < len(self.lines) else ""
        if line and line.isprintable() and max(len(line), position.column) <= MAX_SHOWN_LINE:
            return f"{line}\n{'^':>{position.column}}\n"
        return ""


def _parse_adapting(text: bytes, context: Context, parse: Callable[[list[Edit]], Any]) -> Any:
    """The result of `parse`, which applies the edits that it is given to `text` and parses it.

    Each refusal that a stand-in can answer leads to another attempt. The context's diagnostic
    handler hears only of the errors of the last one.
    """
    edits = list(_ssp_edits(text))
    types_adapted = False
    refused: set[tuple[str, str]] = set()
    while True:
        try:
            with _errors_held_back(context):
                return parse(sorted(edits))
        except ir_of(context).MLIRError as error:
            keys = set(_REFUSED_KEY.findall(_message(error))) - refused
        added = list(key_stand_ins(text, keys))
        if not types_adapted:
            added += upgrades(text)
            added += type_stand_ins(text) if context.allow_unregistered_dialects else ()
        if not added:
            return parse(sorted(edits))
        edits, refused, types_adapted = edits + added, refused | keys, True


def _message(error: Any) -> str:
    try:
        return "\n".join(each.message for each in error.error_diagnostics)
    except (RuntimeError, UnicodeDecodeError):  # It quotes a name that is not UTF-8.
        return ""


def _ssp_edits(text: bytes) -> Iterator[Edit]:
    for match in _UNTYPED_SOURCE.finditer(text):
        yield Edit(match.end(), match.end(), b":none")
    if b"::" in text:
        for match in _BROKEN_REFERENCE.finditer(text):
            yield Edit(match.end() - 1, match.end(), b" ")


@contextmanager
def _errors_held_back(context: Context) -> Iterator[None]:
    emits = context.emit_error_diagnostics
    context.emit_error_diagnostics = False
    try:
        yield
    finally:
        context.emit_error_diagnostics = emits
