"""From a PyTorch model to loops, through `torch.export` and torch-mlir."""

from gaus_hls.frontends.extras import need_torch_mlir
from gaus_pass.mlir.ir.frontends import InputOptions, Translation
from gaus_pass.model.errors import OptionError


def translate(path: str, data: bytes, options: InputOptions) -> Translation:
    """Of an archive that `torch.export.save` wrote."""
    if options.includes or options.defines:
        raise OptionError(f"-I and -D are for a .c file, and not for '{path}'")
    need_torch_mlir("a PyTorch model")
    from gaus_hls.frontends.pytorch.importing import imported, loaded

    return imported(loaded(path, data), path, options.top)
