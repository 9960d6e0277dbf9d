import shutil

import pytest

from gaus_hls.sim import command
from gaus_pass.tools import opt


@pytest.fixture
def write_c(tmp_path, monkeypatch):
    """Writes k.c into the working folder."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    monkeypatch.chdir(tmp_path)

    def write(text):
        (tmp_path / "k.c").write_bytes(text.encode())
        return "k.c"

    return write


@pytest.fixture
def opt_c(write_c, capsys):
    """Returns the output of `gaus-opt`, and its diagnostics."""

    def run(text, *flags, status=0):
        found, printed = opt.main([write_c(text), *flags]), capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run


@pytest.fixture
def sim_c(write_c, capsys):
    """Returns all that `gaus-sim` prints."""
    if not shutil.which("iverilog"):
        pytest.skip("needs Icarus Verilog")

    def run(text, *flags, status=0):
        found, printed = command.main([write_c(text), *flags]), "".join(capsys.readouterr())
        assert found == status, printed
        return printed

    return run
