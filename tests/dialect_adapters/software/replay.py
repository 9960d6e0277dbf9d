"""Runs a scheduled function, or its pipelines, cycle by cycle."""

from collections import ChainMap, defaultdict
from functools import partial

from gaus_pass.mlir import ir
from tests.dialect_adapters.software.interpreter import BRANCHES, LOOPS, Interpreter


def _flatten(block, guards=()):
    for op in ir.operations(block)[:-1]:
        for side, region in enumerate(op.regions if op.name in BRANCHES else ()):
            for inner in region:
                yield from _flatten(inner, (*guards, (op, side)))
        yield op, guards


def _advance(processes):
    """Runs one cycle of each, the oldest first, and drops those that had none left."""
    processes[:] = [process for process in processes if next(process, "done") != "done"]


def _passed_on(block):
    return list(ir.operations(block)[-1].operands)


class ScheduleReplay(Interpreter):
    """Follows `gaus.start` and `gaus.ii`. A process is a generator that yields once a cycle."""

    def call(self, function, arguments):
        block = ir.blocks(function)[0]
        env = self.scope(block, ChainMap(), arguments)
        for _ in self._body(block, env):
            self.tick()
        return self.read(_passed_on(block), env), self.memory

    def _body(self, block, env):
        starting = defaultdict(list)
        for op, guards in _flatten(block):
            starting[ir.integer(op, "gaus.start")].append((op, guards))
        running, cycle, busy_until = [], 0, 0
        while True:
            _advance(running)
            awaited = []
            for op, guards in starting.pop(cycle, ()):
                if op.name not in ("arith.constant", "arith.index_cast"):
                    busy_until = max(busy_until, self.now + max(self.latency(op), 1))
                for process in self._start(op, guards, env):
                    (running if "gaus.cycles" in op.attributes else awaited).append(process)
            if not (starting or running or awaited or self.now < busy_until or cycle == 0):
                return
            yield
            cycle += 1
            while _advance(awaited) or awaited:
                _advance(running)
                yield

    def _start(self, op, guards, env):
        """Returns the processes that go on after this cycle."""
        if op.name in BRANCHES:
            if len(op.results):
                self.define(
                    op, env, self.read(_passed_on(op.regions[self.side(op, env)].blocks[0]), env)
                )
            return []
        harmless = op.name.startswith("arith.") and not op.name.endswith(("divsi", "remsi"))
        harmless |= op.name in ("affine.apply", "affine.min", "memref.cast", "memref.subview")
        if not harmless and any(self.side(branch, env) != side for branch, side in guards):
            self.define(op, env, [0] * len(op.results))
            return []
        operands = self.read(op.operands, env)
        if not len(op.regions):
            self.define(op, env, self.compute(op, operands))
            return []
        processes = [self._compound(op, env, operands)]
        _advance(processes)
        return processes

    def _compound(self, op, env, operands):
        if op.name not in LOOPS:
            before, after = ir.blocks(op)
            while (checked := (yield from self._once(before, env, operands)))[0]:
                operands = yield from self._once(after, env, checked[1:])
            results = checked[1:]
        elif "gaus.ii" in op.attributes or "gaus.flattened" in op.attributes:
            results = yield from self._pipelined(op, env, operands)
        else:
            indices, results = self.iterations(op, operands)
            for index in indices:
                results = yield from self._once(ir.blocks(op)[0], env, [index, *results])
        self.define(op, env, results)

    def _once(self, block, outer, arguments):
        env = self.scope(block, outer, arguments)
        yield from self._body(block, env)
        return self.read(_passed_on(block), env)

    def _pipelined(self, loop, outer, operands):
        innermost = next(op for op in ir.walk(loop) if "gaus.ii" in op.attributes)
        block, ii = ir.blocks(innermost)[0], ir.integer(innermost, "gaus.ii")
        carried = [(number, 0) for number in self.iterations(loop, operands)[1]]
        running, waiting, cycle = [], list(self._rows(loop, outer, innermost)), 0
        while True:
            if waiting and cycle % ii == 0:
                around, index = waiting.pop(0)
                env = around.new_child(
                    dict(zip(block.arguments, [(index, 0), *carried], strict=True))
                )
                carried = [partial(env.get, value) for value in _passed_on(block)]
                running.append(self._body(block, env))
            _advance(running)
            if not (waiting or running):
                return self.read(range(len(carried)), dict(enumerate(carried)))
            yield
            cycle += 1

    def _rows(self, loop, env, innermost):
        """Each iteration of a nest: the environment around the innermost body, and its index."""
        block = ir.blocks(loop)[0]
        for index in self.iterations(loop, self.read(loop.operands, env))[0]:
            if loop == innermost:
                yield env, index
                continue
            inside = self.scope(block, env, [index, *[0] * len(loop.results)])
            [inner] = ir.operations(block)[:-1]
            yield from self._rows(inner, inside, innermost)


class PipelineReplay(Interpreter):
    """Runs each `loopschedule.pipeline` as hardware, with one register for each stage result and
    for each `iter_args` entry. The code around the pipelines runs op by op.
    """

    def __init__(self, latencies, ports):
        super().__init__()
        self._timing = latencies, ports

    def latency(self, op):
        return super().latency(op) if "gaus.start" in op.attributes else 0

    def run(self, op, env):
        if op.name != "loopschedule.pipeline":
            return super().run(op, env)
        self.tick()
        self.latencies, self.ports = self._timing
        results = self._pipeline(op, env)
        self.latencies, self.ports = {}, None
        return results

    def _pipeline(self, pipeline, outer):
        condition, body = ir.blocks(pipeline)
        *stages, terminator = ir.operations(body)
        registers = self.scope(body, outer, self.read(pipeline.operands, outer))
        feeds = list(zip(body.arguments, terminator.operands, strict=False))
        starts = [ir.integer(stage, "start") for stage in stages]
        launched, going, cycle = set(), True, 0
        while going or cycle <= max(launched, default=0) + starts[-1]:
            if going and cycle % ir.integer(pipeline, "II") == 0:
                [going] = self.block(condition, outer, [registers[a][0] for a in body.arguments])
                launched |= {cycle} if going else set()
            for stage, start in zip(stages[::-1], starts[::-1], strict=True):
                if cycle - start in launched:
                    written = self._stage(stage, registers)
                    registers.update(written)
                    registers.update({to: written[by] for to, by in feeds if by in written})
            self.tick()
            cycle += 1
        self.drain()
        assert ir.integer(pipeline, "tripCount") in (None, len(launched))
        results = list(terminator.operands)[len(feeds) :]
        return self.read(results, registers) if launched else [-1] * len(results)

    def _stage(self, stage, registers):
        env = registers.new_child()
        *ops, register = ir.operations(ir.blocks(stage)[0])
        for op in ops:
            self._issue(op, env)
        return dict(zip(stage.results, (env[value] for value in register.operands), strict=True))

    def _issue(self, op, env):
        if op.name != "scf.if":
            self.define(op, env, self.run(op, env))
            return
        for block in op.regions[self.side(op, env)]:
            for inner in ir.operations(block)[:-1]:
                self._issue(inner, env)
            env.update(zip(op.results, (env[value] for value in _passed_on(block)), strict=True))
