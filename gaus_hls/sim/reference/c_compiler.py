"""Runs C as the system's compiler builds it. It shares only the parser with the frontend."""

import math
import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from clang.cindex import CursorKind, Index, TypeKind

from gaus_hls.sim.reference.native import NativeReference
from gaus_hls.sim.reference.protocol import CallOutcome, DataError, Parameter, Words
from gaus_pass.mlir import ir
from gaus_pass.mlir.ir.diagnostics import IRError

# Integers wrap as in hardware, floats round after each op, and `inline` functions get a body.
_FLAGS = (
    "-std=gnu17",
    "-w",
    "-fwrapv",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fgnu89-inline",
)
_UNUSED_MAY_BE_UNDEFINED = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
_ARRAYS = (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY, TypeKind.VARIABLEARRAY)
_WORDS = {1: "char", 2: "short", 4: "int", 8: "long long", 16: "__int128"}
_SPARE = 64  # elements after an array, which a stray store may hit
_SECONDS, _ITERATIONS_PER_SECOND = 5, 1e6  # that a run gets
_SHOWN_LINES = 5
# A frame has its own size, then the place and the count of each port's words, and then those.
_DRIVER = """
#include <stdio.h>
#include <stdlib.h>
void gaus_call(long *frame);
int main(int count, char **paths) {
  FILE *in = fopen(paths[1], "rb"), *out = fopen(paths[2], "wb");
  for (long size; fread(&size, sizeof size, 1, in);) {
    long *frame = malloc(size);
    fread(frame + 1, size - sizeof size, 1, in);
    gaus_call(frame);
    fwrite(frame, size, 1, out);
  }
  return fclose(out);
}
"""


class _PortScalars(NamedTuple):
    """The scalars that one port holds of an element. `access` has a `{}` for each subscript."""

    access: str
    shape: tuple[int, ...]
    is_unsigned: bool


