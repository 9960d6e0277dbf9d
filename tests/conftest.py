"""Fixtures that run the passes within the test process, and the rule on skips."""

import os
import re
import shutil
from typing import NamedTuple

import pytest

from gaus_pass.mlir import bindings
from gaus_pass.tools import opt as cli
from tests.differential import bench, judge, native


@pytest.fixture
def parse():
    """Parses text into a module, in an entered CIRCT context."""
    context = bindings.circt_context()
    with bindings.entered(context):
        yield bindings.ir_of(context).Module.parse


@pytest.fixture
def gaus_opt(tmp_path, capsys):
    """Runs `gaus-opt` on text. Returns the output, or with `fails=True` the diagnostics."""

    def run(text, *flags, fails=False):
        source, result = tmp_path / "input.mlir", tmp_path / "output.mlir"
        source.write_bytes(text.encode() if isinstance(text, str) else text)
        status = cli.main([str(source), *flags, "-o", str(result)])
        diagnostics = capsys.readouterr().err
        assert status == int(fails), diagnostics
        return diagnostics if fails else result.read_text()

    return run


class Scheduled(NamedTuple):
    """The output and the diagnostics of `gaus-opt`."""

    text: str
    diagnostics: str

    def figures(self, name):
        return [int(number) for number in re.findall(rf"gaus\.{name} = (\d+)", self.text)]

    @property
    def ii(self):
        return self.figures("ii")

    def of_function(self, name):
        """A figure of the last function, or None."""
        header = [line for line in self.text.splitlines() if "func.func" in line][-1]
        return next(iter(Scheduled(header, "").figures(name)), None)

    @property
    def cycles(self):
        return self.of_function("cycles")

    def start(self, tag):
        [line] = [line for line in self.text.splitlines() if f'tag = "{tag}"' in line]
        return Scheduled(line, "").figures("start")[0]


@pytest.fixture
def scheduled(gaus_opt, tmp_path, capsys):
    """Schedules text, and checks that the printed result verifies."""

    def run(text, options="", library=None, before=()):
        if library is not None:
            (tmp_path / "library.toml").write_text(f"version = 1\n{library}")
            options += f" library={tmp_path / 'library.toml'}"
        source, result = tmp_path / "kernel.mlir", tmp_path / "scheduled.mlir"
        source.write_text(text)
        flags = [f"--{name}={options}" for name in (*before, "gaus-schedule")]
        status = cli.main([str(source), "--allow-unregistered-dialect", *flags, "-o", str(result)])
        diagnostics = capsys.readouterr().err
        assert status == 0, diagnostics
        gaus_opt(result.read_text(), "--allow-unregistered-dialect", f"--gaus-verify={options}")
        return Scheduled(result.read_text(), diagnostics)

    return run


@pytest.fixture
def needs_mlir():
    if not all(map(shutil.which, native.TOOLS)):
        pytest.skip("needs MLIR 22 and a C compiler")


@pytest.fixture
def check_hardware(needs_mlir):
    """`tests.differential.judge.check_hardware`, or a skip where its tools are missing."""
    if not all(map(shutil.which, bench.TOOLS)):
        pytest.skip("needs Icarus Verilog")
    return judge.check_hardware


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_forbidden_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_forbidden_skip((yield))


def _fail_forbidden_skip(report):
    """In CI, only a missing GPU or a missing circt-opt excuses a test."""
    if os.environ.get("GAUS_FORBID_SKIPS") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[-1]
        if not re.search("GPU|CUDA|circt-opt", reason):
            report.outcome, report.longrepr = "failed", f"this test must not skip in CI: {reason}"
    return report
