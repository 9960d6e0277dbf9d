"""Runs the tests with the tools of the Python environment that lit itself runs in."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import lit.formats

config = globals()["config"]
tests = Path(__file__).resolve().parent
tools = Path(sys.executable).parent

config.name = "gaus-pass"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(tests)
config.test_exec_root = str(tests.parent / "build" / "lit" / Path(sys.prefix).name)

config.environment["PATH"] = os.pathsep.join([str(tools), os.environ["PATH"]])
for name in ("HOME", "NUMBA_CACHE_DIR"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

config.substitutions += [("%python", shlex.quote(sys.executable)), (r"\bFileCheck\b", "filecheck")]
if shutil.which("iverilog"):
    config.available_features.add("iverilog")
