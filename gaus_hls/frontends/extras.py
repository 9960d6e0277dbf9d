"""The error for an extra that is not installed."""

from importlib.util import find_spec

from gaus_pass.model.errors import GausError


def need_torch_mlir(what: str) -> None:
    if find_spec("torch_mlir") is None:
        raise GausError(f"{what} needs torch-mlir: pip install 'gaus-pass[torch]'")
