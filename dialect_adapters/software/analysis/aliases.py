"""Which memref values may show the same words: through views, choices, loops and calls."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import combinations

from dialect_adapters.software.directives.memories import bank_layout
from dialect_adapters.software.directives.reading import flag
from dialect_adapters.software.ir.operations import BRANCHES, Kind, Opcode
from dialect_adapters.software.ir.program import Function, Op, Value, walk
from dialect_adapters.software.ir.types import ShapedType
from gaus_pass.mlir import ir

MAY_ALIAS = "gaus.may_alias"
_ORIGINS = (Kind.FUNCTION, Kind.ALLOCATE, Kind.GLOBAL)


def origins_of(value: Value) -> list[Value] | None:
    """The arguments, allocations and globals that it may show. None if that is not known."""
    if value.owner and value.owner.kind in _ORIGINS and is_origin(value):
        return [value]
    found, pending, seen = [], [value], {value}
    for current in pending:
        if is_origin(current):
            found.append(current)
        elif sources := list(_sources(current)):
            pending += (source for source in dict.fromkeys(sources) if source not in seen)
            seen.update(sources)
        else:
            return None
    return found or None


def is_origin(value: Value) -> bool:
    owner = value.owner
    if owner is None or owner.definition.kind not in _ORIGINS:
        return False
    return owner.kind is not Kind.FUNCTION or value in owner.body.arguments


def storages_of(value: Value) -> frozenset[Hashable]:
    """Two values that share one of these may overlap. None among them stands for any."""
    if value.storages:
        return value.storages
    origins = origins_of(value)
    return (
        frozenset(s for e in origins for s in e.storages or [e]) if origins else frozenset([None])
    )


def may_overlap(one: Value, other: Value) -> bool:
    if one is other:
        return True
    first, second = storages_of(one), storages_of(other)
    return None in first or None in second or not first.isdisjoint(second)


def without_casts(value: Value) -> Value:
    seen = set()
    while (op := value.producer) and op.opcode is Opcode.CAST and op not in seen:
        seen.add(op)
        value = op.operands[0]
    return value


@lru_cache(maxsize=4096)
def is_injective(type_: str) -> bool:
    """Whether different subscripts of a memref have different addresses."""
    parts = ShapedType.of(type_)
    if not (type_.startswith("memref<") and parts.is_ranked):
        return False
    if not parts.layout or bank_layout(parts) is not None:
        return True
    if not parts.layout.startswith("strided"):  # A permutation is.
        inputs, _, results = parts.layout.removeprefix("affine_map<(")[:-2].partition(") -> (")
        return sorted(inputs.split(", ")) == sorted(results.split(", "))
    # Each stride must reach past all elements that the smaller strides span.
    axes = [(n, size) for n, size in zip(parts.strides, parts.shape, strict=True) if size != 1]
    reach: float = 0
    for stride, size in sorted(axes, key=lambda axis: abs(axis[0] or 0)):
        if abs(stride or 0) <= reach:
            return False
        reach += float("inf") if size is None else abs(stride or 0) * (size - 1)
    return True


def global_name(op: Op) -> str:
    return f"@{ir.string(op, 'name')}"


def find_aliases(calls: Mapping[Function, Sequence[tuple[Op, Function]]]) -> None:
    """Sets the storages of arguments and globals, and which of those take the same ports."""
    callers = defaultdict[Function, list[Function]](list)
    used: dict[Function, set[str]] = {}
    for function, own in calls.items():
        gets = [op for op in walk([function]) if op.kind is Kind.GLOBAL]
        for op in gets:
            op.result.storages = frozenset([global_name(op)])
        used[function] = set(map(global_name, gets))
        for _, callee in own:
            callers[callee].append(function)
    pending = list(calls)
    for callee in pending:
        for caller in (each for each in callers[callee] if not used[callee] <= used[each]):
            used[caller] |= used[callee]
            pending.append(caller)
    aliases = {function: _Aliases(function, sorted(used[function])) for function in calls}
    pending = list(calls)
    for caller in pending:
        for call, callee in calls[caller]:
            if aliases[callee].add_call(call, aliases[caller]):
                pending.append(callee)
    for each in aliases.values():
        each.write()


#: How two memories of a function may meet. Each level includes those before it.
_APART, _OVERLAPPING, _SAME, _ANYHOW = range(4)


class _Aliases:
    """Overlapping memories have ports of their own. The others may be one memory."""

    def __init__(self, function: Function, used: Sequence[str]) -> None:
        self._function = function
        arguments = enumerate(function.body.arguments)
        self._names = {value: f"%arg{i}" for i, value in arguments if value.is_memory}
        self._globals = used
        self.levels: dict[frozenset[str], int] = {}
        around = (each.attributes for each in (function, *ir.ancestors(function)))
        for_all = next((each[MAY_ALIAS] for each in around if MAY_ALIAS in each), None)
        self._stated = {
            name
            for value, name in self._names.items()
            for own in [function.argument_attributes[int(name[4:])]]
            if value.is_memref and flag(function, MAY_ALIAS, own.get(MAY_ALIAS, for_all))
        }

    def add_call(self, call: Op, caller: "_Aliases") -> bool:
        """Whether the call adds to what is known."""
        passed: dict[str, Value | str] = {name: name for name in self._globals}
        for value, operand in zip(self._function.body.arguments, call.operands, strict=False):
            if value in self._names and not value.stream:
                passed[self._names[value]] = without_casts(operand)
        before = dict(self.levels)
        for one, other in combinations(passed, 2):
            if other[0] == "%" and (level := caller._meeting(passed[one], passed[other])):
                pair = frozenset((one, other))
                known = self.levels.get(pair, level)
                self.levels[pair] = level if level == known else _ANYHOW
        return self.levels != before

    def write(self) -> None:
        function, hosts = self._function, dict[str, str]()
        for pair, level in self.levels.items():
            joined = {hosts.get(name, name) for name in pair} if level >= _SAME else set()
            members = [*joined, *(name for name, host in hosts.items() if host in joined)]
            hosts |= dict.fromkeys(members, min(joined, default=""))
        function.hosts = hosts
        anyhow = (pair for pair, level in self.levels.items() if level != _SAME)
        function.aligned = frozenset(hosts.values()) - {hosts.get(n) for e in anyhow for n in e}
        for value, name in self._names.items():
            others = (
                each
                for each in (*self._names.values(), *self._globals)
                if name in self._stated or frozenset((name, each)) in self.levels
            )
            value.storages = frozenset([name, *others])

    def _meeting(self, one: Value | str, other: Value | str) -> int:
        if one is other:
            return _SAME
        first, second = self._behind(one), self._behind(other)
        if first is None or second is None:
            return _ANYHOW
        level = max(self._level(a, b) for a in first for b in second)
        are_whole = all(isinstance(each, str) or is_origin(each) for each in (one, other))
        return _ANYHOW if level == _SAME and not are_whole else level

    def _behind(self, value: Value | str) -> list[Value | str] | None:
        if isinstance(value, str):
            return [value]
        if (origins := origins_of(value)) is None:
            return None
        return [
            global_name(op) if (op := e.producer) and op.kind is Kind.GLOBAL else e for e in origins
        ]

    def _level(self, one: Value | str, other: Value | str) -> int:
        names = [e if isinstance(e, str) else self._names.get(e) for e in (one, other)]
        if one == other or None in names:
            return _SAME if one == other else _APART
        is_stated = not self._stated.isdisjoint(names)
        return self.levels.get(frozenset(filter(None, names)), _OVERLAPPING * is_stated)


def _sources(value: Value) -> Iterator[Value]:
    op = value.owner
    if op is None:
        return
    if op.kind is Kind.FOR and value is not op.iv:
        position = (op.results if value.producer else op.carried).index(value)
        yield from (op.operands[position], op.body.yields[position])
    elif op.definition.kind is Kind.VIEW:
        yield op.operands[0]
    elif op.kind is Kind.ALIAS:
        yield op.operands[op.results.index(value)]
    elif op.definition.opcode is Opcode.SELECT:
        yield from op.operands[1:]
    elif op.definition.kind in BRANCHES:
        yield from (block.yields[op.results.index(value)] for block in op.blocks)
