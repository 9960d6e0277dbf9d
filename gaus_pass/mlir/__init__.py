"""The passes on live IR, and what an adapter for a new dialect needs."""

from gaus_pass.mlir.adapter import Adapter, PassContext
from gaus_pass.mlir.builder import RegionBuilder
from gaus_pass.mlir.diagnostics import Diagnostic, IRError, diagnostic_of
from gaus_pass.mlir.region import Region

__all__ = [
    "Adapter",
    "Diagnostic",
    "IRError",
    "PassContext",
    "Region",
    "RegionBuilder",
    "diagnostic_of",
]
