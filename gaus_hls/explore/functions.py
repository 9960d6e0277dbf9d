"""Prepares the functions of a module, callees first, and writes those that have changed."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dialect_adapters.software.analysis.calls import Program
from dialect_adapters.software.directives.memories import MEMORY_ATTRIBUTES, OUTPUT
from dialect_adapters.software.directives.reading import BUDGET, LIMITS
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Function, Op, walk
from gaus_hls.explore.budget import BudgetSearch
from gaus_hls.explore.explaining import remarks
from gaus_hls.explore.scoring import Score, Scorer
from gaus_hls.explore.search import Search
from gaus_hls.transforms.catalog import parse_steps, rewritten, step
from gaus_hls.transforms.editing import Draft, Environment, Step
from gaus_hls.transforms.inline import inline_asked
from gaus_hls.transforms.legalize import legalized
from gaus_hls.transforms.lowering import lowered, reassociated
from gaus_hls.transforms.normalize import OUTPUTS, normalized
from gaus_hls.transforms.outputs import overwritten
from gaus_hls.transforms.simplify import simplified
from gaus_hls.transforms.writing import erase_old_body, mark_arguments, write_body, write_directives
from gaus_pass.mlir import Diagnostic, IRError, PassContext, ir
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.mlir.design.reading import Adapters
from gaus_pass.mlir.library import Library
from gaus_pass.model.errors import OptionError
from gaus_pass.options import DEVICE, Rewriting, area_limits, counts_text
from gaus_pass.solver.budget import Budget
from gaus_pass.support.spelling import did_you_mean


class Preparation:
    """That of `ops`, which lie in one module. It searches unless it is given `rewrites`."""

    def __init__(
        self,
        ops: Sequence[Operation],
        context: PassContext,
        adapters: Adapters,
        budget: Budget,
        asked: Rewriting,
    ) -> None:
        self._context, self._adapters, self._budget = context, adapters, budget
        self._ops = {ir.string(op, "sym_name") or "": op for op in ops}
        # A draft is made by taking a function apart, so the scorer has its own.
        given, self._program = (Program.around(ops[0], context.fresh()) for _ in range(2))
        self._aliases = _aliases(given)
        module = next(ir.ancestors(ops[0]), ops[0])
        self._scorer = scorer = Scorer(module, given, context, adapters)
        self._callees = {
            name: [e.symbol for _, e in given.calls[given.functions[name]] if e.symbol in self._ops]
            for name in self._ops
        }
        self._latest: dict[str, Draft] = {}
        self._unsearched: dict[str, Draft] = {}
        self._environment = Environment(
            self._latest, scorer.latency, self._warn, context.library, _free_globals(given)
        )
        self._options, self._limits = asked, _limits(asked.budget, context.library)
        steps = None if asked.rewrites is None else parse_steps(asked.rewrites)
        #: The functions that have directives to carry out.
        self._asked: set[str] = set()
        self._remarks: dict[str, list[Diagnostic]] = {}
        self._outputs: dict[str, list[int]] = {}
        self._labels = {name: _label(name, position) for position, name in enumerate(self._ops)}
        self._steps, self._taken = steps, set[tuple[int, int]]()
        order = _callees_first(self._callees)
        self._before = {name: scorer.of_function(name, as_given=True) for name in order}
        for done, name in enumerate(order):
            budget.report("prepare", done / len(order))
            self._prepare(self._program.functions[name])
        if steps is None:
            self._undo_what_slows_callers(order)

    def check_steps(self, module: Operation) -> None:
        """Nothing that was asked for may go unused in silence."""
        labels = list(self._labels.values())
        for position, each in enumerate(self._steps or ()):
            if each.name[0] == "@" and each.name not in labels:
                raise IRError(
                    module, f"there is no function '{each.name}'{did_you_mean(each.name, labels)}"
                )
            owner, steps = (each.name, each.nested or ()) if each.name[0] == "@" else ("", [each])
            for inner, asked in enumerate(steps):
                if (position, inner) not in self._taken:
                    message = f"the rewrite '{asked}' changes nothing{owner and f' in {owner}'}"
                    self._context.warn(next(iter(self._ops.values())), message)

    def write(self) -> None:
        """An op may be copied from another function, so none is erased before all are written."""
        replaced = [(self._ops[name], each) for name, each in self._scorer.replaced.items()]
        outdated = {op: ir.operations(ir.blocks(op)[0]) for op, _ in replaced}
        for op, function in replaced:
            write_directives(legal := legalized(function), op, self._program.symbols)
            write_body(legal, ir.blocks(op)[0])
        for op, function in replaced:
            if LIMITS in function.attributes and not function.is_called:
                for name in _callees_first(self._callees, function.symbol):
                    self._ops[name].attributes[LIMITS] = op.attributes[LIMITS]
        for name, function in self._latest.items() if self._limits else ():
            if not function.is_called:
                text = counts_text(self._limits)
                self._ops[name].attributes[BUDGET] = ir_of(function.location).StringAttr.get(text)
        for name, positions in self._outputs.items():
            mark_arguments(self._ops[name], positions, OUTPUT)
        for op, old in outdated.items():
            erase_old_body(op, old)
        for function in self._ops.values():
            for op in ir.walk(function):
                ir.remove(op, *OUTPUTS)
        self._erase_inlined()
        self._context.diagnostics += (each for found in self._remarks.values() for each in found)
        # A callee may have lost, by inlining, the last call that made its arguments alias.
        if self._aliases and self._steps is None and not self._limits:
            again, ops = self._context.fresh(), list(self._ops.values())
            again.options, again.kernels = replace(again.options, explain=False), set(ops)
            if _aliases(Program.around(ops[0], again.fresh())) != self._aliases:
                Preparation(ops, again, self._adapters, self._budget, Rewriting()).write()

    def _erase_inlined(self) -> None:
        """A private function that has lost its last call would be built as a module of its own."""
        called = {name for names in self._callees.values() for name in names}
        private = [n for n in called if ir.string(self._ops[n], "sym_visibility") == "private"]
        if not (private and self._scorer.replaced):
            return
        named = {}
        for top in ir.children(self._ops[private[0]].parent):
            stated = (each for op in ir.walk(top) for each in ir.attributes(op).values())
            named[top] = " ".join(
                str(each) for each in stated if "Dense" not in type(each).__name__
            )
        for name in reversed(_callees_first(self._callees)):
            symbol = str(ir_of(self._ops[name]).FlatSymbolRefAttr.get(name))
            mention = re.compile(rf"{re.escape(symbol)}(?![\w$.-])")
            if name in private and not any(map(mention.search, named.values())):
                del named[self._ops[name]]
                self._ops.pop(name).erase()

    def _prepare(self, function: Function) -> None:
        name, scorer, size = function.symbol, self._scorer, _size(function)
        copies, written = _copies(function), normalized(function, self._program)
        if (given := lowered(written, self._latest)) is not written:
            self._before[name] = scorer.score(given, may_flatten=False)
        inline_asked(start := given.copy(), self._latest)
        start = simplified(start) if start.is_changed else given
        if self._context.options.interface == "axi" and not start.is_called:
            self._outputs[name] = overwritten(start)
        start = reassociated(start) if self._options.reassociate else start
        start = rewritten(start, [step("unroll", factor=self._options.unroll)], self._environment)
        start.steps, search = (), Search(scorer, self._environment, self._budget)
        self._unsearched[name] = start
        if self._limits and self._steps is None and not start.is_called:
            self._fill_budget(given, start, search)
            return
        best = search.best(start) if self._steps is None else self._as_told(start)
        after, before = scorer.score(best, may_flatten=False), self._before[name]
        is_kept = bool(start.history) or (self._steps is not None and best is not start)
        if start.history:
            self._asked.add(name)
            if _is_slower(after, before) and after.is_exact:
                cycles = f"{after.cycles:,.0f} cycles, and {before.cycles:,.0f} without"
                self._warn(given, f"with its loops unrolled as asked, this function takes {cycles}")
        elif _copies(given) < copies:  # Only as a loop can a copy be built.
            self._asked.add(name)
            is_kept = True
        elif self._steps is None:
            # Merely reading a function and writing it may have cost cycles.
            before = scorer.of_function(name, as_given=True) if self._callees[name] else before
            has_gain = bool(best.history) or _is_slower(before, after) or _size(best) < size
            is_kept = has_gain and not _is_slower(after, before)
        if is_kept:
            scorer.replaced[name] = best
        self._latest[name], scorer.work_of[name] = best if is_kept else start, after.cost[0]
        self._explain(given, best if is_kept else given, search, None if is_kept else before)

    def _fill_budget(self, given: Draft, start: Draft, search: Search) -> None:
        name, scorer = start.symbol, self._scorer
        below = _callees_first(self._callees, name)
        scorer.replaced |= {each: self._latest[each] for each in below if each in self._latest}
        environment = self._environment._replace(callees=self._unsearched)
        filling = BudgetSearch(
            self._limits, scorer, search, environment, self._context, self._budget
        )
        self._latest[name] = scorer.replaced[name] = best = filling.best(start)
        self._asked.add(name)
        self._explain(given, best, search)
        self._remarks.get(name, [])[-1:-1] = filling.remarks

    def _explain(
        self, given: Draft, best: Draft, search: Search, after: Score | None = None
    ) -> None:
        if self._context.options.explain:
            name, scorer = given.symbol, self._scorer
            scores = self._before[name], after or scorer.score(best, may_flatten=False)
            plan = (
                None if after else Step(self._labels[name], (), best.steps or (step("simplify"),))
            )
            self._remarks[name] = list(remarks(given, best, scores, search.obstacles, scorer, plan))

    def _as_told(self, function: Draft) -> Draft:
        for position, each in enumerate(self._steps or ()):
            is_own = each.name == self._labels[function.symbol]
            for inner, asked in enumerate(
                each.nested or () if is_own else [each] * (each.name[0] != "@")
            ):
                if (found := rewritten(function, [asked], self._environment)) is not function:
                    self._taken.add((position, inner))
                function = found
        return function

    def _warn(self, op: Op, message: str) -> None:
        self._context.diagnostics.append(Diagnostic("warning", message, op.location))

    def _undo_what_slows_callers(self, order: Sequence[str]) -> None:
        """A callee that is faster alone may still fit its caller worse."""
        scorer = self._scorer
        for name in (each for each in order if self._callees[each]):
            below = _callees_first(self._callees, name)
            changed = [each for each in below if each in scorer.replaced]
            if changed and self._asked.isdisjoint(below):
                now = scorer.of_function(name, as_given=False)
                for each in changed if _is_slower(now, self._before[name]) else ():
                    del scorer.replaced[each]
                    self._remarks.pop(each, None)


def _limits(budget: str | None, library: Library) -> dict[str, int]:
    if budget == DEVICE and library.device is None:
        raise OptionError("budget=device needs a library that states its 'device', as ecp5 does")
    return area_limits(library.device if budget == DEVICE else budget)


def _free_globals(program: Program) -> set[str]:
    users = Counter(
        name
        for function in program.functions.values()
        for name in {ir.string(op, "name") for op in walk([function]) if op.kind is Kind.GLOBAL}
    )
    declared = ((name, op) for name, op in program.symbols.items() if users[name] == 1)
    return {name for name, op in declared if not any(e in op.attributes for e in MEMORY_ATTRIBUTES)}


def _label(name: str, position: int) -> str:
    """How a sequence of rewrites names a function."""
    return f"@{name}" if re.fullmatch(r"[A-Za-z_][\w$.-]*", name, re.ASCII) else f"@{position}"


def _aliases(program: Program) -> dict[str, object]:
    found = {n: [v.storages for v in each.body.arguments] for n, each in program.functions.items()}
    return {name: each for name, each in found.items() if any(len(e) > 1 for e in each)}


def _is_slower(one: Score, other: Score) -> bool:
    return (not one.is_exact, one.cycles) > (not other.is_exact, other.cycles)


def _size(function: Function) -> int:
    return sum(op.kind is not Kind.APPLY for op in walk(function.body.ops))


def _copies(function: Function) -> int:
    return sum(op.name == "memref.copy" for op in walk([function]))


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
