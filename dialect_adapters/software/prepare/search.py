"""Tries rewrites on a function and on each of its nests, and keeps those that schedule best."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial

from dialect_adapters.software.prepare import interchange
from dialect_adapters.software.prepare.banks import add_banks
from dialect_adapters.software.prepare.building import copy_of
from dialect_adapters.software.prepare.counters import derive_counters, narrow_counters
from dialect_adapters.software.prepare.dependences import Dependence, Matrix
from dialect_adapters.software.prepare.distribution import distribute, fuse
from dialect_adapters.software.prepare.divisions import reduce_strength
from dialect_adapters.software.prepare.expansion import demote, expand
from dialect_adapters.software.prepare.forwarding import forward
from dialect_adapters.software.prepare.inlining import inline_small
from dialect_adapters.software.prepare.loop_directives import mark_flattened
from dialect_adapters.software.prepare.parts import Part
from dialect_adapters.software.prepare.perfection import make_perfect
from dialect_adapters.software.prepare.program import (
    Block,
    Function,
    Kind,
    Op,
    holds_loops,
    loops,
    walk,
)
from dialect_adapters.software.prepare.reductions import balance, interleave
from dialect_adapters.software.prepare.registers import (
    promote_accumulators,
    promote_buffers,
    reuse_words,
)
from dialect_adapters.software.prepare.scoring import Score, Scorer, fingerprint
from dialect_adapters.software.prepare.simplifying import hoist_invariants, simplified
from gaus_pass.mlir.bindings import Location
from gaus_pass.solver.budget import Budget

#: It changes a function in place.
Rewrite = Callable[[Function], object]

# At effort 1, the search for one nest's order ends when it has scheduled this many ops.
_OPS_PER_NEST = 10_000
_OPS_PER_CALL = 40  # what a call of the scheduler costs by itself
_MAX_ROUNDS = 12
_MAX_SINGLE_NESTS = 16  # that are tried one by one, if all together are no gain


def rewritten(function: Function, *rewrites: Rewrite) -> Function:
    result = copy_of(function)
    for rewrite in rewrites:
        rewrite(result)
        result = simplified(result)
    return result


class Search:
    def __init__(self, scorer: Scorer, callees: Mapping[str, Function], budget: Budget) -> None:
        self._scorer, self._budget = scorer, budget
        self._inline = partial(inline_small, callees=callees)
        self._balance = partial(balance, latency=scorer.latency)
        self._interleave = partial(interleave, latency=scorer.latency)
        self._ops_left = 0
        #: For the location of a loop, a dependence that kept it from becoming the innermost.
        self.obstacles: list[tuple[Location, Dependence]] = []

    def best(self, function: Function) -> Function:
        """Goes on until a round gains nothing, so that another run finds nothing either."""
        score = partial(self._scorer.score, may_flatten=False)
        for _ in range(_MAX_ROUNDS):
            found = self._with_marks(self._round(function))
            if not score(found).beats(score(function)):
                break
            function = found
        return function

    def _round(self, function: Function) -> Function:
        for rewrite in (self._inline, derive_counters, promote_buffers, forward, reduce_strength):
            function = self._tried(function, rewrite)
        function = self._with_better_nests(function)
        for rewrite in (forward, self._balance, add_banks, narrow_counters):
            function = self._tried(function, rewrite)
        return function

    def _with_marks(self, function: Function) -> Function:
        flattened, marked = self._score(function).flattened, copy_of(function)
        for position, loop in enumerate(_loops_as_written(marked.body)):
            if position in flattened and not loop.directives.flatten:
                mark_flattened(loop)
                marked.note(loop, "flattened a nest")
        return marked

    def _score(self, function: Function) -> Score:
        self._ops_left -= _OPS_PER_CALL + _size(function)
        return self._scorer.score(function)

    def _is_spent(self) -> bool:
        return self._ops_left <= 0 or self._budget.expired()

    def _tried(self, function: Function, *rewrites: Rewrite) -> Function:
        """The result of `rewrites`, unless that is worse. Each one notes what it has done."""
        if self._budget.expired():
            return function
        found = copy_of(function)
        for rewrite in rewrites:
            history = found.history
            rewrite(found)
            found = simplified(found) if found.history != history else found
        if found.history == function.history:
            return function
        return found if self._score(found).beats(self._score(function)) else function

    def _better(self, one: Function, other: Function) -> Function:
        return other if other is not one and self._score(other).beats(self._score(one)) else one

    def _with_better_nests(self, function: Function) -> Function:
        """Nests may overlap in time, so one that is faster alone may still slow the whole."""
        count = len(_nests(function))
        found = self._tried(self._each_nest(function, self._nest, range(count)), add_banks)
        if (
            self._better(function, found) is function
            and found is not function
            and 1 < count <= _MAX_SINGLE_NESTS
        ):
            for position in reversed(range(count)):
                function = self._better(function, self._each_nest(function, self._nest, [position]))
        else:
            function = self._better(function, found)
        return self._better(function, self._fused_at_top(function))

    def _each_nest(
        self, function: Function, improve: Callable[[Function], Function], positions: Sequence[int]
    ) -> Function:
        result, is_changed = copy_of(function), False
        nests = _nests(result)
        for position in positions:
            part = Part(result, [nests[position]])
            if (better := improve(part.alone)) is not part.alone:
                part.put_back(better)
                is_changed = True
        return simplified(result) if is_changed else function

    def _nest(self, nest: Function) -> Function:
        self._ops_left = self._budget.steps(_OPS_PER_NEST)
        best = self._finished(nest)
        seen: set[Hashable] = set()
        for rewrites in _shapes(_depth(nest.body)):
            if self._score(best).is_ideal or self._is_spent():
                break
            shape = rewritten(nest, *rewrites)
            self._ops_left -= _size(nest)
            if (key := fingerprint(shape)) not in seen:
                seen.add(key)
                ordered = self._each_nest(shape, self._ordered, range(len(_nests(shape))))
                best = self._better(best, self._fused(ordered))
        return best

    def _finished(self, nest: Function) -> Function:
        """The rewrites that keep the order of the loops, and may stand in the way of another."""
        at_top = partial(promote_accumulators, outermost_only=True)
        for rewrite in (forward, promote_buffers, at_top):
            nest = self._tried(nest, rewrite)
        # These put ops between the loops, which a flattened nest at II 1 can only lose by.
        if (score := self._score(nest)).ii != 1 or not score.flattened:
            for rewrites in (
                (promote_accumulators,),
                (reuse_words,),
                (self._balance, self._interleave),
                (promote_accumulators, self._balance, self._interleave),
            ):
                nest = self._tried(nest, *rewrites)
        return self._tried(self._tried(nest, hoist_invariants), add_banks)

    def _ordered(self, nest: Function) -> Function:
        """The best order of each band in turn, while the others keep theirs."""
        start = rewritten(nest, partial(make_perfect, with_guards=False))
        best = start
        for index in range(len(interchange.bands(start))):
            best = self._best_order(best, index)
        finished = self._finished(best)
        if best is start or self._score(finished).ii == 1:
            return finished
        return self._better(finished, self._finished(start))

    def _best_order(self, start: Function, index: int) -> Function:
        bands = interchange.bands(start)
        if index >= len(bands) or self._is_spent():
            return start
        band, best, score = bands[index], start, self._score(self._forwarded(start))
        if score.is_ideal:
            return start
        matrices, obstacles = interchange.candidates(band)
        for matrix in matrices:
            if (
                score.is_ideal
                or self._is_spent()
                or (interchange.is_skew(matrix) and score.ii == 1)
            ):
                break
            found = rewritten(start, partial(_transform, index=index, matrix=matrix))
            if (other := self._score(self._forwarded(found))).beats(score):
                best, score = found, other
        self.obstacles += obstacles[:1] if score.ii > 1 else []
        return best

    def _forwarded(self, nest: Function) -> Function:
        return rewritten(nest, forward)

    def _fused(self, function: Function) -> Function:
        index = 0
        while index < len(loops(function.body)) and not self._is_spent():
            found = copy_of(function)
            if _fuse_throughout(found, *loops(found.body)[index]):
                found = rewritten(simplified(found), forward, promote_buffers)
                if self._better(function, found) is found:
                    function, index = found, -1
            index += 1
        return function

    def _fused_at_top(self, function: Function) -> Function:
        result, is_changed, position = copy_of(function), False, 0
        while position + 1 < len(nests := _nests(result)) and not self._budget.expired():
            first, last = (result.body.ops.index(nests[position + each]) for each in (0, 1))
            part = Part(result, result.body.ops[first : last + 1])
            self._ops_left = self._budget.steps(_OPS_PER_NEST)
            found = copy_of(part.alone)
            outermost = _nests(found)[0]
            if outermost.kind is Kind.LOOP and _fuse_throughout(found, found.body, outermost):
                found = self._ordered(simplified(found))
                if self._score(found).cycles < self._score(part.alone).cycles:
                    part.put_back(found)
                    result, is_changed = simplified(result), True
                    continue
            position += 1
        return result if is_changed else function


def _shapes(depth: int) -> Iterator[Sequence[Rewrite]]:
    """Ways to cut a nest into perfect ones, whose loops can then be ordered."""
    sink = partial(make_perfect, with_guards=False)
    yield (sink,)
    yield demote, partial(expand, from_depth=math.inf), partial(make_perfect, with_guards=True)
    for is_fine in (False, True):
        for level in range(depth if is_fine else depth - 1):

            def split(function: Function, level: int = level, is_fine: bool = is_fine) -> None:
                distribute(function, function.body, level, is_fine)

            yield (split,)
            yield demote, partial(expand, from_depth=level), split


def _transform(function: Function, index: int, matrix: Matrix) -> None:
    band = interchange.bands(function)[index]
    outermost = band[0].like(results=[], blocks=[])
    if interchange.transform(band, matrix):
        order = [list(row).index(1) + 1 for row in matrix]
        text = f"put its loops in the order {', '.join(map(str, order))}"
        function.note(
            outermost, "skewed its two inner loops" if interchange.is_skew(matrix) else text
        )


def _fuse_throughout(function: Function, block: Block, first: Op) -> bool:
    """Fuses `first` with the next loop, and then the two loops that meet inside those."""
    last = [op for op in first.body.ops if op.kind is Kind.LOOP][-1:]
    joined = fuse(function, block, first)
    if joined and last:
        _fuse_throughout(function, joined.body, last[0])
    return joined is not None


def _size(function: Function) -> int:
    return sum(1 for _ in walk(function.body.ops))


def _nests(function: Function) -> list[Op]:
    return [op for op in function.body.ops if op.kind is Kind.LOOP or holds_loops(op)]


def _depth(block: Block) -> int:
    inner = ((op.kind is Kind.LOOP) + _depth(each) for op in block.ops for each in op.blocks)
    return max(inner, default=0)


def _loops_as_written(block: Block) -> Iterator[Op]:
    """In the order of `Writer.loops`."""
    for op in block.ops:
        for inner in op.blocks:
            yield from _loops_as_written(inner)
        if op.kind is Kind.LOOP:
            yield op
