"""From `linalg`, tensors and what lowers to them, to affine loops on memories."""

from gaus_hls.frontends.extras import need_torch_mlir
from gaus_pass.mlir.ir.frontends import Translation
from gaus_pass.mlir.ir.source import Source


def lower(source: Source, allow_unregistered: bool) -> Translation:
    need_torch_mlir(f"{source.path} holds linalg, tensors or vectors, which")
    from gaus_hls.frontends.linalg.lowering import translated

    return translated(source, source.parse, allow_unregistered)
