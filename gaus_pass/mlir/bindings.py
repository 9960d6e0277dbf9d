"""Finds the copy of MLIR's Python bindings to use. Two copies in one process can crash it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# Every copy of the bindings has classes of its own, so these names only document.
Attribute = Any
Block = Any
Context = Any
Location = Any
Operation = Any
Type = Any
Value = Any

# The wheels cannot load ssp, calyx, loopschedule, affine, memref or math by name, but a pass
# manager loads the dialects that its passes depend on. The nesting keeps the passes from running.
_LOADERS = {
    (b"ssp",): "kanagawa-add-operator-library",
    (b"calyx",): "func.func(builtin.module(lower-scf-to-calyx))",
    (b"func", b"affine", b"memref", b"loopschedule"): (
        "func.func(memory-banking,convert-affine-to-loopschedule)"
    ),
    (b"math", b"llvm"): "func.func(builtin.module(convert-moore-to-core))",
}


def circt() -> ModuleType:
    """CIRCT's bindings: the copy that is already imported, or else the installed one."""
    for package in ("circt", "pycde.circt"):
        if package in sys.modules:
            return sys.modules[package]
    # Before Python 3.13, a package named `circt` is far too old.
    return import_module(
        "circt" if sys.version_info >= (3, 13) and find_spec("circt") else "pycde.circt"
    )


def circt_context(text: bytes | None = None) -> Context:
    """A new context with the dialects that `text` mentions, or with all that CIRCT can load."""
    package = circt()
    context = import_module(f"{package.__name__}.ir").Context()
    context.enable_multithreading(False)
    package.register_dialects(context)
    load_dialects(context, text)
    return context


def load_dialects(context: Context, text: bytes | None) -> None:
    """Loads no more than `text` may need: with `func` or `llvm`, pycde's inliner aborts."""
    passes = [
        loader
        for words, loader in _LOADERS.items()
        if text is None or any(word in text for word in words)
    ]
    managers = submodule(context, "passmanager").PassManager
    empty = ir_of(context).Module.parse("module {}", context)
    managers.parse(f"builtin.module({','.join(passes)})", context).run(empty.operation)


def submodule(handle: Any, name: str) -> ModuleType:
    """The module `name` of the bindings that made `handle`: a context, operation, type, ..."""
    native = next(cls for cls in type(handle).__mro__ if "._mlir_libs" in cls.__module__)
    return import_module(f"{native.__module__.partition('._mlir_libs')[0]}.{name}")


def ir_of(handle: Any) -> ModuleType:
    """The `ir` module of the bindings that made `handle`."""
    return submodule(handle, "ir")


@contextmanager
def entered(context: Context) -> Iterator[None]:
    """Makes `context` current, with an unknown location, and makes handles quick to create.

    For each handle, the bindings retry to import a Python module for its dialect, which makes
    them 25 times slower where there is none. We use no such module, so they get nowhere to look.
    """
    settings = submodule(context, "_mlir_libs._mlir").globals
    prefixes, settings.dialect_search_modules = settings.dialect_search_modules, []
    try:
        with context, ir_of(context).Location.unknown():
            yield
    finally:
        settings.dialect_search_modules = prefixes + settings.dialect_search_modules
