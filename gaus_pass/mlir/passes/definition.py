"""What a pass is, and what it is given when it runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.reading import Adapters, Design
from gaus_pass.mlir.design.reporting import Reports
from gaus_pass.solver.budget import Progress


@dataclass(frozen=True)
class PassRun:
    """One run of a pass on `roots`: a module, or the ops that a pipeline nests it under."""

    roots: Sequence[Operation]
    adapters: Adapters
    context: PassContext
    reports: Reports = field(default_factory=Reports)
    progress: Progress | None = None

    def read_design(self) -> Design:
        return Design(self.roots, self.adapters, self.context)


@dataclass(frozen=True)
class Pass:
    """A pass of `gaus-opt`. `registry.py` gives it its name."""

    #: One sentence for `--help`.
    summary: str
    run: Callable[[PassRun], object]
    #: Whether it changes more than attributes. MLIR then verifies the IR after it.
    rewrites: bool = False
    #: Whether it acts on the options `report`, `summary` and `explain`.
    reports: bool = False
    #: Dataclasses whose fields are further options; `PassContext.options_of` has their values.
    option_classes: Callable[[Adapters], Sequence[type]] = lambda _: ()
