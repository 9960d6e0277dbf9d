"""Seeded dataflow functions, and a replay of their schedules with bounded FIFOs.

python -m tests.dialect_adapters.software.random_tasks 2000
"""

import random
import sys
from collections import ChainMap, deque

from gaus_pass import GausError, Options, mlir
from gaus_pass.mlir import bindings, ir
from tests.dialect_adapters.software.interpreter import Interpreter, View
from tests.dialect_adapters.software.replay import ScheduleReplay
from tests.dialect_adapters.software.snippets import WORDS, function, loop

LATENCIES = {"affine.load": 1, "affine.store": 1, "arith.muli": 3}
FIFO = "memref<1xi32>"


def random_dataflow(seed):
    """Tasks of one or two nests. Each stream and buffer leads from a task to a later one."""
    rng, names = random.Random(seed), iter(range(10**6))
    count, rows = rng.randint(2, 4), rng.choice((3, 4, 6))
    nests = [[([], []) for _ in range(rng.randint(1, 2))] for _ in range(count)]
    makers = []
    for number in range(rng.randint(1, 4)):
        writer, reader = sorted(rng.sample(range(count), 2))
        is_stream, words = rng.random() < 0.85, rng.choice(("all", "row", "half"))
        depth = f"{{gaus.stream = {rng.choice((1, 2, 2, 3, 8, 40))}}}" * is_stream
        makers.append(f"%s{number} = memref.alloc() {depth} : {FIFO}")
        rng.choice(nests[writer])[1].append((number, words))
        rng.choice(nests[reader])[0].append((number, words))

    def guarded(text, words):
        column = rng.randrange(rows)
        test = {"all": None, "row": rng.choice((f"d1 == {column}", f"d0 == {column}"))}
        test["half"] = rng.choice(("d0 - d1 >= 0", "d1 - d0 >= 0"))
        if test[words] is None:
            return text
        return f"affine.if affine_set<(d0, d1) : ({test[words]})>(%i, %j) {{;{text};}}"

    def nest(task, reads, writes):
        out, value = f"%{chr(ord('A') + task)}", f"%v{next(names)}"
        lines = [f"{value} = affine.load {out}[%i * 8 + %j] : {WORDS}"]
        for number, words in reads:
            got, at = f"%v{next(names)}", f"{64 + number * 12} + %i + %j"
            text = (
                f"{got} = affine.load %s{number}[0] : {FIFO}; affine.store {got}, {out}[{at}] : "
                f"{WORDS}"
            )
            lines.append(guarded(text, words))
        for _ in range(rng.randint(0, 2)):
            lines.append(f"{(product := f'%v{next(names)}')} = {value} * %k")
            value = product
        lines += [guarded(f"affine.store {value}, %s{n}[0] : {FIFO}", words) for n, words in writes]
        inner = loop(
            ";".join(lines), f"0 to {rows}", f"gaus.pipeline = {rng.random() < 0.8:d}", "j"
        )
        return loop(inner, f"0 to {rows}")

    tasks = (";".join(nest(task, *each) for each in own) for task, own in enumerate(nests))
    body = ";".join([*makers, *(f"scf.execute_region {{;{task}; scf.yield;}}" for task in tasks)])
    memories = dict.fromkeys("ABCD", f"{WORDS} {{gaus.ports = 2}}")
    return function(body, attributes="gaus.dataflow", **memories), rng.random() < 0.5


class _Streams:
    """Makes each load and store of a stream a pop and a push."""

    def compute(self, op, operands):
        if op.name == "memref.alloc":
            return [View(str(op.location))] if "gaus.stream" not in op.attributes else [deque()]
        if op.name in ("affine.load", "affine.store"):
            stream = operands[op.name == "affine.store"]
            if isinstance(stream, deque):
                return self.access(stream, operands[0] if op.name == "affine.store" else None)
        return super().compute(op, operands)


