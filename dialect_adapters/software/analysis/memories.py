"""Which memories a memref value may show, and whether its subscripts tell elements apart."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import count

from dialect_adapters.software.analysis.kinds import ALLOCATIONS, CASTS, VIEWS, is_memref
from dialect_adapters.software.analysis.structure import BRANCHES, COUNTED_LOOPS, Function, Step
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Attribute, Operation, Type, Value, ir_of
from gaus_pass.model.problem import MAX_CYCLES

MAY_ALIAS = "gaus.may_alias"
PORTS = "gaus.ports"


@dataclass(frozen=True, eq=False)
class Memory:
    """An argument, a global or an allocation. Two with the same `storage` may overlap."""

    name: str
    type: Type
    storage: Hashable
    ports: int | None = None


class Memories:
    """Traces the memref values of a function back to their memories."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._origins = dict(_origins(function))
        # A memref of unknown origin may be any of these, or one that the function never names.
        self._all = (*dict.fromkeys(self._origins.values()), Memory("other memory", None, None))
        self._behind: dict[Value, tuple[Memory, ...]] = {}
        self._views: dict[Hashable, int] = {}

    def behind(self, value: Value) -> tuple[Memory, ...]:
        """Every memory that `value` may show."""
        if value not in self._behind:
            self._behind[value] = self._trace(value) or self._all
        return self._behind[value]

    def view(self, value: Value) -> tuple[int, int] | None:
        """A number that equal views share, and the depth of the loops that it changes with.

        None if different subscripts may name one element.
        """
        step = self._function.producer.get(value)
        seen = set()
        while step and step.name in CASTS and step not in seen:
            seen.add(step)
            value = step.operands[0]
            step = self._function.producer.get(value)
        if not _is_injective(value):
            return None
        # Hardware has one buffer for an allocation, however often the op runs.
        depth = 0 if value in self._origins else self._function.depth(value)
        return self._views.setdefault(self._origins.get(value, value), len(self._views)), depth

    def _trace(self, value: Value) -> tuple[Memory, ...] | None:
        found: dict[Memory, None] = {}
        pending, seen = [value], {value}
        for current in pending:
            if current in self._origins:
                found[self._origins[current]] = None
            elif sources := list(self._sources(current)):
                pending += (source for source in dict.fromkeys(sources) if source not in seen)
                seen.update(sources)
            else:
                return None
        return tuple(found)

    def _sources(self, value: Value) -> Iterator[Value]:
        step = self._function.producer.get(value)
        if step is None:
            body = self._function.home.get(value)
            if body and body.parent and body.parent.name in COUNTED_LOOPS:
                yield from _carried_into(body.parent, body.arguments.index(value) - 1)
        elif step.name in VIEWS:
            yield step.operands[0]
        elif step.name == "arith.select":
            yield from step.operands[1:]
        elif step.name in BRANCHES:
            yield from (yielded[step.results.index(value)] for yielded in step.yields)
        elif step.name in COUNTED_LOOPS:
            yield from _carried_into(step, step.results.index(value))


def _origins(function: Function) -> Iterator[tuple[Value, Memory]]:
    may_alias = MAY_ALIAS in function.op.attributes
    described = ir.attribute(function.op, "arg_attrs")
    for position, value in enumerate(function.bodies[0].arguments):
        if is_memref(value):
            name = f"%arg{position}"
            stated = described[position] if described else {}
            ports = _ports(function.op, stated[PORTS] if PORTS in stated else None)  # noqa: SIM401
            yield value, Memory(name, value.type, MAY_ALIAS if may_alias else name, ports)
    named: dict[str, Memory] = {}
    allocations = count()
    for step in (step for body in function.bodies for step in body.all_steps()):
        if step.name in ALLOCATIONS:
            value, name = step.results[0], f"%alloc{next(allocations)}"
            ports = _ports(step.op, ir.attribute(step.op, PORTS))
            yield value, Memory(name, value.type, name, ports)
        elif step.name == "memref.get_global":
            value, name = step.results[0], f"@{ir.string(step.op, 'name')}"
            memory = Memory(name, value.type, MAY_ALIAS if may_alias else name)
            yield value, named.setdefault(name, memory)


def _ports(op: Operation, stated: Attribute | None) -> int | None:
    if stated is None:
        return None
    number, _, kind = str(stated).partition(" : ")
    if not (kind and number.isdecimal() and int(number) <= MAX_CYCLES):
        raise IRError(op, f"'{PORTS}' must be an integer from 0 to {MAX_CYCLES:,}, not {stated}")
    return int(number)


def _carried_into(loop: Step, position: int) -> tuple[Value, Value]:
    initial = loop.operands[len(loop.operands) - len(loop.results) + position]
    return initial, loop.inner[0].terminator.operands[position]


def _is_injective(value: Value) -> bool:
    """Whether each stride reaches past all elements that the smaller strides span."""
    if not is_memref(value) or str(value.type).startswith("memref<*"):
        return False
    mlir = ir_of(value)
    memref = mlir.MemRefType(value.type)
    layout = str(memref.layout)
    if layout.startswith("affine_map"):
        return memref.affine_map.is_permutation
    if not layout.startswith("strided"):
        return False
    dynamic = mlir.ShapedType.get_dynamic_size()
    strides = mlir.StridedLayoutAttr(memref.layout).strides
    axes = [axis for axis in zip(strides, memref.shape, strict=True) if axis[1] != 1]
    if any(stride == dynamic for stride, _ in axes):
        return False
    span: float = 0
    for stride, size in sorted((abs(stride), size) for stride, size in axes):
        if stride <= span:
            return False
        span += float("inf") if size == dynamic else stride * (size - 1)
    return True
