"""Builds a function as a module, which takes one call at a time or is pipelined."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache

from dialect_adapters.software.analysis.aliases import without_casts
from dialect_adapters.software.analysis.banks import Layout
from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.directives.memories import PORT_NAME, RESULT, count_of
from dialect_adapters.software.ir.program import Function, Value
from dialect_adapters.software.ir.records import INTERVAL
from dialect_adapters.software.problem.regions import BodyRegion
from dialect_adapters.software.problem.tasks import DataflowRegion
from gaus_hls.codegen.binding import Scope
from gaus_hls.codegen.control import Task, Timed
from gaus_hls.codegen.frames import Call, Frame
from gaus_hls.codegen.hardware import Hardware
from gaus_hls.codegen.memories import BankedMemory, Store
from gaus_hls.codegen.placement import Placement
from gaus_hls.codegen.regions import build_function, build_step, build_steps
from gaus_hls.codegen.storage import Stores
from gaus_hls.codegen.tasks import Tasks, tally
from gaus_hls.interfaces.ap import ApInterface
from gaus_hls.interfaces.axi.arguments import Register
from gaus_hls.interfaces.axi.interface import AxiInterface
from gaus_hls.interfaces.protocol import Handshake, Interface
from gaus_hls.rtl.netlist import ONE, Signal, all_of, compare, mux, register, select, wire
from gaus_pass.mlir import IRError, PassContext
from gaus_pass.mlir.export.verilog import NEWER_KEYWORDS

#: Each call is built anew, so a deep tree of calls can be far larger than its text.
MAX_STEPS = 1_000_000


class FunctionHardware(Hardware):
    """`arguments` has, for each, its memory or its stream, or else its port."""

    make_interface: Callable[[str, Sequence[str]], Interface] = ApInterface

    def __init__(
        self,
        regions: Sequence[BodyRegion],
        context: PassContext,
        unbuffered: Collection[int] = (),
        may_overlap: bool = True,
    ) -> None:
        """Under AXI, the arguments at the positions `unbuffered` stay outside."""
        own = [each for each in regions if each.body.parent is None]
        analyses, function = own[0].analyses, own[0].analyses.function
        _check(analyses)
        returned = _returned_buffers(analyses)
        self.names = names = [*_argument_names(function), *(f"result{each}" for each in returned)]
        self.placement, self.registers = None, list[Register]()
        if context.options.interface == "axi":
            self.placement = Placement(own, names, list(returned.values()), unbuffered)
            interface: Interface = (axi := AxiInterface(function.symbol, self.placement.arguments))
            self.registers, may_overlap = axi.registers, False
        else:
            interface = type(self).make_interface(function.symbol, names)
        super().__init__(interface.module, context, interface.may_stall)
        self.is_called = function in analyses.program.called
        self.cycles = own[0].cycles if len(own) == 1 else None
        #: For a pipelined function, the cycles between calls.
        self.ii = own[0].schedule.ii
        #: For each memory that is written after `ap_ready`, by position: the cycles from that to
        #: its last write. None if it is due with `ap_done`.
        self.late_writes: dict[int, int | None] = {}
        pace = own[0].pace if isinstance(own[0], DataflowRegion) and may_overlap else None
        self.overlap = pace.overlap if pace else None
        call = Call(analyses, self, stores := Stores(self, interface))
        stores.doubled = pace.doubled if pace else ()
        self.arguments: list[Store | Signal] = []
        for position, value in enumerate(function.body.arguments):
            if (memory := analyses.memories.origins.get(value)) is not None:
                self.arguments.append(store := stores.create(function, memory, analyses, position))
                call.passed[memory], call.values[value] = [store], Timed(stores.reference(store))
                stores.owned.add(value)
            else:
                width, bits = stores.widths(function, value.type)
                self.arguments.append(port := interface.scalar(position, bits))
                call.values[value] = Timed(port.resized(width, is_signed=True))
        for memory in returned.values():
            self.arguments.append(
                store := stores.create(function, memory, analyses, len(self.arguments))
            )
            call.passed[memory] = [store]
        self.function, self.stores = function, stores
        for site in self.placement.sweeps() if self.placement else ():
            swept = self.arguments[site.position]
            assert site.sweep and isinstance(swept, Store)
            stores.sweeps[site.step, swept] = site.sweep
        for name, each in zip(names, self.arguments, strict=True):
            if isinstance(each, BankedMemory) and each.layout.partitions and not self.placement:
                self.module.comment.append(f"{name} has banks: {_banks(each.layout)}.")
        task = self.task(None, None if analyses.is_dataflow else analyses.effect)
        build = self._pipelined if self.ii else self._one_at_a_time
        build = self._overlapping if self.overlap else build
        handshake, scope = build(call, own, task, interface.start)
        types = function.operation.attributes["function_type"].value.results
        results = [
            signal[: stores.widths(function, str(types[position]))[1]]
            for position, signal in enumerate(handshake.results)
            if position not in returned
        ]
        interface.finish(handshake._replace(results=results))
        self.finish(scope)
        #: The name that each port would have if no argument had one.
        self.ports_by_position = interface.close()
        counts = Counter([self.module.clock, *(name for name, _, _ in self.module.ports)])
        for name in (each for each in counts if counts[each] > 1):
            raise IRError(function, f"two ports would be called '{name}'; rename an argument")
        if isinstance(own[0], DataflowRegion) and not (may_overlap or self.placement):
            message = f"its budget has no room to overlap calls, so '{INTERVAL}' is not reached"
            context.warn(function, message)
        if self.ii != own[0].schedule.ii and not self.placement:
            context.warn(
                function,
                f"the hardware takes a call every {self.ii} cycles, and not every "
                f"{own[0].schedule.ii}: it is ready only once it has read its memories",
            )

    def _one_at_a_time(
        self, call: Call, regions: Sequence[BodyRegion], task: Task, start: Signal
    ) -> tuple[Handshake, Scope]:
        is_busy = wire()
        go = register(start & ~is_busy, task.enable, 0, "go")
        done, results, scope = build_function(call, regions, task, go, None)
        is_busy.assign(task.flag(start & ~is_busy, done, "busy"))
        return Handshake(done, ~(is_busy | start), done, [each.signal for each in results]), scope

    def _overlapping(
        self, call: Call, regions: Sequence[BodyRegion], task: Task, start: Signal
    ) -> tuple[Handshake, Scope]:
        """It keeps the scalars of each call, and is ready once it has read its memories."""
        [region], overlap, accepts = regions, self.overlap, wire()
        assert overlap and isinstance(region, DataflowRegion)
        tasks = Tasks(call, region, task, register(accepts, ONE, 0, "go"), overlap)
        width = overlap.calls.bit_length()
        taken, done = (tally(each, width, ONE, "calls") for each in (accepts, tasks.done))
        slots = [compare("eq", taken[:-1], n) & accepts for n in range(overlap.calls)]
        rings = {
            value: [register(timed.signal, each, name="argument") for each in slots]
            for value, timed in call.values.items()
            if not value.is_memory
        }

        def arguments(turn: Signal) -> dict[Value, Timed]:
            chosen = [compare("eq", turn[: width - 1], n) for n in range(overlap.calls)]
            return {v: Timed(select(zip(chosen, ring, strict=True))) for v, ring in rings.items()}

        results = [each.signal for each in tasks.build(build_step, None, arguments)]
        is_ready, may_accept = accepts, start & compare("ne", taken - done, overlap.calls)
        if releases := tasks.releases():
            is_ready = wire()
            is_ready.assign(
                all_of(e | task.flag(e & ~is_ready, is_ready, "released") for e in releases)
            )
            may_accept &= ~task.flag(accepts, is_ready, "reading")
        accepts.assign(may_accept)
        for position, store in enumerate(self.arguments):
            if isinstance(store, BankedMemory) and all(each.data for each in store.transfers):
                self.late_writes[position] = None
        is_idle = compare("eq", taken, done) & ~start
        return Handshake(tasks.done, is_idle, is_ready, results), tasks.scope

    def _pipelined(
        self, call: Call, regions: Sequence[BodyRegion], task: Task, start: Signal
    ) -> tuple[Handshake, Scope]:
        """Calls in flight share units by their cycle modulo II, so they start in step."""
        (region,), ii, enable = regions, self.ii or 1, task.enable
        length, accepts = region.iteration_cycles(), wire()
        timeline = self.timeline(region.owner, task, length, ii, has_waits=False)
        for value, timed in call.values.items():
            taken = register(timed.signal, accepts & enable, name="argument")
            call.values[value] = Timed(taken, timeline, ii - 1, early=ii - 1)  # until the next call
        build_steps(frame := Frame(call, region, timeline))
        results = [frame.read(each, length) for each in region.body.yields]
        # Once the function is ready, its caller may refill the memories that it reads.
        memories = (each.transfers for each in self.arguments if isinstance(each, BankedMemory))
        times = [t.issue.time for each in memories if not all(t.data for t in each) for t in each]
        is_ready = timeline.at(max(times)) if times else accepts
        self.ii = -(-(max(times, default=-1) + 2) // ii) * ii
        self._note_late_writes(max(times, default=-1), self.ii, call.analyses)
        span = max(length + 1, ii - 1)
        left, phase = wire(span.bit_length()), wire(max(ii - 1, 1).bit_length())
        is_busy, is_due = left.any(), compare("eq", phase, ii - 1)
        may_accept = start & (~is_busy | is_due)
        accepts.assign(
            may_accept & ~task.flag(accepts, is_ready, "reading") if times else may_accept
        )
        counted = mux(accepts, span, left - is_busy.resized(left.width))
        left.assign(register(counted, enable, 0, "left"))
        phase.assign(register(mux(accepts | is_due, 0, phase + 1), enable, 0, "phase"))
        timeline.start.assign(register(accepts, enable, 0, "go"))
        done = timeline.at(length) & enable
        return Handshake(done, ~(is_busy | start), is_ready & enable, results), timeline.scope

    def _note_late_writes(self, ready: int, interval: int, analyses: Analyses) -> None:
        may_stall = any(each.stream for each in analyses.effect.memories)
        for position, store in enumerate(self.arguments):
            times = (
                [e.issue.time for e in store.transfers] if isinstance(store, BankedMemory) else []
            )
            if times and max(times) > ready:
                is_apart = max(times) - min(times) < interval and not may_stall
                self.late_writes[position] = max(times) - ready if is_apart else None


def _banks(layout: Layout) -> str:
    return ", ".join(
        f"{layout.sizes(dim)[0]} {'cyclic' if is_cyclic else 'block'} in dimension {dim}"
        for dim, (is_cyclic, _) in sorted(layout.partitions.items())
    )


def _argument_names(function: Function) -> list[str]:
    names = []
    for position, stated in enumerate(function.argument_attributes):
        name = f"arg{position}"
        if RESULT in stated:
            name = f"result{count_of(function, RESULT, stated[RESULT])}"
        if PORT_NAME in stated:
            if not re.fullmatch(r'"[A-Za-z_]\w*"', text := str(stated[PORT_NAME]), re.ASCII):
                raise IRError(function, f"'{PORT_NAME}' must be a name in ASCII, not {text}")
            name = text[1:-1]
        is_keyword = name in NEWER_KEYWORDS and not function.body.arguments[position].is_memory
        names.append(name + "_" * is_keyword)
    return names


def _check(analyses: Analyses) -> None:
    @cache
    def size(each: Analyses) -> int:
        return len(each.steps) + sum(map(size, each.callees.values()))

    if (total := size(analyses)) > MAX_STEPS:
        message = f"with each of its calls built anew, this has {total:,} ops"
        raise IRError(analyses.function, f"{message}, but at most {MAX_STEPS:,} are built")


def _returned_buffers(analyses: Analyses) -> dict[int, Memory]:
    """By the position of the result. Each is built outside, as an argument is."""
    found: dict[int, Memory] = {}
    for body in (each for each in analyses.function.blocks if each.end.name == "func.return"):
        for position, value in ((n, v) for n, v in enumerate(body.yields) if v.is_memory):
            memory = analyses.memories.origins.get(without_casts(value))
            is_own = memory and memory.allocation and not memory.stream
            if not (memory and is_own) or memory in found.values() or position in found:
                raise IRError(
                    body.end,
                    "a module can return a memory only if it allocates that for this one result; "
                    "gaus-prepare adds the copy if the size is static",
                )
            found[position] = memory
    return found
