"""Gives memories the banks and the ports that let the accesses of one iteration share a cycle."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from dialect_adapters.software.directives.memories import PARTITION, PORT_ATTRIBUTES
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Op, Value, uses, walk
from dialect_adapters.software.ir.types import ShapedType
from gaus_hls.transforms.accesses import MemoryUse
from gaus_hls.transforms.editing import Draft, Environment, holds_loops, is_plain_local
from gaus_pass.library.schema import Ports
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Attribute, ir_of

MAX_BANKS = 256  # that `add_banks` gives one buffer
#: One port to read and one to write, which any kind of RAM has at its full width.
SIMPLE_DUAL_PORT, TRUE_DUAL_PORT = Ports(None, 1, 1), Ports(2, None, None)


def add_banks(function: Draft, environment: Environment, blocks: bool = False) -> None:
    """Gives local buffers cyclic banks, or `blocks`, but not those that a callee or a view sees."""
    free = free_memories(function, environment)
    for memref, bodies in _accesses_by_body(function).items():
        if memref in free and _is_private(function, memref):
            factors = _factors(ShapedType.of(memref.type).sizes, bodies, blocks)
            _partition(function, memref, factors, "block" if blocks else "cyclic")


def add_ports(function: Draft, environment: Environment) -> None:
    """Gives a second port to each local buffer that needs it, unless a library states the ports."""
    for memref, bodies in _accesses_by_body(function).items():
        counts = [Counter(op.kind for op in each) for each in bodies if len(each) > 1]
        is_simple = all(max(each.values()) == 1 for each in counts)
        if counts and TRUE_DUAL_PORT in port_choices(function, memref, environment):
            _set_ports(function, memref, SIMPLE_DUAL_PORT if is_simple else TRUE_DUAL_PORT)


def bank(
    function: Draft,
    environment: Environment,
    memory: int = 0,
    factors: tuple[int, ...] = (),
    ports: int = 0,
) -> None:
    """Gives that argument, buffer or table cyclic banks, and 1 or 2 ports in each direction."""
    for memref in memories(function)[memory : memory + 1]:
        holder, rank = memref.owner or function, len(ShapedType.of(memref.type).shape)
        if factors and (len(factors) != rank or memref not in free_memories(function, environment)):
            raise IRError(holder, f"memory {memory} cannot take these {len(factors)} factors")
        _partition(function, memref, {dim: n for dim, n in enumerate(factors) if n > 1})
        if ports:
            chosen = {1: SIMPLE_DUAL_PORT, 2: TRUE_DUAL_PORT}.get(ports)
            if chosen is None or chosen not in port_choices(function, memref, environment):
                raise IRError(
                    holder, f"memory {memory} cannot have {ports} ports in each direction"
                )
            _set_ports(function, memref, chosen)


def memories(function: Draft) -> list[Value]:
    """Its arguments that are memrefs, and then its buffers and globals."""
    made = (op.result for op in walk(function.body.ops) if op.kind in (Kind.ALLOCATE, Kind.GLOBAL))
    return [each for each in (*function.body.arguments, *made) if each.is_memref]


def free_memories(function: Draft, environment: Environment) -> set[Value]:
    """Those that state no banks, and that nothing sees but its own loads and stores."""
    ops = function.body.ops
    other_uses = Counter([*uses(ops), *(function.body.yields if function.is_called else ())])
    kinds = Kind.LOAD, Kind.STORE, Kind.DEALLOCATE
    other_uses.subtract(op.memref for op in walk(ops) if op.kind in kinds)

    def is_free(memref: Value) -> bool:
        parts, op = ShapedType.of(memref.type), memref.producer
        if other_uses[memref] or parts.layout or not all(parts.sizes) or memref.stream:
            return False
        if op and op.kind is Kind.GLOBAL and ir.string(op, "name") not in environment.free_globals:
            return False
        is_alone = op is not None or not (function.is_called or len(memref.storages) > 1)
        return is_alone and PARTITION not in _stated(function, memref)

    return set(filter(is_free, memories(function)))


def port_choices(function: Draft, memref: Value, environment: Environment) -> list[Ports]:
    """The ports that a buffer may be given in place of the library's."""
    library, kind = environment.library, ir.type_text(memref.type)
    if not _is_private(function, memref) or ShapedType.of(memref.type).space:
        return []
    if any(name in _stated(function, memref) for name in PORT_ATTRIBUTES):
        return []
    if not library.states_ports(kind):
        return [SIMPLE_DUAL_PORT, TRUE_DUAL_PORT]
    return [SIMPLE_DUAL_PORT] if library.ports("", kind).total not in (None, 1) else []


