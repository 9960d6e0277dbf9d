import pytest

from gaus_hls.sim.command import main


@pytest.fixture
def gaus_sim(tmp_path, capsys, monkeypatch):
    """Returns all that it prints."""
    monkeypatch.chdir(tmp_path)

    def run(text, *flags, status=0):
        (tmp_path / "kernel.mlir").write_text(text)
        found, printed = main(["kernel.mlir", *flags]), "".join(capsys.readouterr())
        assert found == status, printed
        return printed

    return run