class Sequential(_Streams, Interpreter):
    def access(self, stream, word):
        return [stream.popleft()] if word is None else stream.append(word) or []

    def run(self, op, env):
        return (
            self.block(ir.blocks(op)[0], env)
            if op.name == "scf.execute_region"
            else super().run(op, env)
        )


class _Task(_Streams, ScheduleReplay):
    """With no `words` it is a rehearsal, which only notes what each cycle asks of the streams."""

    def __init__(self, op, env, memory=None):
        super().__init__(LATENCIES)
        self.asked, self.pushed, self.is_rehearsal = [[]], [], memory is None
        self.memory = self.memory if memory is None else memory
        self.process = self._body(ir.blocks(op)[0], env.new_child())

    def access(self, stream, word):
        self.asked[-1].append((stream, word is not None))
        if word is not None:
            self.pushed.append((stream, word))
        return [] if word is not None else [0 if self.is_rehearsal else stream.popleft()]

    def advance(self):
        next(self.process, None)
        self.tick()
        self.asked.append([])


def replay(function_op, arguments):
    """The memory and the cycles, or None after a deadlock."""
    block, shared = ir.blocks(function_op)[0], Sequential()
    env, depth, ops = shared.scope(block, ChainMap(), arguments), {}, ir.operations(block)[:-1]
    for op in (op for op in ops if op.name == "memref.alloc"):
        shared.define(op, env, shared.run(op, env))
        depth[id(env[op.result][0])] = ir.integer(op, "gaus.stream")
    tasks, plans, buffers = [], [], []
    for op in (op for op in ops if op.name == "scf.execute_region"):
        rehearsal = _Task(op, env)
        for _ in rehearsal.process:
            rehearsal.tick()
            rehearsal.asked.append([])
        plans.append(deque(rehearsal.asked[:-1]))
        tasks.append(_Task(op, env, shared.memory))
        used = {value for inner in ir.walk(op) for value in inner.operands if value in env}
        buffers.append({v for v in used if str(v.type) == FIFO and not depth[id(env[v][0])]})
    cycles = 0
    while any(plans):
        ready = [
            index
            for index, plan in enumerate(plans)
            if plan
            and not any(
                plans[before] and buffers[before] & buffers[index] for before in range(index)
            )
            and all(len(s) < depth[id(s)] if pushes else len(s) for s, pushes in plan[0])
        ]
        if not ready:
            return None
        for index in ready:
            plans[index].popleft()
            tasks[index].advance()
        for task in tasks:
            for stream, word in task.pushed:
                stream.append(word)
            task.pushed.clear()
        cycles += 1
    return shared.memory, cycles


def check(seed, parse):
    """Returns whether the function deadlocks."""
    text, flatten = random_dataflow(seed)
    arguments = [*map(View, "ABCD"), 3]
    options = Options(flatten=flatten, scheduler="list")
    try:
        mlir.schedule(module := parse(text), options)
        says_deadlock = False
    except GausError as error:
        assert "deadlock" in str(error), error
        says_deadlock = True
        # The tasks have the same schedules whatever the depths are.
        module = parse(text.replace("gaus.stream = ", "gaus.stream = 1000"))
        try:
            mlir.schedule(module, options)
        except GausError as again:
            assert "no depths help" in str(again) and "no depths help" in str(error)
            return True
        module = parse(str(module).replace("gaus.stream = 1000", "gaus.stream = "))
    [function_op] = ir.children(module.operation)
    outcome = replay(function_op, arguments)
    assert (outcome is None) == says_deadlock
    if outcome:
        assert outcome[0] == Sequential().call(function_op, arguments)[1]
        assert outcome[1] == ir.integer(function_op, "gaus.cycles")
    return says_deadlock


if __name__ == "__main__":
    with bindings.entered(context := bindings.circt_context()):
        outcomes = [check(n, bindings.ir_of(context).Module.parse) for n in range(int(sys.argv[1]))]
    print(f"{len(outcomes)} functions agree with their replay; {sum(outcomes)} of them deadlock")
