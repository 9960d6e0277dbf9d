"""Follows each memory and stream through a module: which are streams, and who touches them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gaus_hls.sim.reference.elements import ElementType, element_of, is_reference, shape_of
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Value

LOADS = ("affine.load", "memref.load")
STORES = ("affine.store", "memref.store")
_UPDATES = ("memref.atomic_rmw", "memref.generic_atomic_rmw", "memref.copy")
_DATAFLOW = ("gaus.dataflow", "gaus.concurrent", "dataflow")


class AliasGraph:
    """`roles` says for the name of an op whether it does "create", "read" or "write" a stream."""

    def __init__(self, module: Operation, roles: Mapping[str, str]) -> None:
        self.roles = roles
        self.symbols = {ir.string(op, "sym_name"): op for op in ir.children(module)}
        self._users = defaultdict[Value, list[Operation]](list)
        self._becomes = defaultdict[Value, list[Value]](list)
        self._links = defaultdict[Value, list[Value]](list)
        self._passed_on: set[Value] = set()
        marked = [value for op in ir.walk(module) for value in self._visit(op)]
        self.streams = _closure(marked, self._links)

    def callee(self, op: Operation) -> Operation | None:
        found = self.symbols.get(ir.string(op, "callee")) if op.name == "func.call" else None
        return found if found is not None and ir.blocks(found) else None

    def escapes(self, buffer: Value) -> bool:
        """Whether it may still be in use when its allocation runs again, or its function ends."""
        return not self._passed_on.isdisjoint(_closure([buffer], self._becomes))

    def word_of(self, op: Operation, reference: Value) -> ElementType:
        """The type of a stream may be opaque, but then its reads or writes tell."""
        is_opaque = str(reference.type).startswith("!") and ".stream<" not in str(reference.type)
        for alias in _closure([reference], self._links) if is_opaque else ():
            for user in (each for each in self._users[alias] if each.name in self.roles):
                for word in (v for v in (*user.results, *user.operands) if v != alias):
                    return element_of(user, word.type)
        return element_of(op, reference.type)

    def task_order(self, function: Operation) -> dict[Operation, list[Operation]]:
        """The tasks of a function in which a stream leads back, each with those it waits for."""
        ops = ir.operations(ir.blocks(function)[0])[:-1]
        if not self.streams or len(ir.blocks(function)) > 1:
            return {}
        effects = {op: set(self._effects(op)) for op in ops}
        is_marked = "dataflow=true" in str(ir.attribute(function, "func_directive")).replace(
            " ", ""
        )
        stated = (str(ir.attribute(function, name)).split()[0] for name in _DATAFLOW)
        is_marked |= any(each in ("unit", "true", "1") for each in stated)
        read: set[Value] = set()
        for op in (each for each in ops if is_marked or each.name == "func.call"):
            if any(writes and root in read for root, writes in effects[op]):
                break
            read |= {root for root, writes in effects[op] if not writes and root in self.streams}
        else:
            return {}
        order: dict[Operation, list[Operation]] = {}
        for op in ops:
            sources = {ir.defining_op(value) for value in free_values(op)}
            own = [(root, writes) for root, writes in effects[op] if root not in self.streams]
            clashes = {(root, True) for root, _ in own} | {(r, False) for r, w in own if w}
            earlier = [each for each in order if each in sources or effects[each] & clashes]
            if earlier or effects[op]:
                order[op] = earlier
        return order

    def _effects(self, task: Operation) -> Iterator[tuple[Value | str, bool]]:
        """Each buffer, stream or global that the task may touch, with whether it writes there."""
        inside, seen = ir.walk(task), []
        for op in inside:
            if (callee := self.callee(op)) is not None and callee not in seen:
                seen.append(callee)
                inside += ir.walk(callee)
        within = set(inside)
        named = [op.results[0] for op in inside if op.name == "memref.get_global"]
        for value in _references(free_values(task)) + named:
            roots = _roots(value)
            for alias in _closure([value], self._becomes):
                for user in within.intersection(self._users[alias]):
                    role = self.roles.get(user.name)
                    if user.name in (*LOADS, *STORES, *_UPDATES) or role:
                        is_source = user.name == "memref.copy" and alias != user.operands[1]
                        writes = not (user.name in LOADS or role == "read" or is_source)
                        yield from ((root, writes) for root in roots)

    def _visit(self, op: Operation) -> Iterator[Value]:
        """Records where the op's references go, and gives those that it marks as streams."""
        operands, results = _references(op.operands), _references(op.results)
        for value in operands:
            self._users[value].append(op)
        if op.name in self.roles:
            yield from operands[:1] + results[:1]
        yield from (v for v in results if "gaus.stream" in op.attributes or _is_stream_type(v))
        blocks = ir.blocks(op)
        if op.name == "func.func" and blocks:
            stated = ir.attribute(op, "arg_attrs")
            for position, value in enumerate(blocks[0].arguments):
                is_marked = stated is not None and "gaus.stream" in stated[position]
                if is_reference(value.type) and (is_marked or _is_stream_type(value)):
                    yield value
        ends = [last for block in blocks for last in ir.operations(block)[-1:]]
        yielded = [value for last in ends for value in _references(last.operands)]
        self._passed_on.update(yielded)
        if (callee := self.callee(op)) is not None:
            pairs = list(zip(op.operands, ir.blocks(callee)[0].arguments, strict=True))
            for last in (each for each in ir.children(callee) if each.name == "func.return"):
                pairs += zip(last.operands, op.results, strict=True)
        else:
            entered = blocks[op.name == "func.func" :]
            targets = results + [v for block in entered for v in _references(block.arguments)]
            pairs = [(a, b) for a in operands + yielded for b in targets]
            pairs = [(a, b) for a, b in pairs if a.type == b.type or not blocks]
        for source, target in pairs:
            self._becomes[source].append(target)
            self._links[source].append(target)
            self._links[target].append(source)


def fifo_shape(reference: Value) -> tuple[int, ...]:
    """The leading dimensions that choose among FIFOs: for Allo, each `S` before a `T`."""
    shape, text = shape_of(reference.type), ir.type_text(reference.type)
    found = re.search(r'"stream:[^"ST]*(S+)T', text)
    count = len(found[1]) if found and len(found[1]) < len(shape) else 0
    return tuple(size or 1 for size in (shape if ".stream<" in text else shape[:count]))


def free_values(op: Operation) -> list[Value]:
    """The values from outside that `op` or the ops inside it use."""
    inside = ir.walk(op)
    own = {value for each in inside for value in each.results}
    own |= {value for each in inside for block in ir.blocks(each) for value in block.arguments}
    return list(dict.fromkeys(v for each in inside for v in each.operands if v not in own))


def _roots(value: Value) -> list[Value | str]:
    op = ir.defining_op(value)
    if op is not None and op.name == "memref.get_global":
        return [ir.string(op, "name")]
    sources = [] if op is None else _references(free_values(op))
    return [value, *(root for source in sources for root in _roots(source))]


def _references(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if is_reference(value.type)]


def _is_stream_type(value: Value) -> bool:
    return bool(re.search(r'\.stream<|"stream:', ir.type_text(value.type)))


def _closure(start: Sequence[Value], edges: Mapping[Value, list[Value]]) -> set[Value]:
    found, pending = set(start), list(start)
    for value in pending:
        pending += (new := set(edges.get(value, ())) - found)
        found |= new
    return found
