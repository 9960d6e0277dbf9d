"""Runs Calyx cycle by cycle, by the language's own rules, and objects to races.

It covers what CIRCT cannot lower: par, repeat, invoke and memories. It shares no code with the
adapter. Dividers take a time that depends on the data, and the arms of a par stall at random.
"""

import operator
import random
from collections import defaultdict
from functools import cache, reduce

from gaus_pass.mlir import ir

MAX_CYCLES = 20_000
BINARY = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "lt": operator.lt,
    "le": operator.le,
}


class RaceError(AssertionError):
    pass


def inside(op):
    return [inner for block in ir.blocks(op) for inner in ir.operations(block)]


def run(module, inputs, stall_seed=None):
    """Returns (outputs with all that was ever stored, cycles)."""
    components = {ir.string(op, "sym_name"): op for op in inside(module.operation)}
    stalls = None if stall_seed is None else random.Random(stall_seed)
    machine = Machine(components, ir.string(module.operation, "calyx.entrypoint"), stalls)
    fill = random.Random(0)
    for name in sorted(machine.cells):
        if machine.cells[name].name == "calyx.seq_mem":
            machine.state[name]["words"].update({i: fill.randrange(50) for i in range(8)})
    for cycle, _ in enumerate(machine.call(inputs)):
        assert cycle < MAX_CYCLES, "the component never finishes"
    return machine.snapshot(), machine.cycles


