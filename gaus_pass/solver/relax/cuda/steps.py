"""A primal-dual step in two kernels, since the primal half needs the whole gradient."""

import triton
import triton.language as tl

from gaus_pass.solver.relax.cuda.layout import BLOCK, ONE, Round, Scratch, Sizes
from gaus_pass.solver.relax.system import State, System


@triton.jit
def dual_step(system: System, sizes: Sizes, state: State, this: Round, scratch: Scratch) -> None:
    """Moves a block of multipliers, and adds them and a block of events to the gradient."""
    member = tl.program_id(1).to(tl.int64)
    item = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    position = state.position + member * sizes.variables
    gradient = scratch.gradient + member * sizes.variables

    is_edge = item < sizes.edges
    source = tl.load(system.source + item, is_edge, 0)
    target = tl.load(system.target + item, is_edge, 0)
    multiplier = state.multiplier + member * sizes.edges + item
    old = tl.load(multiplier, is_edge, 0)
    violation = tl.load(position + source) + tl.load(system.lag + item, is_edge, 0)
    violation -= tl.load(position + target)
    change = tl.maximum(0.5 / _step(this, scratch, member) * violation, -old)

    is_event = item < sizes.events
    variable = tl.load(system.event_variable + item, is_event, 0)
    time = tl.load(position + variable) + tl.load(system.event_offset + item, is_event, 0)
    line = member * sizes.rows + tl.load(system.event_profile + item, is_event, 0)
    density = (1 / tl.load(this.spacing + member)).to(tl.float32)
    price = _look_up(system, scratch.smoothed + line * sizes.samples, time, density, is_event)
    pull = tl.load(system.event_weight + item, is_event, 0) * price

    tl.store(multiplier, old + system.over_relaxation * change, is_edge)
    _add(gradient, source, old + change + change)
    _add(gradient, target, -(old + change + change))
    _add(gradient, variable, -pull)


@triton.jit
def primal_step(system: System, sizes: Sizes, state: State, this: Round, scratch: Scratch) -> None:
    member = tl.program_id(1).to(tl.int64)
    variable = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    at, live = member * sizes.variables + variable, variable < sizes.variables
    gradient = tl.load(scratch.gradient + at, live, 0).to(tl.float32) * (1 / ONE)
    gradient += tl.load(system.slope + variable, live, 0)
    old, mean = tl.load(state.position + at, live, 0), tl.load(state.mean + at, live, 0)
    step = _step(this, scratch, member) * tl.load(system.inverse_degree + variable, live, 0)
    new = tl.minimum(
        tl.maximum(old - step * gradient, 0), tl.load(system.width + variable, live, 0)
    )
    tl.store(state.mean + at, mean + system.averaging * (new - mean), live)
    tl.store(state.position + at, old + system.over_relaxation * (new - old), live)
    tl.debug_barrier()  # the thread that clears an entry need not be the one that read it
    tl.store(scratch.gradient + at, 0, live)


@triton.jit
def _step(this: Round, scratch: Scratch, member: tl.tensor) -> tl.tensor:
    return (tl.load(this.step + member) / tl.load(scratch.scale + member)).to(tl.float32)


@triton.jit
def _look_up(
    system: System, smoothed: tl.tensor, time: tl.tensor, density: tl.tensor, live: tl.tensor
) -> tl.tensor:
    """G at `time`, between two samples."""
    if system.wraps:
        time -= tl.floor(time / system.cells) * system.cells
    place = tl.minimum(tl.maximum(time, 0), system.cells) * density
    sample = place.to(tl.int32)
    left, right = tl.load(smoothed + sample, live, 0), tl.load(smoothed + sample + 1, live, 0)
    return left + (place - sample) * (right - left)


@triton.jit
def _add(gradient: tl.tensor, variable: tl.tensor, term: tl.tensor) -> None:
    """Variable 0 cannot move, and is what the lanes past the end have loaded."""
    fixed = (term * ONE).to(tl.int64)
    tl.atomic_add(gradient + variable, fixed, (variable > 0) & (fixed != 0), "relaxed")