def _is_private(function: Draft, memref: Value) -> bool:
    return is_plain_local(memref) and memref not in function.body.yields


def _stated(function: Draft, memref: Value) -> Mapping[str, Attribute]:
    if memref.producer:
        return memref.producer.attributes
    return function.argument_attributes[function.body.arguments.index(memref)]


def _partition(
    function: Draft, memref: Value, factors: Mapping[int, int], kind: str = "cyclic"
) -> None:
    if not factors:
        return
    entries = (f'{{dim = {dim}, kind = "{kind}", factor = {n}}}' for dim, n in factors.items())
    text, banks = f"[{', '.join(entries)}]", f"into {math.prod(factors.values())} banks"
    if op := memref.producer:
        op.set_attribute(PARTITION, text)
        function.note(
            op, f"divided a {'global' if op.kind is Kind.GLOBAL else 'local buffer'} {banks}"
        )
    else:
        stated, position = list(function.argument_attributes), function.body.arguments.index(memref)
        stated[position] = {
            **stated[position],
            PARTITION: ir_of(function.location).Attribute.parse(text),
        }
        function.argument_attributes = stated
        function.note(function, f"divided argument {position} {banks}")


def _set_ports(function: Draft, memref: Value, ports: Ports) -> None:
    assert memref.producer
    for name, count in zip(PORT_ATTRIBUTES, ports, strict=True):
        if count:
            memref.producer.set_attribute(name, f"{count} : i64")
    what = "two ports" if ports.total else "a port to read and one to write"
    function.note(memref.producer, f"gave a local buffer {what}")


def _accesses_by_body(function: Draft) -> dict[Value, list[list[Op]]]:
    ops, groups = function.body.ops, defaultdict[Value, list[list[Op]]](list)
    innermost = [op for op in walk(ops) if op.kind is Kind.FOR and not holds_loops(op)]
    for body in [loop.body.ops for loop in innermost] or [ops]:
        inside, by_memref = MemoryUse(body), defaultdict(list)
        for access in inside.loads + inside.stores:
            by_memref[access.memref].append(access)
        for memref, accesses in by_memref.items():
            groups[memref].append(accesses)
    return groups


def _factors(shape: Sequence[int], bodies: Sequence[Sequence[Op]], blocks: bool) -> dict[int, int]:
    """For each dimension, the least factor that parts the subscripts a constant apart."""
    factors: dict[int, int] = {}
    for dim, size in enumerate(shape):
        gaps: set[int] = set()
        for accesses in bodies:
            offsets = defaultdict[Affine, set[int]](set)
            for subscript in (op.expressions[dim] for op in accesses):
                offsets[Affine(subscript.terms)].add(subscript.constant)
            few = (each for each in offsets.values() if len(each) <= MAX_BANKS)
            gaps.update(
                one - other for each in few for one in each for other in each if one > other
            )
        allowed = range(1, min(size or 1, MAX_BANKS // math.prod(factors.values())) + 1)
        factor = next((n for n in allowed if all(gap % n for gap in gaps)), 1)
        if blocks:  # such as the rows of a line buffer that has one dimension
            row = math.gcd(*gaps)
            factor = size // row if row > 1 and not size % row and size // row in allowed else 1
        if factor > 1:
            factors[dim] = factor
    return factors
