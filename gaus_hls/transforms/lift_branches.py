"""Turns blocks that branch to each other into `scf.if` and `scf.while`.

A block lies inside the one that dominates it, under the condition that one of its edges is taken.
Each natural loop becomes a while loop that tests last.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from itertools import islice
from typing import NamedTuple

from dialect_adapters.software.ir.operations import Kind, Opcode, definition_of
from dialect_adapters.software.ir.program import Block, Op, Value, blocks, captured, clone, fresh
from dialect_adapters.software.ir.reading import switch_cases
from gaus_hls.transforms.editing import Builder, Draft, add_result, has_zero, replace_op

MAX_DEPTH = 80  # of the ifs and loops that one region becomes
_ENDS = ("cf.br", "cf.cond_br", "cf.switch", "scf.yield", "ub.unreachable")


class _UnstructuredError(Exception):
    """A loop has two entries, the nesting is too deep, or a memory is made in just one side."""


class _Level(Builder):
    """The ops of block `side` of `holder`, which lies in `parent`."""

    def __init__(self, holder: Op, side: int = 0, parent: "_Level | None" = None) -> None:
        super().__init__(holder.location)
        self.holder, self.side = holder, side
        self.around: list[_Level] = [*parent.around, parent] if parent else []
        if len(self.around) > MAX_DEPTH:
            raise _UnstructuredError
        self.ops = holder.blocks[side].ops if parent else []


class _Edge(NamedTuple):
    #: None leaves the region.
    target: int | None
    is_taken: Value
    passed: Sequence[Value]


def lift_branches(function: Draft) -> None:
    for block in list(blocks(function.body)):
        for op in [each for each in block.ops if _has_branches(each)]:
            with suppress(_UnstructuredError):
                replace_op(block, op, *_Lifter(op).ops)
                function.note(op, "turned branches into loops and ifs")


def _has_branches(op: Op) -> bool:
    is_plain = op.name == "scf.execute_region" and not op.attributes and len(op.blocks) > 1
    return is_plain and all(each.end.name in _ENDS for each in op.blocks)


class _Lifter:
    def __init__(self, region: Op) -> None:
        self._blocks = region.blocks
        self._dominators, self._loops = _dominators_and_loops(region.blocks)
        self._images: dict[Value, Value] = {}
        self._scopes: dict[Value, _Level] = {}
        self._passed_out: dict[Value, Value] = {}
        self._negations: dict[Value, Value] = {}
        top = _Level(region)
        if not (exits := self._subtree(0, top, set(self._dominators))):
            raise _UnstructuredError
        top.alias(region.results, self._merged(exits, top))
        self.ops = top.ops

    def _subtree(self, first: int, scope: _Level, loop: set[int]) -> list[_Edge]:
        """Adds a block and those of `loop` that it dominates. Returns the edges that leave them."""
        edges: list[_Edge] = []
        done: set[int] = set()
        for position, dominator in self._dominators.items():
            if position in done or position not in loop:
                continue
            if position != first and dominator not in done:
                continue
            incoming = [each for each in edges if each.target == position]
            edges = [each for each in edges if each.target != position]
            inner = self._branch(self._any(incoming, scope), scope) if edges else scope
            if incoming:
                arguments = self._blocks[position].arguments
                self._images.update(zip(arguments, self._merged(incoming, inner), strict=True))
            if edges:
                edges += self._subtree(position, inner, loop)
            elif self._loops.get(position, loop) is not loop:
                edges = self._loop(position, scope)
                done |= self._loops[position]
            else:
                edges = self._block(self._blocks[position], scope)
                done.add(position)
        return edges

    def _block(self, block: Block, scope: _Level) -> list[_Edge]:
        needed = (self._images.get(each, each) for each in captured(block.ops))
        images = dict(zip(captured(block.ops), (self._seen(e, scope) for e in needed), strict=True))
        scope.ops += clone(block.ops, images)
        for value in (value for op in block.ops for value in op.results):
            self._images[value] = self._own(images[value], scope)
        passed = iter([self._images.get(each, each) for each in block.yields])
        scope.location, always = block.end.location, self._own(scope.integer(1, "i1"), scope)
        if block.end.name == "scf.yield":
            return [_Edge(None, always, list(passed))]
        tests = [always] * len(block.successors)
        if block.end.name == "cf.cond_br":
            tests[0] = self._own(scope.copy(self._seen(next(passed), scope)), scope)
            tests[1] = self._not(tests[0], scope)
        elif block.end.name == "cf.switch":
            key = self._seen(next(passed), scope)
            cases = (scope.compare("eq", key, each) for each in switch_cases(block.end))
            tests[1:] = [self._own(each, scope) for each in cases]
            tests[0] = self._not(_either(scope, tests[1:]), scope)
        return [
            _Edge(target, test, list(islice(passed, len(self._blocks[target].arguments))))
            for target, test in zip(block.successors, tests, strict=True)
        ]

    def _loop(self, header: int, scope: _Level) -> list[_Edge]:
        block = self._blocks[header]
        first = [self._seen(self._images[each], scope) for each in block.arguments]
        test, again = Block(fresh(block.arguments, self._images)), Block()
        for each, name in ((test, "scf.condition"), (again, "scf.yield")):
            each.terminator = Op(definition_of(name), block.end.location)
        scope.location = block.end.location
        loop = scope.add("scf.while", first, blocks=[test, again], kind=Kind.CONTAINER)
        inner = _Level(loop, 0, scope)
        self._scopes.update(dict.fromkeys(test.arguments, inner))
        edges = self._subtree(header, inner, self._loops[header])
        back = [each for each in edges if each.target == header]
        test.yields.append(self._any(back, inner))
        again.yields = [_pass_through(loop, each)[1] for each in self._merged(back, inner)]
        return [each for each in edges if each.target != header]

    def _branch(self, condition: Value, scope: _Level) -> _Level:
        last = scope.ops[-1]
        is_opposite = last.kind is Kind.IF and last.operands == [self._negations.get(condition)]
        if is_opposite and any(each.holder is last for each in self._scopes.values()):
            return _Level(last, 1, scope)
        return _Level(scope.add("scf.if", [condition], blocks=[Block(), Block()]), 0, scope)

    def _own(self, value: Value, scope: _Level) -> Value:
        self._scopes[value] = scope
        return value

    def _not(self, condition: Value, scope: _Level) -> Value:
        self._negations[opposite := scope.binary(Opcode.XORI, condition, 1)] = condition
        return self._own(opposite, scope)

    def _any(self, edges: Sequence[_Edge], scope: _Level) -> Value:
        return _either(scope, [self._seen(each.is_taken, scope) for each in edges])

    def _merged(self, edges: Sequence[_Edge], scope: _Level) -> list[Value]:
        """What the edge that is taken passes."""
        found = [self._seen(each, scope) for each in edges[-1].passed]
        for edge in edges[:-1]:
            test, passed = self._seen(edge.is_taken, scope), edge.passed
            pairs = zip([self._seen(each, scope) for each in passed], found, strict=True)
            found = [self._own(scope.select(test, *pair), scope) for pair in pairs]
        return found

    def _seen(self, value: Value, scope: _Level) -> Value:
        """`value` as `scope` sees it. One from a side that did not run is zero."""
        while (home := self._scopes.get(value, scope)) not in (*scope.around, scope):
            if value not in self._passed_out:
                self._passed_out[value] = self._own(_pass_out(value, home), home.around[-1])
            value = self._passed_out[value]
        return value


def _either(builder: Builder, tests: Sequence[Value]) -> Value:
    every = tests or [builder.integer(0, "i1")]
    return reduce(lambda one, other: builder.binary(Opcode.ORI, one, other), every)


def _pass_out(value: Value, home: _Level) -> Value:
    holder = home.holder
    if holder.kind is not Kind.IF:
        return _pass_through(holder, value)[0]
    if not has_zero(value.type):
        raise _UnstructuredError
    other = Builder(holder.location)
    sides = [value, other.zero(value.type)]
    holder.blocks[not home.side].ops += other.ops
    return add_result(holder, sides[::-1] if home.side else sides)


def _pass_through(loop: Op, value: Value) -> tuple[Value, Value]:
    """The test passes `value` on. Returns the loop's result, and the second block's argument."""
    loop.blocks[0].yields.append(value)
    loop.results.append(value.like())
    loop.blocks[1].arguments.append(value.like())
    loop.__post_init__()
    return loop.results[-1], loop.blocks[1].arguments[-1]


def _dominators_and_loops(graph: Sequence[Block]) -> tuple[dict[int, int], dict[int, set[int]]]:
    """Each block's nearest dominator, in reverse postorder, and the loop of each header."""
    order: list[int] = []
    pending, seen = [(0, list(graph[0].successors))], {0}
    while pending:
        if not pending[-1][1]:
            order.insert(0, pending.pop()[0])
        elif (target := pending[-1][1].pop()) not in seen:
            seen.add(target)
            pending.append((target, list(graph[target].successors)))
    sources = {each: [e for e in order if each in graph[e].successors] for each in order}
    # In a graph that can be lifted, an edge that leads back changes no dominator.
    above: dict[int, list[int]] = {}
    for position in order:
        first, *others = [above[each] for each in sources[position] if each in above] or [[]]
        above[position] = [*(e for e in first if all(e in other for other in others)), position]
    loops: dict[int, set[int]] = {}
    for header in order:
        inside = [each for each in sources[header] if order.index(each) >= order.index(header)]
        if any(header not in above[each] for each in inside):
            raise _UnstructuredError
        for each in inside:
            inside += (e for e in sources[each] if each != header and e not in inside)
            loops.setdefault(header, {header}).add(each)
    return {each: above[each][-2:][0] for each in order}, loops
