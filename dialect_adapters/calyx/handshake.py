"""Makes a group let go of a primitive that the next one needs.

Calyx turns a group off in the cycle in which it is done. CIRCT's `lower-calyx-to-fsm` leaves it
on, so the done port of a register stays high one cycle longer. A group that writes that register
right afterwards takes this for its own done, and its write is lost. Compaction can bring two such
groups together, so the first one gets the guard "not done" on its go port.
"""

from itertools import pairwise

from dialect_adapters.calyx.editor import Editor
from dialect_adapters.calyx.netlist import Cell
from dialect_adapters.calyx.program import Program, Step
from dialect_adapters.calyx.timing import Timing


def release_primitives(program: Program, editor: Editor) -> None:
    """Guards each go port that the very next group may drive too."""
    held: dict[tuple[Timing, Cell], None] = {}
    for earlier, later in _neighbours(program):
        needed = {cell for timing in _groups_at(later, 0) for cell in timing.starts}
        for timing in _groups_at(earlier, -1):
            if timing.awaits_all:
                held |= {(timing, cell): None for cell in timing.holds if cell in needed}
    for timing, cell in held:
        for assignment in timing.starts[cell]:
            editor.hold_until(assignment, timing.done[0])


def _neighbours(program: Program) -> list[tuple[Step, Step]]:
    sequences = (step.children for step in program.steps if step.op.name == "calyx.seq")
    return [pair for steps in sequences for pair in pairwise(steps)]


def _groups_at(step: Step, end: int) -> list[Timing]:
    """The groups that may run first (`end` 0) or last (−1) in `step`."""
    found, pending = [], [step]
    for step in pending:
        name = step.op.name
        if step.timing:
            found.append(step.timing)
        elif name == "calyx.seq" and step.children:
            pending.append(step.children[end])
        elif not (name == "calyx.while" or (name == "calyx.if" and end == 0)):
            # Testing a condition takes a cycle, which is gap enough.
            pending += step.children
    return found