class CompiledC:
    """A `Reference`. The translated kernel runs first: only it sees a subscript leave its array."""

    def __init__(
        self,
        path: str,
        top: str | None,
        includes: Sequence[str],
        defines: Sequence[str],
        translated: NativeReference,
    ) -> None:
        self._translated, self._function = translated, translated.function
        self._folder = TemporaryDirectory(prefix="gaus-c-")
        self._place = place = Path(self._folder.name)
        self.tolerance = translated.tolerance
        flags = [*(f"-I{each}" for each in includes), *(f"-D{each}" for each in defines)]
        text = self._compile(
            "-xc", "-E", "-D__SYNTHESIS__", "-Dmain=gaus_main", *flags, os.path.abspath(path)
        )
        name = ir.string(self._function, "sym_name") or ""
        name = "gaus_main" if name == "main" else name
        # Clang does not know all that another compiler's headers use, but it goes on.
        unit = Index.create().parse("k.c", ["-w", "-ferror-limit=0"], [("k.c", text)])
        declared = (e for e in unit.cursor.get_children() if e.kind == CursorKind.FUNCTION_DECL)
        function = next((e for e in declared if e.spelling == name and e.is_definition()), None)
        if function is None:
            raise IRError(self._function, "the C compiler does not see this function")
        self._ports = [*translated.parameters, *translated.results]
        (place / "kernel.i").write_bytes(text + "\n".join(self._caller(function)).encode())
        (place / "driver.c").write_text(_DRIVER)
        count = len(translated.parameters)
        self.parameters: Sequence[Parameter] = self._ports[:count]
        self.results: Sequence[Parameter] = self._ports[count:]
        files = (str(place / each) for each in ("kernel.i", "driver.c"))
        self._compile(*_UNUSED_MAY_BE_UNDEFINED, *files, "-lm", "-o", str(place / "kernel"))

    def _compile(self, *flags: str) -> bytes:
        compiler = shlex.split(os.environ.get("CC") or "cc")
        try:
            done = subprocess.run(
                [*compiler, *_FLAGS, *flags], capture_output=True, stdin=subprocess.DEVNULL
            )
        except OSError:
            message = (
                f"C is compared with what a C compiler makes of it, but there is no '{compiler[0]}'"
            )
            raise IRError(self._function, f"{message}; install gcc or clang, or set CC") from None
        if done.returncode:
            lines = done.stderr.decode(errors="replace").splitlines()
            shown = "\n".join(([each for each in lines if "error" in each] or lines)[:_SHOWN_LINES])
            raise IRError(
                self._function,
                f"'{compiler[0]}' cannot build this as the reference; "
                f"set CC to a compiler that can:\n{shown}",
            )
        return done.stdout

    def _caller(self, function: Any) -> Iterator[str]:
        """A function that fills the arguments from a frame, calls, and reads them back."""
        yield "\nvoid gaus_call(long *gaus_frame) {\nlong gaus_word;"
        numbers, passed, afterwards = iter(range(len(self._ports))), [], list[str]()
        for position, argument in enumerate(function.get_arguments()):
            type_, name = argument.type.get_canonical(), f"gaus_{position}"
            is_pointer = type_.kind == TypeKind.POINTER or type_.kind in _ARRAYS
            stated = argument.type
            while stated.kind in (TypeKind.POINTER, *_ARRAYS) or stated.get_canonical().kind in (
                TypeKind.POINTER,
                *_ARRAYS,
            ):
                stated = (
                    stated
                    if stated.kind in (TypeKind.POINTER, *_ARRAYS)
                    else stated.get_canonical()
                )
                stated = (
                    stated.get_pointee()
                    if stated.kind == TypeKind.POINTER
                    else stated.get_array_element_type()
                )
            members = [(next(numbers), each) for each in _members(stated)]
            counts = " + ".join(
                f"gaus_frame[{2 * n + 2}] / {max(math.prod(e.shape), 1)}" for n, e in members
            )
            # The comma drops `const`.
            yield f"__typeof__((0, *({stated.spelling} *)0)) *{name} ="
            yield f"__builtin_calloc({counts or 0} + {_SPARE}, sizeof *{name});"
            for number, member in members:
                loop, word, scalar = self._transfer(number, member, name)
                yield f"{loop} {scalar} = {word};"
                afterwards.append(f"{loop} {word} = {scalar};")
            passed.append(f"(void *){name}" if is_pointer else f"*{name}")
        members = [(next(numbers), each) for each in _members(function.result_type)]
        yield "__auto_type gaus_result =" * bool(members)
        yield f"{function.spelling}({', '.join(passed)});"
        for number, member in members:
            loop, word, scalar = self._transfer(number, member, "(&gaus_result)")
            afterwards.append(f"{loop} {word} = {scalar};")
        yield from (*afterwards, "}\n")

    def _transfer(self, number: int, member: _PortScalars, array: str) -> tuple[str, str, str]:
        """A loop over the words of a port, with such a word and the scalar that it stands for."""
        element = (port := self._ports[number]).element
        if member.is_unsigned and element.width > 1:
            self._ports[number] = port._replace(element=element._replace(name=f"u{element.name}"))
        word = {"f32": "float", "f64": "double"}.get(
            element.name
        ) or f"unsigned {_WORDS.get(element.size)}"
        strides = [max(math.prod(member.shape[n:]), 1) for n in range(len(member.shape) + 1)]
        inner = (
            f"gaus_word / {n} % {size or 1}"
            for n, size in zip(strides[1:], member.shape, strict=True)
        )
        return (
            f"for (gaus_word = 0; gaus_word < gaus_frame[{2 * number + 2}]; gaus_word++)",
            f"(({word} *)((char *)gaus_frame + gaus_frame[{2 * number + 1}]))[gaus_word]",
            member.access.format(f"{array}[gaus_word / {strides[0]}]", *inner),
        )

    def run(self, calls: Sequence[Sequence[Words]]) -> list[CallOutcome]:
        outcomes, frames = self._translated.run(calls), []
        for call, outcome in zip(calls, outcomes, strict=True):
            head, parts = [0], [b""]
            start = 16 * len(self._ports) + 16
            for port, words in zip(
                self._ports, [*call, *np.zeros((len(self.results), 1), int)], strict=True
            ):
                # A FIFO is an array here, which must have room for all that is written.
                count = max(
                    np.size(words), outcome.outputs[port.name].size if port.kind == "stream" else 0
                )
                head += [start + sum(map(len, parts)), count]
                parts.append(
                    port.element.pack(words)
                    .tobytes()
                    .ljust(-(-count * port.element.size // 16) * 16, b"\0")
                )
            head[0] = start + sum(map(len, parts))
            frames.append((head, np.array([*head, 0], np.int64).tobytes() + b"".join(parts)))
        (self._place / "in").write_bytes(b"".join(data for _, data in frames))
        left = self._execute(
            _SECONDS + sum(each.iterations for each in outcomes) / _ITERATIONS_PER_SECOND
        )
        if left.size != sum(head[0] for head, _ in frames):
            raise DataError(self._function, "the C calls 'exit'")
        for number, (head, _) in enumerate(frames):
            outputs = dict(outcomes[number].outputs)
            for (name, _, element, *_), start in zip(self._ports, head[1::2], strict=True):
                if name in outputs:
                    rows = left[start : start + outputs[name].size * element.size].reshape(
                        -1, element.size
                    )
                    rows = rows if element.precision else rows & element.pack(-1)
                    outputs[name] = element.unpack(rows).reshape(outputs[name].shape)
            outcomes[number], left = replace(outcomes[number], outputs=outputs), left[head[0] :]
        return outcomes

    def _execute(self, seconds: float) -> Words:
        command = [str(self._place / each) for each in ("kernel", "in", "out")]
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise DataError(self._function, "the C does not come to an end") from None
        if done.returncode < 0:
            told = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
            raise DataError(
                self._function,
                f"the C ends with signal {-done.returncode}{''.join(f': {e}' for e in told)}",
            )
        return np.fromfile(command[-1], np.uint8)


def _members(
    stated: Any, access: str = "{}", shape: tuple[int, ...] = ()
) -> Iterator[_PortScalars]:
    """A struct has a port for each member, and a union one for its words."""
    type_ = stated.get_canonical()
    if type_.kind == TypeKind.CONSTANTARRAY:
        yield from _members(type_.element_type, access + "[{}]", (*shape, type_.element_count))
    elif type_.kind == TypeKind.RECORD and type_.get_declaration().kind == CursorKind.UNION_DECL:
        size = type_.get_align()
        yield _PortScalars(
            f"((unsigned {_WORDS[size]} *)&{access})[{{}}]",
            (*shape, type_.get_size() // size),
            True,
        )
    elif type_.kind == TypeKind.RECORD:
        for each in type_.get_fields():
            inner = each.type.get_canonical()
            if each.spelling.isidentifier():
                yield from _members(inner, f"{access}.{each.spelling}", shape)
            elif not each.is_bitfield():
                is_union = inner.get_declaration().kind == CursorKind.UNION_DECL
                start = f"((char *)&{access})[{each.get_field_offsetof() // 8}]"
                yield from _members(inner, start if is_union else access, shape)
    elif type_.kind == TypeKind.ENUM:
        yield from _members(type_.get_declaration().enum_type, access, shape)
    elif type_.kind != TypeKind.VOID:
        yield _PortScalars(
            access, shape, "unsigned" in type_.spelling or type_.kind == TypeKind.CHAR_U
        )
