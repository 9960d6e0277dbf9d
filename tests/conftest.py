"""Fixtures that run the passes within the test process."""

import pytest

from gaus_pass import cli
from gaus_pass.mlir import bindings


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
