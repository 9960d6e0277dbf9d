"""The passes on live IR, and what an adapter for a new dialect needs."""

from gaus_pass.mlir import bindings, ir
from gaus_pass.mlir.adapter.builder import RegionBuilder
from gaus_pass.mlir.adapter.protocol import Adapter, PassContext
from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.adapter.tree import RegionNode, TreeAdapter
from gaus_pass.mlir.embedding import (
    PassResult,
    SchedulePass,
    add_to_pass_manager,
    apply,
    lower,
    prepare,
    schedule,
    verify,
)
from gaus_pass.mlir.ir.diagnostics import Diagnostic, IRError, diagnostic_of
from gaus_pass.mlir.sweeping import sweep

__all__ = [
    "Adapter",
    "Diagnostic",
    "IRError",
    "PassContext",
    "PassResult",
    "Region",
    "RegionBuilder",
    "RegionNode",
    "SchedulePass",
    "TreeAdapter",
    "add_to_pass_manager",
    "apply",
    "bindings",
    "diagnostic_of",
    "ir",
    "lower",
    "prepare",
    "schedule",
    "sweep",
    "verify",
]
