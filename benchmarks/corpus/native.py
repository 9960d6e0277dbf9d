"""Compiles MLIR to native code with LLVM 22, and runs it. It shares no code with the passes."""

import ctypes
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

TOOLS = ("mlir-opt-22", "mlir-translate-22", "llc-22", "cc")
_LOWERING = (
    "--expand-strided-metadata --lower-affine --convert-scf-to-cf --arith-expand "
    "--convert-math-to-llvm --convert-arith-to-llvm --finalize-memref-to-llvm "
    "--convert-func-to-llvm=use-bare-ptr-memref-call-conv --convert-cf-to-llvm "
    "--convert-index-to-llvm --reconcile-unrealized-casts --allow-unregistered-dialect"
)
_NUMPY: dict[str, Any] = {
    "f32": np.float32,
    "f64": np.float64,
    "index": np.int64,
    "i1": np.uint8,
} | {f"i{bits}": getattr(np, f"int{bits}") for bits in (8, 16, 32, 64)}
# Tasks run one after the other, so a stream is a queue without a bound.
_QUEUES = """
#include <stdlib.h>
struct queue { float *words; long pushed, popped; };
struct queue *queue_new(void) { return calloc(1, sizeof(struct queue)); }
void queue_push(struct queue *q, float word) {
  if (q->pushed % 4096 == 0) q->words = realloc(q->words, (q->pushed + 4096) * sizeof word);
  q->words[q->pushed++] = word;
}
float queue_pop(struct queue *q) { return q->words[q->popped++]; }
"""
_QUEUE_FUNCTIONS = """
func.func private @queue_new() -> i64
func.func private @queue_push(i64, f32)
func.func private @queue_pop(i64) -> f32
"""


class Program:
    """The functions of one module."""

    def __init__(self, text: str) -> None:
        self._text = text = _upstream(text)
        with TemporaryDirectory() as folder:
            (runtime := Path(folder, "queues.c")).write_text(_QUEUES)
            code = text.encode()
            for command in (
                [TOOLS[0], *_LOWERING.split()],
                [TOOLS[1], "--mlir-to-llvmir", "--allow-unregistered-dialect"],
                [
                    TOOLS[2],
                    "-O0",
                    "--relocation-model=pic",
                    "--filetype=obj",
                    "-o",
                    f"{folder}/a.o",
                ],
                [
                    TOOLS[3],
                    "-shared",
                    "-fPIC",
                    runtime,
                    f"{folder}/a.o",
                    "-lm",
                    "-o",
                    f"{folder}/a.so",
                ],
            ):
                done = subprocess.run(command, input=code, capture_output=True)  # type: ignore[arg-type]
                if done.returncode:
                    raise RuntimeError(done.stderr.decode()[:2000])
                code = done.stdout
            self._library = ctypes.CDLL(f"{folder}/a.so")

    def signature(self, name: str) -> tuple[list[str], str | None]:
        """The types of the arguments, and that of the result."""
        found = re.search(rf"func\.func (?:private )?@{name}\(([^)]*)\)(?: -> (\w+))?", self._text)
        assert found, name
        return re.findall(r"%\w+: (memref<\w+>|\w+)", found[1]), found[2]

    def random_arguments(self, name: str, seed: int) -> list[NDArray[Any]]:
        """Small floats, so that long products stay finite, and integers of every size."""
        random, made = np.random.default_rng(seed), []
        for type_ in self.signature(name)[0]:
            *shape, element = re.split(r"(?<=\d)x", type_.removeprefix("memref<").removesuffix(">"))
            size, kind = tuple(map(int, shape)), _NUMPY[element]
            if element[0] == "f":
                values: Any = random.uniform(-1, 1, size)
            else:
                values = random.integers(-(2**63), 2**63, size) >> random.integers(0, 64, size)
            # Zeros follow each array, as one frontend's kernel reads past the end of two.
            made.append(np.zeros((2, *size), kind)[0, ...])
            made[-1][...] = np.array(values & 1 if element == "i1" else values).astype(kind)
        return made

    def call(self, name: str, arguments: Sequence[NDArray[Any]]) -> list[bytes]:
        """The bits of each argument afterwards, and of the result."""
        types, result = self.signature(name)
        function = self._library[name]
        function.restype = np.ctypeslib.as_ctypes_type(_NUMPY[result]) if result else None
        passed = [
            ctypes.c_void_p(array.ctypes.data)
            if type_.startswith("memref")
            else np.ctypeslib.as_ctypes_type(array.dtype)(array.item())
            for type_, array in zip(types, arguments, strict=True)
        ]
        value = function(*passed)
        returned = [np.array(value, _NUMPY[result])] if result else []
        return [array.tobytes() for array in (*arguments, *returned)]


def _upstream(text: str) -> str:
    """Without frontends' layouts and memory spaces, which change no result, and with our queues."""
    text = re.sub(r"(memref<\w+), (?:->|[^<>]|<(?:->|[^<>])*+>)*+>", r"\1>", text)
    if "!dataflow.stream" not in text:
        return text
    text = re.sub(r"!dataflow\.stream<[^>]*>", "i64", text)
    for op, function in {"stream": "new", "stream_write": "push", "stream_read": "pop"}.items():
        text = text.replace(f'"dataflow.{op}"', f"func.call @queue_{function}")
    return text.replace("func.func", _QUEUE_FUNCTIONS + "func.func", 1)
