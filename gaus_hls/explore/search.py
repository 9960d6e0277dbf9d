"""Tries rewrites on a function and on each of its nests, and keeps those that schedule best."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, walk
from gaus_hls.explore.scoring import Score, Scorer, fingerprint
from gaus_hls.transforms import interchange
from gaus_hls.transforms.catalog import rewritten, step, with_nests
from gaus_hls.transforms.coalesce import irregular_loop_in
from gaus_hls.transforms.dependences import Dependence
from gaus_hls.transforms.editing import Draft, Environment, Step, loops, nests
from gaus_pass.mlir.bindings import Location
from gaus_pass.solver.budget import Budget

# At effort 1, the search for one nest's order ends when it has scheduled this many ops.
_OPS_PER_NEST = 10_000
_OPS_PER_CALL = 40  # what a call of the scheduler costs by itself
_MAX_ROUNDS = 12
_EMPTY_RUNS = 1.5  # times as long may a run with no trip take, once its loop is coalesced
_MAX_INLINED_OPS = 2_000  # under a budget
_MAX_SINGLE_NESTS = 16  # that are tried one by one, if all together are no gain


class Search:
    def __init__(self, scorer: Scorer, environment: Environment, budget: Budget) -> None:
        self._scorer, self._budget = scorer, budget
        self._environment = environment._replace(is_proved=True)
        self._ops_left = 0
        #: The nests for which nothing better was found.
        self._settled: set[Hashable] = set()
        #: For the location of a loop, a dependence that kept it from becoming the innermost.
        self.obstacles: list[tuple[Location, Dependence]] = []

    def best(self, function: Draft) -> Draft:
        """Goes on until a round gains nothing, so that another run finds nothing either."""
        score = partial(self._scorer.score, may_flatten=False)
        for _ in range(_MAX_ROUNDS):
            found = self._round(function)
            if flattened := self._score(found).flattened:
                found = self._rewritten(found, step("flatten", loop=flattened))
            if not score(found).beats(score(function)):
                break
            function = found
        if self._scorer.is_dynamic:
            function = _each_nest(function, self._coalesced, range(len(nests(function))))
        return function

    def cleaned(self, function: Draft, environment: Environment) -> Draft:
        """With its callees inside, and the rewrites that no order of its loops depends on."""
        for _ in range(_MAX_ROUNDS):
            if _size(function) < _MAX_INLINED_OPS:
                inline = step("inline", ops=_MAX_INLINED_OPS, tasks=True)
                function = rewritten(function, [inline], environment)
        return self._rewritten(function, "derive-counters", "reduce-strength", "unroll-short")

    def with_better_nests(self, function: Draft, positions: Sequence[int]) -> Draft:
        return _each_nest(function, self._nest, positions)

    def _round(self, function: Draft) -> Draft:
        for name in ("inline", "derive-counters", "promote-buffers", "forward", "reduce-strength"):
            function = self._tried(function, name)
        function = self._with_the_best_nests(self._in_blocks(self._tried(function, "unroll-short")))
        for name in ("forward", "compare-subscripts", "balance", "add-banks"):
            function = self._tried(function, name)
        function = self._tried(self._tried(function, "add-ports"), "add-banks", "add-ports")
        for name in ("narrow", "pipeline"):
            function = self._tried(function, name)
        return self._speculated(function) if self._scorer.is_dynamic else function

    def _speculated(self, function: Draft) -> Draft:
        """These add work, so they must save cycles."""
        for each in (step("speculate-loads", repeated=True), "speculate-loads", "delay-choices"):
            found = self._tried(function, each)
            if found is not function and self._score(found).cycles < self._score(function).cycles:
                function = found
        return function

    def _score(self, function: Draft) -> Score:
        self._ops_left -= _OPS_PER_CALL + _size(function)
        return self._scorer.score(function)

    def _is_spent(self) -> bool:
        return self._ops_left <= 0 or self._budget.expired()

    def _rewritten(self, function: Draft, *steps: Step | str) -> Draft:
        every = [step(each) if isinstance(each, str) else each for each in steps]
        return rewritten(function, every, self._environment)

    def _tried(self, function: Draft, *steps: Step | str) -> Draft:
        """The result of `steps`, unless that is worse."""
        is_late = self._budget.expired()
        return function if is_late else self._better(function, self._rewritten(function, *steps))

    def _better(self, one: Draft, other: Draft) -> Draft:
        return other if other is not one and self._score(other).beats(self._score(one)) else one

    def _with_the_best_nests(self, function: Draft) -> Draft:
        """Nests may overlap in time, so one that is faster alone may still slow the whole."""
        count = len(nests(function))
        found = self._tried(_each_nest(function, self._nest, range(count)), "add-banks")
        better = self._better(function, found)
        if better is not found and 1 < count <= _MAX_SINGLE_NESTS:
            for position in reversed(range(count)):
                better = self._better(better, _each_nest(better, self._nest, [position]))
        return self._better(better, self._fused_at_top(better))

    def _nest(self, nest: Draft) -> Draft:
        if fingerprint(nest) in self._settled:
            return nest
        self._ops_left = self._budget.steps(_OPS_PER_NEST)
        best = self._finished(nest)
        seen: set[Hashable] = set()
        for steps in _shapes(_depth(nest.body)):
            if self._score(best).is_ideal or self._is_spent():
                break
            shape = self._rewritten(nest, *steps)
            self._ops_left -= _size(nest)
            if (key := fingerprint(shape)) not in seen:
                seen.add(key)
                ordered = _each_nest(shape, self._ordered, range(len(nests(shape))))
                best = self._better(best, self._fused(ordered))
        self._settled.update([fingerprint(nest)] if best is nest else ())
        return best

    def _finished(self, nest: Draft) -> Draft:
        """The rewrites that keep the order of the loops, and may stand in the way of another."""
        for each in ("forward", "promote-buffers", step("promote-accumulators", outermost=True)):
            nest = self._tried(nest, each)
        # These put ops between the loops, which a flattened nest at II 1 can only lose by.
        if (score := self._score(nest)).ii != 1 or not score.flattened:
            for names in (
                ("promote-accumulators",),
                ("reuse-words",),
                ("balance", "interleave"),
                ("promote-accumulators", "balance", "interleave"),
            ):
                nest = self._tried(nest, *names)
        return self._tried(self._tried(nest, "hoist"), "add-banks")

    def _in_blocks(self, function: Draft) -> Draft:
        """This comes before the nests, whose rewrites would work around the lack of ports."""
        start = self._rewritten(function, "forward")
        if (found := self._rewritten(start, step("add-banks", blocks=True))) is start:
            return function
        found, cyclic = (
            self._tried(found, "add-ports"),
            self._tried(start, "add-banks", "add-ports"),
        )
        cycles = [self._score(each).cycles for each in (found, cyclic, start)]
        return found if cycles[0] <= cycles[1] and cycles[0] < cycles[2] else function

    def _coalesced(self, nest: Draft) -> Draft:
        """The trips are not known, so it must be no slower for any number of them but 0."""
        for number, (_, loop) in enumerate(loops(nest.body)):
            if irregular_loop_in(loop) and not self._budget.expired():
                found = self._rewritten(nest, step("coalesce", loop=number), "forward")
                found = self._speculated(found)
                before, after = self._score(nest), self._score(found)
                is_no_slower = after.ii <= min(before.ii, _EMPTY_RUNS * before.overhead)
                if is_no_slower and after.worst_ii <= before.worst_ii and after.beats(before):
                    return found
        return nest

    def _ordered(self, nest: Draft) -> Draft:
        """The best order of each band in turn, while the others keep theirs."""
        best = start = self._rewritten(nest, "sink")
        for index in range(len(interchange.bands(start))):
            best = self._best_order(best, index)
        finished = self._finished(best)
        if best is start or self._score(finished).ii == 1:
            return finished
        return self._better(finished, self._finished(start))

    def _best_order(self, start: Draft, band: int) -> Draft:
        bands = interchange.bands(start)
        if band >= len(bands) or self._is_spent():
            return start
        best, score = start, self._score(self._rewritten(start, "forward"))
        if score.is_ideal:
            return start
        orders, factors, obstacles = interchange.candidates(bands[band])
        steps = [step("interchange", band=band, order=each) for each in orders]
        for each in (*steps, *(step("skew", band=band, factor=n) for n in factors)):
            if score.is_ideal or self._is_spent() or (each not in steps and score.ii == 1):
                break
            found = self._rewritten(start, each)
            if (other := self._score(self._rewritten(found, "forward"))).beats(score):
                best, score = found, other
        self.obstacles += obstacles[:1] if score.ii > 1 else []
        return best

    def _fused(self, function: Draft) -> Draft:
        number = 0
        while number < len(loops(function.body)) and not self._is_spent():
            if (found := self._rewritten(function, step("fuse", loop=number))) is not function:
                found = self._rewritten(found, "forward", "promote-buffers")
                if self._better(function, found) is found:
                    function, number = found, -1
            number += 1
        return function

    def _fused_at_top(self, function: Draft) -> Draft:
        def fused(pair: Draft, _: object) -> Draft:
            self._ops_left = self._budget.steps(_OPS_PER_NEST)
            if (found := self._rewritten(pair, "fuse")) is not pair:
                found = self._ordered(found)
            is_faster = found is not pair and self._score(found).cycles < self._score(pair).cycles
            return found if is_faster else pair

        position = 0
        while position + 1 < len(nests(function)) and not self._budget.expired():
            found = with_nests(function, [(position, position + 1)], fused)
            function, position = found, position + (found is function)
        return function


def _each_nest(
    function: Draft, improve: Callable[[Draft], Draft], positions: Sequence[int]
) -> Draft:
    return with_nests(function, [(each, each) for each in positions], lambda part, _: improve(part))


def _shapes(depth: int) -> Iterator[Sequence[Step | str]]:
    """Ways to cut a nest into perfect ones, whose loops can then be ordered."""
    yield ("sink",)
    yield "demote", "expand", step("sink", guards=True)
    for is_fine in (False, True):
        for level in range(depth if is_fine else depth - 1):
            split = step("distribute", depth=level, fine=is_fine)
            yield (split,)
            yield "demote", step("expand", depth=level), split


def _size(function: Draft) -> int:
    return len(walk(function.body.ops))


def _depth(block: Block) -> int:
    inner = ((op.kind is Kind.FOR) + _depth(each) for op in block.ops for each in op.blocks)
    return max(inner, default=0)
