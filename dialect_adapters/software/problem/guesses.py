"""Finds the branches that have a quick side, on which the next iteration can bet."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from dialect_adapters.software.analysis.bodies import needs
from dialect_adapters.software.analysis.effects import Effect
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Block, Guard, Op, Value

# What an op counts for besides its time, so that of two equal sides the shorter is the quick one.
_PER_OP = 1e-3
_MOST_DEPTH = 6  # of the logic behind a condition
_COMPARISONS = (Opcode.CMPI, Opcode.CMPF)
_GATES: Mapping[Opcode | None, Callable[[float, float], float]] = {
    Opcode.ANDI: lambda a, b: a * b,
    Opcode.ORI: lambda a, b: a + b - a * b,
    Opcode.XORI: lambda a, b: a + b - 2 * a * b,
}


def sides_of(op: Op) -> Sequence[Sequence[Value]]:
    """The results that it gives if its condition holds, and otherwise. Empty if it has none."""
    if op.kind is Kind.IF and op.operands and op.results:
        return [each.yields for each in op.blocks]
    if op.opcode is Opcode.SELECT and op.operands[0].type == "i1":
        return [op.operands[1:2], op.operands[2:]]
    return ()


def choose_sides(body: Block, cycles: Callable[[Op], float]) -> dict[Op, bool]:
    """The conditions to expect. A recurrence gets none if another would still be as slow."""
    carried = {a: v for a, v in body.carried.items() if not a.is_memory}
    if not any(value.producer and sides_of(value.producer) for value in carried.values()):
        return {}
    after = _paths(body, cycles)
    sources = {a: set(after.get(value, ())) for a, value in carried.items()}
    for middle in carried:  # the transitive closure
        for reached in (each for each in sources.values() if middle in each):
            reached |= sources[middle]
    own = set(body.steps)

    def time(value: Value, argument: Value) -> float:
        """From the recurrence of `argument`."""
        paths = after.get(value, {}).items()
        return max((t for source, t in paths if argument in sources.get(source, ())), default=0.0)

    def quickest(value: Value, argument: Value) -> tuple[float, dict[Op, bool]]:
        if not ((op := value.producer) in own and op and (sides := sides_of(op))):
            return time(value, argument) + _PER_OP * (value is not argument), {}
        then, otherwise = (quickest(each[op.results.index(value)], argument) for each in sides)
        truth = then[0] < otherwise[0]
        best, expected = then if truth else otherwise
        if time(value, argument) - best < 0.5:
            return time(value, argument), {}
        return best, {**expected, op: truth}

    best = {a: quickest(value, a) for a, value in carried.items()}
    floor = max(1, *(math.ceil(round(each, 1)) for each, _ in best.values()))
    slow = sorted(carried, key=lambda argument: time(carried[argument], argument))
    slow = [each for each in slow if round(time(carried[each], each), 1) > floor]
    return _consistent([each for argument in slow for each in best[argument][1].items()])


def _consistent(wishes: Sequence[tuple[Op, bool]]) -> dict[Op, bool]:
    """Of ops that have one condition, the last decides."""
    truths = {op.operands[0]: truth for op, truth in wishes}
    return {op: truths[op.operands[0]] for op, _ in wishes}


def idle_sides(
    body: Block, effects: Mapping[Op, Effect], expected: Mapping[Op, bool]
) -> dict[Op, bool]:
    """Those, and the conditions of the branches of which just one side competes for a memory."""
    accesses = [each for each in body.steps if each.kind in (Kind.LOAD, Kind.STORE)]
    users = Counter(memory for each in accesses for memory in effects[each].memories)
    busy = [each for each in accesses if any(users[m] > 1 for m in effects[each].memories)]
    sides = {guard for each in busy for guard in each.guards}
    found = dict(expected)
    for branch in (each for each in body.steps[::-1] if each.kind is Kind.IF and each.operands):
        then, otherwise = (Guard(branch, side) in sides for side in (0, 1))
        if then != otherwise and not any(found.get(op) == bool(n) for op, n in branch.guards):
            found.setdefault(branch, otherwise)
    return _consistent([*found.items(), *expected.items()])


def miss_rate(op: Op, truth: bool) -> float:
    """How often the condition of `op` is not `truth`. Only a plain comparison makes that rare."""
    test, chance = op.operands[0].producer, _chance(op.operands[0], _MOST_DEPTH)
    is_plain = test is not None and test.opcode in _COMPARISONS
    return max(1 - chance if truth else chance, 0 if is_plain else 0.5)


def _chance(condition: Value, depth: int) -> float:
    """That it holds. Nothing is known of the data, but two words are more likely to differ."""
    if condition.constant is not None:
        return float(bool(condition.constant))
    if (op := condition.producer) is None or not depth:
        return 0.5
    if op.opcode in _COMPARISONS:
        return {"eq": 0.25, "ne": 0.75}.get(op.predicate[-2:], 0.5)
    if sides := sides_of(op):
        chosen = (op.operands[0], *(each[op.results.index(condition)] for each in sides))
        first, then, otherwise = (_chance(each, depth - 1) for each in chosen)
        return first * then + (1 - first) * otherwise
    if op.opcode in _GATES:
        return _GATES[op.opcode](*(_chance(each, depth - 1) for each in op.operands))
    return 0.5


def _paths(body: Block, cycles: Callable[[Op], float]) -> dict[Value, dict[Value, float]]:
    """For each value, the longest path from each carried value that it depends on."""
    after = {argument: {argument: 0.0} for argument in body.carried}
    for step in (each for each in body.steps if each.results):
        paths, own = dict[Value, float](), cycles(step) + _PER_OP
        for value in needs(step):
            for source, time in after.get(value, {}).items():
                paths[source] = max(time + own, paths.get(source, 0.0))
        after |= dict.fromkeys(step.results, paths)
    return after
