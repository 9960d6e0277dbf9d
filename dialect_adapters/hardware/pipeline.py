"""Schedules `pipeline.unscheduled`, and moves ops into the stages of a `pipeline.scheduled`."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from dialect_adapters.hardware.bits import BitRun, Piece, Pieces
from dialect_adapters.hardware.buildable import check_buildable
from dialect_adapters.hardware.datapath import (
    LATENCY,
    body_of,
    cores_of,
    dataflow_order,
    datapath_region,
    has_own_registers,
    with_nested,
)
from gaus_pass.mlir import PassContext, Region, RegionNode, TreeAdapter, ir
from gaus_pass.mlir.adapter.region import OPERATION_OUTPUTS
from gaus_pass.mlir.adapter.rewriting import create, segments
from gaus_pass.mlir.bindings import Attribute, Block, Operation, Type, Value, ir_of
from gaus_pass.mlir.library import is_constant


class PipelineOperands(NamedTuple):
    """The operands of a pipeline, in their order."""

    inputs: Sequence[Value]
    stall: Value | None
    clock: Value
    reset: Value | None
    go: Value


class PipelineAdapter(TreeAdapter):
    """Schedules a `pipeline.unscheduled`, and replaces it with a `pipeline.scheduled`."""

    operation_names = ("pipeline.unscheduled",)

    def region_tree(self, op: Operation, context: PassContext) -> list[RegionNode]:
        """The body. Its last argument is the enable, of which each stage has its own for free."""
        body = body_of(op)
        inputs = list(body.arguments)[:-1]
        return [RegionNode.of(datapath_region(op, context.library, inputs, ir.operations(body)))]

    def reads_attribute(self, op: Operation, name: str) -> bool:
        """Only the attributes of scheduled ops count, and the pass reads those itself."""
        return False

    def apply(self, op: Operation, regions: Sequence[Region], context: PassContext) -> None:
        """Replaces `op`, and keeps its attributes."""
        (region,) = regions
        ports = _ports(op)
        check_buildable(region, ports.stall)
        *arguments, enable = body_of(op).arguments
        pipeline = build_pipeline(region, ports, ir.attributes(op), context, op, arguments, enable)
        for old, new in zip(op.results, pipeline.results, strict=True):
            old.replace_all_uses_with(new)
        op.erase()


def _ports(op: Operation) -> PipelineOperands:
    operands = iter(op.operands)
    inputs, *controls = (
        [next(operands) for _ in range(size)] for size in op.attributes["operandSegmentSizes"]
    )
    return PipelineOperands(inputs, *(group[0] if group else None for group in controls))


def build_pipeline(
    region: Region,
    ports: PipelineOperands,
    attributes: Mapping[str, Attribute],
    context: PassContext,
    before: Operation,
    arguments: Sequence[Value],
    enable: Value | None = None,
) -> Operation:
    """Builds the pipeline of `region`, out of its ops but for the terminator.

    Those ops know the inputs as `arguments`, and the enable of their stage as `enable`.
    """
    ops, start = region.operations, region.schedule.start.tolist()
    latency = region.problem.latency.tolist()
    terminator: Operation = ops[-1]
    pieces = Pieces(region, arguments, context.library)
    cores = context.shared(cores_of, lambda: cores_of(context.library))
    pipeline = _create_pipeline(region, ports, attributes, before)
    stages = _Stages(pipeline, ports, start[-1] + 1, enable, pieces)
    stages.define(arguments, list(stages.blocks[0].arguments)[:-1], 0)
    top = next(op for op in ir.ancestors(before) if op.parent.name == "builtin.module")
    # Before any op has moved, as a core's widths are read from its operands.
    modules = {
        index: cores.module_for(op, latency[index], top)
        for index, op in enumerate(ops)
        if cores and op is not None and latency[index] > 1
    }
    for index in dataflow_order(region):
        if (op := ops[index]) is None:
            continue
        ir.remove(op, *OPERATION_OUTPUTS)
        if is_constant(op):
            # CIRCT registers no value from outside a pipeline.
            op.move_before(pipeline)
        elif op != terminator:
            stages.place(op, start[index], latency[index], modules.get(index))
    stages.finish(terminator)
    for op in stages.replaced:
        # Only the old terminator is left to use it.
        op.results[0].replace_all_uses_with(pipeline.results[-1])
        op.erase()
    return pipeline


def _create_pipeline(
    region: Region, ports: PipelineOperands, attributes: Mapping[str, Attribute], before: Operation
) -> Operation:
    terminator: Operation = region.operations[-1]
    inputs, *controls = ports
    operands = [*inputs, *(signal for signal in controls if signal is not None)]
    types = [*(value.type for value in terminator.operands), ports.go.type]
    named = {**attributes, **segments(len(inputs), *(int(each is not None) for each in controls))}
    point, location = ir_of(before).InsertionPoint(before), region.owner.location
    return create("pipeline.scheduled", point, location, operands, types, named, regions=1)


class _Stages:
    def __init__(
        self,
        pipeline: Operation,
        ports: PipelineOperands,
        count: int,
        enable: Value | None,
        pieces: Pieces,
    ) -> None:
        self._mlir = ir_of(pipeline)
        self._integer = self._mlir.IntegerType.get_signless
        self._outside = self._mlir.InsertionPoint(pipeline)
        self._pipeline, self._ports, self._enable = pipeline, ports, enable
        self._has_stallability = "stallability" in pipeline.attributes
        #: The ops whose work a core does. They are erased once nothing refers to them.
        self.replaced: list[Operation] = []
        self._pieces = pieces
        #: For each value: what it is now, its stage, and the stage in which it can first be read.
        self._homes: dict[Value, tuple[Value, int, int]] = {}
        self._packed: dict[Piece, tuple[Value, int]] = {}
        self._joined: dict[tuple[Value, int], Value] = {}
        self._sources: dict[tuple[Value, int], Value] = {}
        types = [value.type for value in (*ports.inputs, ports.go)]
        self.blocks: list[Block] = [pipeline.regions[0].blocks.append(*types)]
        while len(self.blocks) < count:
            self.blocks.append(self.blocks[-1].create_after(ports.go.type))
        self._ends = [self._mlir.InsertionPoint(block) for block in self.blocks]

    def define(
        self, old: Sequence[Value], new: Sequence[Value], stage: int, cycles: int = 0
    ) -> None:
        """Records that the values `old` are now `new`, which `stage` defines."""
        for before, after in zip(old, new, strict=True):
            self._homes[before] = after, stage, stage + cycles

    def place(self, op: Operation, stage: int, latency: int, core: str | None) -> None:
        """Moves `op`, whose operands are placed, or else its `core`, to the end of `stage`."""
        for user in with_nested(op):
            operands = user.operands
            for position, operand in enumerate(operands):
                operands[position] = self._seen_from(stage, operand, op)
        if op.name == "hw.wire" and not ir.string(op, "name"):
            # pipeline-explicit-regs aborts on a wire that has no name to give its register.
            op.attributes["name"] = self._mlir.StringAttr.get("net")
        # The last register of an op that we build is the stage's own, which `gaus.cost` counts.
        own = has_own_registers(op)
        cycles = latency if own else latency - 1
        if not own and self._has_stallability:  # Only the stages' own registers stall as stated.
            cycles = 0
        if cycles > 0 and core:
            holder = self._wrap(self._instance(op, core, stage), stage, cycles, registers=0)
            self.replaced.append(op)
        elif cycles > 0 and op.name != LATENCY and len(op.results):
            holder = self._wrap(op, stage, cycles, registers=0 if own else cycles)
        else:
            self.blocks[stage].append(holder := op)
        self.define(op.results, holder.results, stage, max(cycles, 0))

    def finish(self, terminator: Operation) -> None:
        """Ends each stage, and returns the operands of `terminator` from the last."""
        last = len(self.blocks) - 1
        results = [self._seen_from(last, value, terminator) for value in terminator.operands]
        create("pipeline.return", self._ends[last], terminator.location, results)
        named = {"clockGatesPerRegister": "[]", **segments(0, 0, 0)}
        for end, successor in zip(self._ends, self.blocks[1:], strict=False):
            create(
                "pipeline.stage",
                end,
                self._pipeline.location,
                (),
                (),
                named,
                successors=[successor],
            )

    def _seen_from(self, stage: int, value: Value, user: Operation) -> Value:
        if self._enable is not None and value == self._enable:
            return self.blocks[stage].arguments[-1]
        current, home, _ = self._homes.get(value, (value, stage, stage))
        if home == stage or (runs := self._pieces.runs(value, stage)) is None:
            return self._carried(current, home, stage, user)
        if (value, stage) not in self._joined:
            parts = [self._run(each, stage, user) for each in runs]
            self._joined[value, stage] = self._concat(parts, stage, user)
        return self._joined[value, stage]

    def _run(self, run: BitRun, stage: int, user: Operation) -> Value:
        if (piece := run.piece) is None:
            return self._constant(run.low, run.width, user)
        if piece not in self._packed and str(piece.value.type) == f"i{len(piece.positions)}":
            self._packed[piece] = self._homes[piece.value][:2]
        if piece not in self._packed:
            current, home, ready = self._homes[piece.value]
            whole, parts = self._carried(current, home, ready, user), []
            for _, group in groupby(enumerate(piece.positions), lambda pair: pair[1] - pair[0]):
                positions = [position for _, position in group]
                parts.append(self._extract(whole, positions[0], len(positions), ready, user))
            self._packed[piece] = self._concat(parts, ready, user), ready
        packed = self._carried(*self._packed[piece], stage, user)
        return self._extract(packed, run.low, run.width, stage, user)

    def _extract(self, value: Value, low: int, width: int, stage: int, user: Operation) -> Value:
        if (kind := self._integer(width)) == value.type:
            return value
        return self._add("comb.extract", stage, user, [value], kind, lowBit=f"{low} : i32")

    def _concat(self, parts: Sequence[Value], stage: int, user: Operation) -> Value:
        """The first part is the lowest."""
        if len(parts) == 1:
            return parts[0]
        kind = self._integer(sum(int(str(each.type)[1:]) for each in parts))
        return self._add("comb.concat", stage, user, parts[::-1], kind)

    def _carried(self, value: Value, home: int, stage: int, user: Operation) -> Value:
        if home == stage:
            return value
        if (key := (value, stage)) not in self._sources:
            self._sources[key] = self._add("pipeline.src", stage, user, [value], value.type)
        return self._sources[key]

    def _add(
        self, name: str, stage: int, user: Operation, inputs: Any, kind: Type, **named: str
    ) -> Value:
        return create(name, self._ends[stage], user.location, inputs, [kind], named).result

    def _constant(self, number: int, width: int, user: Operation) -> Value:
        kind, value = self._integer(width), {"value": f"{number} : i{width}"}
        return create("hw.constant", self._outside, user.location, (), [kind], value).result

    def _wrap(self, op: Operation, stage: int, cycles: int, registers: int) -> Operation:
        """Puts `op` in a `pipeline.latency`, with `registers` behind each of its results."""
        types, named = op.results.types, {"latency": f"{cycles} : i32"}
        wrapper = create(LATENCY, self._ends[stage], op.location, (), types, named, regions=1)
        body = wrapper.regions[0].blocks.append()
        body.append(op)
        end, values = self._mlir.InsertionPoint(body), list(op.results)
        for _ in range(registers):
            values = [self._register(value, op, end) for value in values]
        create("pipeline.latency.return", end, op.location, values)
        return wrapper

    def _instance(self, op: Operation, core: str, stage: int) -> Operation:
        named = {
            "instanceName": f'"{op.name.rpartition(".")[2]}"',
            "moduleName": core,
            "argNames": '["clk", "ce", "in0", "in1"]',
            "resultNames": '["out"]',
            "parameters": "[]",
        }
        inputs, types = [self._ports.clock, self._running, *op.operands], op.results.types
        return create("hw.instance", self._ends[stage], op.location, inputs, types, named)

    def _register(self, value: Value, op: Operation, point: Any) -> Value:
        enables = [] if self._ports.stall is None else [self._running]
        kind = "seq.compreg.ce" if enables else "seq.compreg"
        operands = [value, self._ports.clock, *enables]
        named = segments(*[1] * len(operands), 0, 0, 0)  # no reset, reset value or initial value
        named["name"] = self._mlir.StringAttr.get(f"{op.name.rpartition('.')[2]}_inner")
        return create(kind, point, op.location, operands, [value.type], named).result

    @cached_property
    def _running(self) -> Value:
        """The inverse of the stall signal."""
        one, stall = self._constant(1, 1, self._pipeline), self._ports.stall
        if stall is None:
            return one
        location = self._pipeline.location
        return create("comb.xor", self._outside, location, [stall, one], [one.type]).result
