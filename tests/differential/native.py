"""Compiles kernels to native code with MLIR 22, and runs them."""

import atexit
import shutil
import subprocess
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

from tests.differential.harness import module_of
from tests.differential.signature import signature_of

TOOLS = ("mlir-opt-22", "mlir-translate-22", "llc-22", "cc")
# affine goes first, as other passes fold it, and get the bound `i mod 2` wrong for i from 1 to 4.
# No arith-expand, whose minimumf and maximumf lose the sign of a zero.
_LOWERING = (
    "--allow-unregistered-dialect --lower-affine --convert-linalg-to-loops {checks} "
    "--convert-math-to-funcs "
    "--expand-strided-metadata --convert-vector-to-scf --lower-affine --convert-scf-to-cf "
    "--convert-vector-to-llvm --convert-math-to-llvm --convert-math-to-libm "
    "--convert-arith-to-llvm --finalize-memref-to-llvm --convert-func-to-llvm "
    "--convert-cf-to-llvm --convert-index-to-llvm --convert-ub-to-llvm "
    "--reconcile-unrealized-casts"
)
_CHECKS = "--generate-runtime-verification=verbose-level=0"
_WORD_BYTES, _SECONDS = 16, 10


class NativeError(Exception):
    """The kernel has no meaning to compare with."""


class Program:
    """Kernels in one executable, as starting the tools takes longer than compiling one."""

    def __init__(self, texts, folder, *, signatures=None, checks_bounds=False):
        self._signatures = signatures or list(map(signature_of, texts))
        self._path = Path(folder, "native")
        code = module_of(list(zip(texts, self._signatures, strict=True))).encode()
        for command in (
            ["mlir-opt-22", *_LOWERING.format(checks=_CHECKS * checks_bounds).split()],
            ["mlir-translate-22", "--mlir-to-llvmir", "--allow-unregistered-dialect"],
            ["llc-22", "-O0", "-relocation-model=pic", "-filetype=obj", "-o", f"{self._path}.o"],
            ["cc", f"{self._path}.o", _runtime(), "-lm", "-o", self._path],
        ):
            code = _output(command, code)

    def run(self, number, runs):
        """For each run, the words of each memory, and then those of each result by call."""
        signature, words = self._signatures[number], []
        for run in runs:
            words.append(0)
            for memory in run.memories.values():
                words += [len(memory), *memory]
            words += [len(run.calls), *(word for call in run.calls for word in call.values())]
        given = b"".join(each.to_bytes(_WORD_BYTES, "little") for each in words)
        output, again = (
            _output([self._path, str(number)], given, env=_heap_of(garbage), timeout=_SECONDS)
            for garbage in (0x55, 0xAA)
        )
        if output != again:
            raise NativeError("the results depend on a word that was never written")
        left = (
            int.from_bytes(output[at : at + _WORD_BYTES], "little")
            for at in range(0, len(output), _WORD_BYTES)
        )
        outcomes = []
        for run in runs:
            by_call = [list(islice(left, len(signature.results))) for _ in run.calls]
            memories = [list(islice(left, next(left))) for _ in run.memories]
            outcomes.append([*memories, *map(list, zip(*by_call, strict=True))])
        return outcomes


def _heap_of(garbage):
    return {"GLIBC_TUNABLES": f"glibc.malloc.perturb={garbage}:glibc.malloc.tcache_count=0"}


def _output(command, given=b"", **settings):
    try:
        done = subprocess.run(command, input=given, capture_output=True, **settings)
    except subprocess.TimeoutExpired:
        raise NativeError("the native code does not end") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace")[:2000]
        raise NativeError(f"{Path(command[0]).name} ended with status {done.returncode}: {said}")
    return done.stdout


@cache
def _runtime():
    atexit.register(shutil.rmtree, folder := mkdtemp(), ignore_errors=True)
    _output(["cc", "-c", Path(__file__).with_name("runtime.c"), "-o", f"{folder}/runtime.o"])
    return f"{folder}/runtime.o"
