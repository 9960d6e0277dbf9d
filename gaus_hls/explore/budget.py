"""Seeks the fewest cycles within a budget: on the closed form first, and then on the netlist."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from dialect_adapters.software.directives.reading import unit_limits
from dialect_adapters.software.ir.program import Op, walk
from gaus_hls.codegen.probing import operator_area
from gaus_hls.explore.annealing import FactorSearch
from gaus_hls.explore.bodies import OperatorCost
from gaus_hls.explore.model import Choice, Forecast, FunctionModel
from gaus_hls.explore.scoring import Score, Scorer, fingerprint
from gaus_hls.explore.search import Search
from gaus_hls.rtl.area import Area
from gaus_hls.transforms.add_banks import SIMPLE_DUAL_PORT, memories
from gaus_hls.transforms.catalog import NESTS, rewritten, step
from gaus_hls.transforms.editing import Draft, Environment, Step, nests
from gaus_pass.mlir import Diagnostic, IRError, PassContext
from gaus_pass.mlir.library import Operator
from gaus_pass.options import DEVICE, Rewriting, counts_text, unit_counts
from gaus_pass.solver.budget import Budget

_NOMINAL_PERIOD = 10.0  # Without a clock, logic still must not grow without end.
_MAX_FINALISTS = 4
_LARGE = 8000  # ops and connections, which take far longer to build than to plan
_FEW_BODIES = 10
_MAX_EXPANDED_WORDS = 1 << 20
_AFTER_JAMMING = ("forward", "balance", "interleave", "narrow")
_FIGURES = {"dsp": "DSPs", "bram": "block RAMs", "lut": "LUTs", "ff": "flip-flops"}


class Finalist(NamedTuple):
    function: Draft
    score: Score
    area: Area


class _Proposal(NamedTuple):
    rank: tuple[float, float]
    model: FunctionModel
    groups: list[list[int]]
    choice: Choice
    estimate: Forecast


class BudgetSearch:
    """`environment` has the callees as they were written, before any search."""

    def __init__(
        self,
        limits: Mapping[str, int],
        scorer: Scorer,
        search: Search,
        environment: Environment,
        context: PassContext,
        budget: Budget,
    ) -> None:
        self._limits, self._scorer, self._search = limits, scorer, search
        self._environment = environment._replace(is_proved=True)
        self._context, self._budget = context, budget
        self._is_one_chip = context.options_of(Rewriting).budget == DEVICE
        self._limited_library = cache(lambda unit: environment.library.sharing([unit]))
        self._costs: dict[Hashable, OperatorCost] = {}
        self._most_units: dict[str, int] = {}
        self.remarks: list[Diagnostic] = []

    def best(self, function: Draft) -> Draft:
        start = self._search.cleaned(function, self._environment)
        models = [self._model(each) for each in self._forms(start)]
        plan = self._best_plan(models)
        finalists = list(self._finalists(plan))
        models[0].share_units(models[0].in_turn())
        unjammed = models[0].estimate(models[0].plain())
        fastest = min((each.score.cycles for each in finalists), default=math.inf)
        iterations = sum(each.runs * math.prod(each.trips) for each in models[0].bodies)
        # Skewing, or the reuse of words, may do more for a kernel that cannot be jammed.
        if fastest > iterations / 4 and not (finalists and self._budget.expired()):
            plain = self._search.best(function)
            for limits in ({}, plan.estimate.limits, dict.fromkeys(unjammed.limits, 1)):
                if self._fits(found := self._measured(self._limited(plain, limits))):
                    finalists.append(found)
                    break
        if not finalists:
            finalists.append(self._least(start, unjammed.limits))
        chosen = min(finalists, key=lambda e: (len(e.score.unmet), e.score.cycles, e.area))
        self._explain(chosen, plan)
        return chosen.function

    def _forms(self, function: Draft) -> list[Draft]:
        """Ways to cut it into perfect nests, with their sums in memory."""
        found: dict[Hashable, Draft] = {}
        function = self._rewritten(
            function, step("demote", in_place=True), step("narrow"), step("demote")
        )
        for depth, is_fine in ((None, False), (0, False), (1, False), (0, True)):
            expansion = step("expand", depth=depth, words=_MAX_EXPANDED_WORDS)
            cuts = (
                () if depth is None else (expansion, step("distribute", depth=depth, fine=is_fine))
            )
            form = self._rewritten(function, *cuts, step("sink"))
            found.setdefault(fingerprint(form), form)
        return list(found.values())

    def _model(self, function: Draft) -> FunctionModel:
        library, options = self._environment.library, self._context.options
        stated = unit_counts(options.units), unit_counts(options.pool), unit_limits(function)
        callees = [function, *self._environment.callees.values()]
        for name in {unit[0] for op in walk(callees) if (unit := self._cost_of(op).unit)}:
            own = stated[0].get(name) or library.unit(name).limit  # type: ignore[union-attr]
            if counts := list(filter(None, (own, *(each.get(name) for each in stated[1:])))):
                self._most_units[name] = min(counts)
        found = self._scorer.memories(function)
        return FunctionModel(function, found, self._environment, self._cost_of, self._most_units)

    def _cost_of(self, op: Op) -> OperatorCost:
        key = op.name, op.type_name, *((e.type, e.constant) for e in op.operands if not e.is_memory)
        if key not in self._costs:
            library = self._environment.library
            operator = library.describe(op.name, op.type_name) or Operator()
            period = self._context.options.cycle_time or _NOMINAL_PERIOD
            core, area = operator_area(op, operator, self._context)
            is_shared = operator.unit is not None and core is not None
            is_shared &= bool(operator.latency or area.dsp)
            if operator.unit and is_shared and library.is_measured:  # It will have a limit.
                limited = self._limited_library(operator.unit.name)
                operator = limited.describe(op.name, op.type_name) or operator
                core, area = operator_area(op, operator, self._context)
            self._costs[key] = OperatorCost(
                operator.latency or operator.delay / period,
                area,
                sum(library.bits(each.type) for each in op.operands) if is_shared else 0,
                (operator.unit.name, core) if operator.unit and is_shared else None,
                operator.occupancy,
            )
        return self._costs[key]

    def _best_plan(self, models: Sequence[FunctionModel]) -> _Proposal:
        """Short runs choose the form where plans take long. Several runs then differ by luck."""
        ways = [(each, groups) for each in models for groups in _groupings(each)]
        is_long = len(ways) > 1 and len(models[0].bodies) > _FEW_BODIES
        plans = [self._plan(*each, effort=0.25 if is_long else 1) for each in ways]
        plan = min(plans, key=lambda each: each.rank)
        is_far = plan.estimate.cycles > 1.15 * self._bound(plan.model)
        is_worth_more = plan.estimate.size > _LARGE or (is_far and len(plan.model.bodies) > 4)
        is_worth_more &= len(plan.model.bodies) <= _FEW_BODIES
        for seed in range(3 if is_worth_more else int(is_long)):
            found = self._plan(plan.model, plan.groups, seed=seed + 1)
            plan = min(plan, found, key=lambda each: each.rank)
        return plan

    def _bound(self, model: FunctionModel) -> int:
        """The cycles that the DSPs allow at best, or 0 if they set no bound."""
        work, most = sum(each.dsp_cycles for each in model.bodies), self._limits.get("dsp")
        return math.ceil(work / most) if most else 0

    def _plan(
        self,
        model: FunctionModel,
        groups: list[list[int]],
        limits: Mapping[str, float] | None = None,
        start: Choice | None = None,
        seed: int = 0,
        effort: float = 1,
    ) -> _Proposal:
        model.share_units(groups)
        seed += self._context.options.seed
        annealer = FactorSearch(model, limits or self._limits, seed, self._is_one_chip)
        choice, estimate = annealer.best(self._budget.share(0.2).scaled(effort), start)
        return _Proposal(annealer.rank(estimate), model, groups, choice, estimate)

    def _finalists(self, plan: _Proposal) -> Iterator[Finalist]:
        """What each takes corrects the closed form for the next."""
        seen, aimed = set[Choice](), dict[str, float](self._limits)
        for attempt in range(_MAX_FINALISTS):
            if plan.choice in seen:
                return
            seen.add(plan.choice)
            self._budget.report("finalists", attempt / _MAX_FINALISTS)
            if fits := self._fits(found := self._measured(self._realized(plan))):
                yield found
            is_off = not fits
            for name, most in self._limits.items():
                measured, modelled = (getattr(e.area, name) for e in (found, plan.estimate))
                is_off |= modelled > 0.9 * aimed[name] and measured < 0.92 * min(most, modelled)
                margin = 1 if measured == modelled else 0.98 - 0.04 * attempt * (measured > most)
                aimed[name] = margin * most * (modelled + 1) / (measured + 1)
            if not is_off or found.score.cycles == math.inf or self._budget.expired():
                return
            plan = self._plan(plan.model, plan.groups, aimed, plan.choice)

    def _realized(self, plan: _Proposal) -> Draft:
        model, choice, steps = plan.model, plan.choice, []
        function, numbered = model.function, memories(model.function)
        for memory, options, cost in zip(
            model.memories, choice.options, plan.estimate.memories, strict=True
        ):
            asked: dict[str, object] = {}
            if memory.is_free and math.prod(cost.banks) > 1:
                asked["factors"] = cost.banks
            if options[0]:
                asked["ports"] = 1 if memory.ports[options[0]] == SIMPLE_DUAL_PORT else 2
            steps += [step("bank", memory=numbered.index(memory.memref), **asked)] if asked else []
        by_tiling = {body.tiling: n for body, n in zip(model.bodies, choice.factors, strict=True)}
        function = self._rewritten(self._limited(function, plan.estimate.limits), *steps)
        every, spans, plain = nests(model.function), [], []
        fills = {each.fill[0] for each in model.tilings if each.fill}
        for position, nest in ((n, each) for n, each in enumerate(every) if each not in fills):
            own = [each for each in model.tilings if each.loops[0] in walk([nest])]
            first = position - (position > 0 and every[position - 1] in fills)
            if all(math.prod(by_tiling[each]) == 1 and not each.fill for each in own):
                plain.append(nest.location)
                continue
            # A loop that is unrolled fully is gone, so the last band goes first.
            jams = [
                step("jam", band=band, factors=by_tiling[each])
                for band, each in reversed(list(enumerate(own)))
                if math.prod(by_tiling[each]) > 1 or not each.is_boxed
            ]
            name = f"{first}-{position}" if first < position else str(position)
            spans.append(Step(name, (), (*jams, *map(step, _AFTER_JAMMING))))
        function = self._rewritten(function, *[Step(NESTS, (), tuple(spans))] * bool(spans))
        left = [n for n, e in enumerate(nests(function)) if e.location in plain and _is_small(e)]
        return self._search.with_better_nests(function, left)

    def _least(self, function: Draft, units: Mapping[str, int]) -> Finalist:
        found = self._measured(self._limited(function, dict.fromkeys(units, 1)), must_work=True)
        if not self._fits(found):
            needed = {n: max(most, getattr(found.area, n)) for n, most in self._limits.items()}
            given, least = counts_text(self._limits), counts_text(needed)
            message = f"no design fits budget={given}; the smallest one takes {found.area}"
            raise IRError(function, f"{message}, so budget={least} works")
        return found

    def _limited(self, function: Draft, limits: Mapping[str, int]) -> Draft:
        text = counts_text({name: count for name, count in sorted(limits.items()) if count})
        return self._rewritten(function, step("limit", units=text))

    def _measured(self, function: Draft, must_work: bool = False) -> Finalist:
        is_final = not self._limits.keys() <= {"dsp", "bram"}
        score, area = self._scorer.measure(
            function, self._limits, is_final=is_final, must_work=must_work
        )
        if score.has_checks and not self._fits(Finalist(function, score, area)):
            static = self._rewritten(function, step("static"))
            if static is not function and (found := self._measured(static)).score.cycles < math.inf:
                return found
        if score.flattened:
            function = self._rewritten(function, step("flatten", loop=score.flattened))
        return Finalist(function, score, area)

    def _fits(self, found: Finalist) -> bool:
        is_small = all(getattr(found.area, name) <= most for name, most in self._limits.items())
        return is_small and found.score.cycles < math.inf

    def _rewritten(self, function: Draft, *steps: Step) -> Draft:
        return rewritten(function, steps, self._environment)

    def _explain(self, chosen: Finalist, plan: _Proposal) -> None:
        shares = {n: getattr(chosen.area, n) / max(most, 1) for n, most in self._limits.items()}
        scarcest, cycles = max(shares, key=shares.__getitem__), chosen.score.cycles
        cause = f"its {_FIGURES[scarcest]} limit it, at {shares[scarcest]:.0%} of the budget"
        if shares[scarcest] < 0.75:
            body, cost = max(
                zip(plan.model.bodies, plan.estimate.bodies, strict=True),
                key=lambda e: e[1].cycles,
                default=(None, None),
            )
            cause = "more units would gain too little for their size"
            if body and cost and (cost.ii > 1 or not body.tiling):
                cause = "the dependences or the ports of its longest loop limit it, not the budget"
        messages = [f"the design takes an estimated {chosen.area}; {cause}"]
        if (bound := self._bound(plan.model)) and chosen.score.is_exact:
            messages.append(
                f"the budget's DSPs allow about {bound:,} cycles at best, and it takes "
                f"{cycles / bound:.2f} times that"
            )
        self.remarks = [Diagnostic("remark", each, chosen.function.location) for each in messages]


def _groupings(model: FunctionModel) -> Sequence[list[list[int]]]:
    one, other = model.in_turn(), model.side_by_side()
    has_streams = any(each.stream for op in model.function.body.ops for each in op.results)
    if not one or one == other:
        return [one]
    return [other] if has_streams and model.function.is_dataflow else [one, other]


def _is_small(nest: Op) -> bool:
    return len(walk([nest])) < 2000
