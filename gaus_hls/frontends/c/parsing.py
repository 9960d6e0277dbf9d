"""Runs clang's parser, and finds the pragmas that it skips."""

import ctypes
import os
import re
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from clang import cindex
from clang.cindex import Cursor, CursorKind, SourceLocation, SourceRange, TokenKind

from gaus_hls.frontends.c.syntax import Pragma
from gaus_pass.mlir.ir.frontends import InputOptions, Position, SourceMessage
from gaus_pass.model.errors import GausError

_PRAGMA_WARNINGS = ("-Wunknown-pragmas", "-Wsource-uses-openmp", "-Wsource-uses-openacc")
# What older C allows stays allowed, as in GCC.
_LENIENT = ("implicit-int", "implicit-function-declaration", "incompatible-function-pointer-types")
_FLAGS = (
    *("-xc", "-std=gnu17", "-D__SYNTHESIS__", "-ferror-limit=20", "-fbracket-depth=1024"),
    *(f"-Wno-error={name}" for name in _LENIENT),
    *("-Wno-deprecated-non-prototype", "-Wno-incompatible-library-redeclaration"),
    *(*_PRAGMA_WARNINGS, "-Wuninitialized", "-Wno-gnu-folding-constant"),
)
NUMERIC_OPTIONS = ("ii", "factor", "dim", "depth", "distance", "latency")
_POINTER = ctypes.c_void_p
#: What libclang's C API has and its Python bindings lack: the result, then the arguments.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "Cursor_Evaluate": (_POINTER, Cursor),
    "Cursor_getVarDeclInitializer": (Cursor, Cursor),
    "EvalResult_dispose": (None, _POINTER),
    "EvalResult_getAsDouble": (ctypes.c_double, _POINTER),
    "EvalResult_getAsLongLong": (ctypes.c_longlong, _POINTER),
    "EvalResult_getKind": (ctypes.c_int, _POINTER),
    "getCursorBinaryOperatorKind": (ctypes.c_int, Cursor),
    "getCursorPrettyPrinted": (cindex.conf.lib.clang_getCursorSpelling.restype, Cursor, _POINTER),
    "getCursorUnaryOperatorKind": (ctypes.c_int, Cursor),
}


@cache
def api(name: str) -> Any:
    function = cindex.conf.lib[f"clang_{name}"]
    function.restype, *function.argtypes = _PROTOTYPES[name]
    if function.restype is Cursor:
        function.errcheck = Cursor.from_cursor_result
    elif hasattr(function.restype, "from_result"):
        function.errcheck = function.restype.from_result
    return function


def evaluate(cursor: Cursor) -> int | float | None:
    """The value of a constant expression, or its low 64 bits."""
    if not (result := api("Cursor_Evaluate")(cursor)):
        return None
    getter = {1: "LongLong", 2: "Double"}.get(api("EvalResult_getKind")(result))
    number = api(f"EvalResult_getAs{getter}")(result) if getter else None
    api("EvalResult_dispose")(result)
    return number


def position_of(location: SourceLocation) -> Position:
    return Position(location.file.name if location.file else "", location.line, location.column)


