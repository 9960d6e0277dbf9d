"""Fixtures that run the passes within the test process, and the rule on skips."""

import os
import re

import pytest

from gaus_pass.mlir import bindings
from gaus_pass.tools import opt as cli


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
