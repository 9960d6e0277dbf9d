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
for name in ("HOME", "NUMBA_CACHE_DIR", "PYTHONPATH"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

config.substitutions += [("%python", shlex.quote(sys.executable)), (r"\bFileCheck\b", "filecheck")]
if shutil.which("iverilog"):
    config.available_features.add("iverilog")

# The Makefile builds the plugin for the first of these tools, too.
host = next(filter(None, map(shutil.which, ("circt-opt", "mlir-opt-22", "mlir-opt"))), None)
plugin = tests.parent / "build" / "plugin" / "GausPlugin.so"
if host and plugin.exists():
    config.available_features.add("plugin")
    command = [host, f"--load-pass-plugin={plugin}", "--allow-unregistered-dialect"]
    config.substitutions.append(("%host", shlex.join(command)))
    if Path(host).name == "circt-opt":
        config.available_features.add("circt-opt")

missing = {"iverilog", "plugin"} - config.available_features
if missing and os.environ.get("GAUS_FORBID_SKIPS"):
    globals()["lit_config"].fatal(f"tests would be skipped for want of: {', '.join(missing)}")