class ParsedFile:
    def __init__(self, path: str, data: bytes, options: InputOptions) -> None:
        self._path, self._texts = path, {path: data}
        self._flags = [*_FLAGS, *(f"-I{each}" for each in options.includes)]
        self._flags += (f"-D{each}" for each in options.defines)
        self._flags += (f"-isystem{each}" for each in _system_folders())
        self.unit = self._parse(self._texts)
        self.messages: list[SourceMessage] = []
        self.pragmas: list[Pragma] = []
        for each in self.unit.diagnostics:
            place = position_of(each.location) if each.location.file else Position(path, 1, 1)
            if each.severity >= each.Error:
                lacks = "file not found" in each.spelling and not _system_folders()
                advice = "; the standard headers come with a C compiler, such as gcc" * lacks
                self.messages.append(SourceMessage("error", each.spelling + advice, place))
            elif each.option in _PRAGMA_WARNINGS:
                self._add_pragma(list(self._words(each.location)), place, each.location.offset)
            elif each.severity == each.Warning:
                self.messages.append(SourceMessage("warning", each.spelling, place))
        self._evaluate_options()

    def _parse(self, texts: dict[str, bytes]) -> Any:
        try:
            return cindex.Index.create().parse(self._path, self._flags, [*texts.items()])
        except (cindex.TranslationUnitLoadError, UnicodeError):
            raise GausError(f"clang cannot read '{self._path}' with these -I and -D") from None

    def _text(self, file: str) -> bytes:
        if file not in self._texts:
            self._texts[file] = Path(file).read_bytes()
        return self._texts[file]

    def _words(self, at: SourceLocation) -> Iterator[str]:
        """Up to the end of the line. The text of a `_Pragma` lies in no file."""
        for number in count():
            tokens = self.unit.get_tokens(extent=SourceRange.from_locations(at, at))
            if (token := next(tokens, None)) is None:
                return
            if number and token.location.line != at.line:
                text = self._text(at.file.name) if at.file else b""
                if not re.fullmatch(
                    rb"([ \t]*\\\r?\n)+[ \t]*", text[at.offset : token.location.offset]
                ):
                    return
            if token.kind != TokenKind.COMMENT:
                yield token.spelling
            at = token.extent.end

    def _add_pragma(self, words: list[str], place: Position, offset: int) -> None:
        if len(words) < 2 or words[0].upper() != "HLS":
            message = f"'#pragma {' '.join(words)}' is not carried out: only '#pragma HLS' is read"
            self.messages.append(SourceMessage("warning", message, place))
            return
        options: dict[str, str] = {}
        key, depth = "", 0
        for before, word in pairwise(words[1:]):
            is_key = word.isidentifier() and (before[-1].isalnum() or before[-1] in "_)")
            if not key or (is_key and not depth):
                options[key := word.lower()] = ""
            elif options[key] or word != "=":
                options[key] += word
            depth += (word == "(") - (word == ")")
        self.pragmas.append(Pragma(words[1].lower(), options, place, offset))

    def _evaluate_options(self) -> None:
        """A value that is no plain number is parsed once more, as an enumerator in its place."""
        asked = defaultdict[str, list[tuple[Pragma, str]]](list)
        for pragma in self.pragmas:
            for key in (each for each in NUMERIC_OPTIONS if pragma.options.get(each)):
                if re.fullmatch(r"[0-9]{1,18}", pragma.options[key]):
                    pragma.numbers[key] = int(pragma.options[key])
                else:
                    asked[pragma.position.file].append((pragma, key))
        texts, probes = dict(self._texts), []
        for file, entries in asked.items():
            text, copied, texts[file] = self._text(file), 0, b""
            for pragma, key in sorted(entries, key=lambda entry: entry[0].offset):
                start = text.rfind(b"\n", 0, pragma.offset) + 1
                texts[file] += text[copied:start] + b"enum{"
                probes.append((pragma, key, len(texts[file])))
                # An enumerator whose value is in error is 0.
                texts[file] += f"gaus_{len(probes)}=({pragma.options[key]})*2+1}};\n".encode()
                copied = start
            texts[file] += text[copied:]
        unit = self._parse(texts) if probes else None
        for pragma, key, offset in probes:
            found = Cursor.from_location(unit, unit.get_location(pragma.position.file, offset))  # type: ignore[union-attr]
            if found.kind == CursorKind.ENUM_CONSTANT_DECL and found.enum_value % 2:
                pragma.numbers[key] = found.enum_value // 2


@cache
def _system_folders() -> list[str]:
    """Where the system's C compiler finds its headers. The parser's wheel has none."""
    command = [*shlex.split(os.environ.get("CC") or "cc"), "-xc", "-E", "-v", "-"]
    try:
        told = subprocess.run(
            command, input="", capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}
        )
    except OSError:
        return []
    found = re.search(r"<\.\.\.> search starts here:\n((?: .*\n)*)", told.stderr)
    return [line.strip() for line in found[1].splitlines()] if found else []
