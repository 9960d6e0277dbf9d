"""The multiplexer with which a branch selects its results."""

from dialect_adapters.software.analysis.structure import Step
from gaus_pass.mlir.library import Library, Operator


def selection(branch: Step, library: Library) -> Operator:
    """The operator that stands for `branch` in a problem."""
    types = [str(result.type) for result in branch.results]
    return (library.describe("arith.select", types[0]) if types else None) or Operator()
