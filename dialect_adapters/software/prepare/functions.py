"""Prepares the functions of a module, callees first, and writes those that have changed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dialect_adapters.software.prepare.aliasing import aliased_functions
from dialect_adapters.software.prepare.explaining import remarks
from dialect_adapters.software.prepare.inlining import inline_asked
from dialect_adapters.software.prepare.program import Function, Kind, Op, walk
from dialect_adapters.software.prepare.reading import OUTPUTS, read_function
from dialect_adapters.software.prepare.scoring import Score, Scorer, symbols_used
from dialect_adapters.software.prepare.search import Search, rewritten
from dialect_adapters.software.prepare.simplifying import simplified
from dialect_adapters.software.prepare.unrolling import unroll
from gaus_pass.mlir import Diagnostic, PassContext, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.reading import Adapters
from gaus_pass.options import Unrolling
from gaus_pass.solver.budget import Budget


def prepare_functions(
    ops: Sequence[Operation], context: PassContext, adapters: Adapters, budget: Budget
) -> None:
    """Nothing is written until all are prepared."""
    by_module = defaultdict[Operation, list[Operation]](list)
    for op in ops:
        around = list(ir.ancestors(op))
        if ir.blocks(op) and not any(each.name == "func.func" for each in around):
            by_module[around[0] if around else op].append(op)
    factor = context.options_of(Unrolling).unroll
    modules = [_Module(*each, context, adapters, budget, factor) for each in by_module.items()]
    for module in modules:
        module.write()
    # A callee may have lost, by inlining, the last call that made its arguments alias.
    for module in modules:
        if module.aliased:
            again = context.fresh()
            again.options = replace(context.options, explain=False)
            if module.aliased != aliased_functions(module.ops, again):
                _Module(module.op, list(module.ops.values()), again, adapters, budget, 1).write()


class _Module:
    def __init__(
        self,
        module: Operation,
        functions: Sequence[Operation],
        context: PassContext,
        adapters: Adapters,
        budget: Budget,
        factor: int,
    ) -> None:
        self.op, self._context, self._budget, self._factor = module, context, budget, factor
        self.ops = {ir.string(op, "sym_name") or "": op for op in functions}
        self._scorer = scorer = Scorer(module, context, adapters)
        scorer.symbols |= self.ops
        self._callees = {
            name: [each for each in dict.fromkeys(symbols_used(op)) if each in self.ops]
            for name, op in self.ops.items()
        }
        order = _callees_first(self._callees)
        self.aliased = aliased_functions(self.ops, context)
        self._latest: dict[str, Function] = {}
        #: What the directives alone make of each function that has any to carry out.
        self._asked: dict[str, Function] = {}
        self._remarks: dict[str, list[Diagnostic]] = {}
        self._before = {name: scorer.of_input(name) for name in order}
        for done, name in enumerate(order):
            budget.report("prepare", done / len(order))
            if len(ir.blocks(op := self.ops[name])) == 1:
                self._prepare(read_function(op, context, name in self.aliased))
            else:
                context.warn(op, "this function is not prepared, as it has several blocks")
        self._undo_what_slows_callers(order)

    def write(self) -> None:
        """An op may be copied from another function, so none is erased before all are written."""
        replaced = [(self.ops[name], each) for name, each in self._scorer.replaced.items()]
        outdated = [op for function, _ in replaced for op in ir.children(function)]
        for op, function in replaced:
            self._scorer.writer.body(function, ir.blocks(op)[0])
        for op in reversed(outdated):
            op.erase()
        for function in self.ops.values():
            for op in ir.walk(function):
                ir.remove(op, *OUTPUTS)
        self._context.diagnostics += (each for found in self._remarks.values() for each in found)

    def _prepare(self, given: Function) -> None:
        name, scorer = given.name, self._scorer
        start = rewritten(simplified(given), lambda each: inline_asked(each, self._latest))
        start = rewritten(start, self._unroll)
        search = Search(scorer, self._latest, self._budget)
        best = search.best(start)
        after, before = scorer.score(best, may_flatten=False), self._before[name]
        if start.history:
            self._asked[name] = start
            if _is_slower(after, before):
                cycles = f"{after.cycles:,.0f} cycles, and {before.cycles:,.0f} without"
                message = f"with its loops unrolled as asked, this function takes {cycles}"
                if after.is_exact:
                    self._context.warn(self.ops[name], message)
        else:
            # Merely reading a function and writing it may have cost cycles.
            before = scorer.of_input(name) if self._callees[name] else before
            if _is_slower(after, before) or not (
                best.history or _is_slower(before, after) or _has_fewer_ops(best, given)
            ):
                best = given
        if best is not given:
            scorer.replaced[name] = best
        self._latest[name] = start if best is given else best
        scorer.work_of[name] = after.cost[0]
        if self._context.options.explain:
            scores = self._before[name], before if best is given else after
            self._remarks[name] = list(remarks(given, best, scores, search.obstacles, scorer))

    def _unroll(self, function: Function) -> None:
        def warn(op: Op, message: str) -> None:
            self._context.diagnostics.append(Diagnostic("warning", message, op.location))

        unroll(function, self._factor, warn)

    def _undo_what_slows_callers(self, order: Sequence[str]) -> None:
        """A callee that is faster alone may still fit its caller worse."""
        scorer = self._scorer
        for name in (each for each in order if self._callees[each]):
            below = _callees_first(self._callees, name)
            changed = [each for each in below if each in scorer.replaced]
            if changed and self._asked.keys().isdisjoint(below):
                now = scorer.rescore(name)
                for each in changed if _is_slower(now, self._before[name]) else ():
                    del scorer.replaced[each]
                    self._remarks.pop(each, None)


def _is_slower(one: Score, other: Score) -> bool:
    return one.is_exact < other.is_exact or (
        one.is_exact == other.is_exact and one.cycles > other.cycles
    )


def _has_fewer_ops(one: Function, other: Function) -> bool:
    def count(function: Function) -> int:
        made_up = (Kind.APPLY, Kind.COPY)
        return sum(op.kind not in made_up for op in walk(function.body.ops))

    return count(one) < count(other)


def _callees_first(callees: Mapping[str, Sequence[str]], *roots: str) -> list[str]:
    """All functions, or those below `roots`. A cycle of calls is cut anywhere."""
    order: dict[str, None] = {}
    pending, opened = list(roots or callees)[::-1], set()
    while pending:
        if (name := pending[-1]) in opened:
            order[pending.pop()] = None
        else:
            opened.add(name)
            pending += (each for each in callees[name] if each not in opened)
    return list(order)