class Machine:
    def __init__(self, components, name, stalls):
        self.components, self.stalls, self.cycles = components, stalls, 0
        ops = inside(components[name])
        self.ports = list(ir.blocks(components[name])[0].arguments)
        self.wires, self.control = (op for op in ops if ir.blocks(op))
        self.groups = {ir.string(op, "sym_name"): op for op in inside(self.wires)}
        self.cells = {ir.string(op, "sym_name"): op for op in ops if ir.string(op, "sym_name")}
        self.name_of = {port: name for name, op in self.cells.items() for port in op.results}
        self.state = defaultdict(lambda: {"out": 0, "done": 0, "busy": 0, "words": {}, "log": []})
        self.callees, self.held = {}, {}
        self.assignments = cache(
            lambda holder: [list(op.operands) for op in inside(holder) if op.name == "calyx.assign"]
        )

    def snapshot(self):
        self.activate([])
        outputs = [self.value(port) for port in self.ports if port in self.drivers]
        stored = {
            name: (self.state[name]["log"], self.state[name]["words"])
            for name, op in self.cells.items()
            if op.name in ("calyx.register", "calyx.seq_mem")
        }
        return outputs, stored

    def call(self, inputs):
        """Runs the control, and yields after each cycle."""
        self.held.update(zip(self.ports, inputs, strict=False))
        for active in self.steps(self.control, ()):
            self.activate(active)
            self.clock()
            self.cycles += 1
            yield

    # Control: each generator yields, cycle by cycle, the active groups. `arms` holds the
    # (reads, writes) of each par arm around it.

    def steps(self, op, arms):
        kind = op.name.removeprefix("calyx.")
        if kind == "enable":
            yield from self.enable(self.groups[ir.string(op, "groupName")], arms)
        elif kind == "invoke":
            yield from self.invoke(op, arms)
        elif kind == "par":
            yield from self.par(op, arms)
        elif kind == "if":
            taken = op.regions[0 if self.holds(op, arms) else 1]
            yield []
            for block in taken:
                for inner in ir.operations(block):
                    yield from self.steps(inner, arms)
        elif kind == "while":
            while self.holds(op, arms):
                yield []
                for inner in inside(op):
                    yield from self.steps(inner, arms)
        else:
            assert kind in ("control", "seq", "repeat"), kind
            for inner in inside(op) * (ir.integer(op, "count") if kind == "repeat" else 1):
                yield from self.steps(inner, arms)

    def holds(self, op, arms):
        name = ir.string(op, "groupName")
        return self.observe([self.groups[name]] if name else [], op.operands, arms)

    def observe(self, groups, signals, arms):
        """Whether `signals` hold under `groups`. Logs what those drive and read."""
        self.activate(groups)
        driven = [port for group in groups for port, *_ in self.assignments(group)]
        for port in driven:
            self.value(port)
        holds = all([self.value(signal) for signal in signals])  # noqa: C419 (all are read)
        for reads, writes in arms:
            reads.update(self.name_of[port] for port in self.values if port in self.name_of)
            writes.update(self.name_of[port] for port in driven if port in self.name_of)
        return holds

    def enable(self, group, arms):
        done = inside(group)[-1].operands
        while not self.observe([group], done, arms):
            yield [group]
        yield []

    def invoke(self, op, arms):
        name = ir.string(op, "callee")
        instance = self.cells[name]
        if name not in self.callees:
            component = ir.string(instance, "componentName")
            self.callees[name] = Machine(self.components, component, self.stalls)
        callee = self.callees[name]
        passed = {pair[0].name: pair[0].attr.value for pair in op.attributes["refCellsMap"]}
        callee.state.update({reference: self.state[cell] for reference, cell in passed.items()})
        sources = list(op.operands)[len(op.operands) // 2 :]
        self.observe([], sources, arms)
        for _, writes in arms:
            writes.update((name, *passed.values()))
        for _ in callee.call([self.value(source) for source in sources]):
            yield []
        callee.activate([])
        for outer, inner in zip(instance.results, callee.ports, strict=True):
            self.held[outer] = callee.value(inner)

    def par(self, op, arms):
        logs = [(set(), set()) for _ in inside(op)]
        running = [self.arm(arm, (*arms, log)) for arm, log in zip(inside(op), logs, strict=True)]
        while now := [active for arm in running if (active := next(arm, None)) is not None]:
            yield [group for active in now for group in active]
        for log in logs:
            for other in logs:
                if other is not log and (raced := log[1] & (other[0] | other[1])):
                    raise RaceError(f"the arms of a par race on {raced}")

    def arm(self, op, arms):
        for _ in range(self.stalls.randrange(4) if self.stalls else 0):
            yield []
        yield from self.steps(op, arms)

    # Wires and cells.

    def activate(self, groups):
        self.values, self.drivers = {}, defaultdict(list)
        for holder in (self.wires, *groups):
            for port, *sources in self.assignments(holder):
                self.drivers[port].append(sources)

    def value(self, signal):
        if signal not in self.values:
            self.values[signal] = int(self.evaluate(signal)) % 2**signal.type.width
        return self.values[signal]

    def evaluate(self, signal):
        if signal in self.drivers:
            sources = [s for s, *guard in self.drivers[signal] if all(map(self.value, guard))]
            if len(sources) > 1:
                raise RaceError(f"{self.name_of.get(signal)} has two drivers")
            return self.value(sources[0]) if sources else 0
        op = ir.defining_op(signal)
        if op is None or op.name == "calyx.instance":
            return self.held.get(signal, 0)
        if op.name == "hw.constant":
            return op.attributes["value"].value
        if op.name == "comb.extract":
            return self.value(op.operands[0]) >> ir.integer(op, "lowBit")
        if op.name.startswith("comb."):
            return reduce(BINARY[op.name.removeprefix("comb.")], map(self.value, op.operands))
        *inputs, last = op.results
        if is_clocked(op):
            state = self.state[self.name_of[signal]]
            return state["done"] if signal == last else state["out"] * (signal == inputs[-1])
        if signal != last:
            return 0
        return combine(op.name.removeprefix("calyx.std_"), [self.value(port) for port in inputs])

    def clock(self):
        started = {self.name_of.get(port) for port in self.drivers} - {None}
        clocked = [name for name in started if is_clocked(self.cells[name])]
        pins = {name: [self.value(port) for port in self.cells[name].results] for name in clocked}
        for name in self.cells:
            # A cell passed by reference is clocked by whoever drove it last.
            if self.state[name].get("by") is self:
                self.state[name]["done"] = 0
        for name in clocked:
            tick(self.cells[name].name, pins[name], self.state[name])
            self.state[name]["by"] = self


def is_clocked(cell):
    return cell.name in ("calyx.register", "calyx.seq_mem") or cell.name.endswith("_pipe")


def combine(kind, inputs):
    if kind in ("slice", "pad"):
        return inputs[0]
    return BINARY[kind](*inputs)


def tick(kind, pins, state):
    if kind == "calyx.register":
        if pins[1]:
            state.update(out=pins[0], done=1)
            state["log"].append(pins[0])
    elif kind == "calyx.seq_mem":
        address, _, _, enabled, writes, data, *_ = pins
        if enabled and writes:
            state["words"][address] = data
            state["log"].append((address, data))
        if enabled:
            # A store spoils the read data.
            state.update(out=0xBAD if writes else state["words"].get(address, 0), done=1)
    else:
        _, _, go, left, right, *_ = pins
        multiplies = kind == "calyx.std_mult_pipe"
        state["busy"] = state["busy"] + 1 if go else 0
        if state["busy"] >= (3 if multiplies else 1 + left % 7):
            state.update(out=left * right if multiplies else left // (right or 1), done=1, busy=0)
