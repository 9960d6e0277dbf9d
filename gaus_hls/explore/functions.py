"""Prepares the functions of a module, callees first, and writes those that have changed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dialect_adapters.software.analysis.calls import Program
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Function, Op, walk
from gaus_hls.explore.explaining import remarks
from gaus_hls.explore.scoring import Score, Scorer
from gaus_hls.explore.search import Search
from gaus_hls.transforms.catalog import rewritten, step
from gaus_hls.transforms.editing import Draft, Environment, Step
from gaus_hls.transforms.inline import inline_asked
from gaus_hls.transforms.legalize import legalized
from gaus_hls.transforms.lowering import lowered
from gaus_hls.transforms.normalize import OUTPUTS, normalized
from gaus_hls.transforms.simplify import simplified
from gaus_hls.transforms.writing import erase_old_body, write_body
from gaus_pass.mlir import Diagnostic, IRError, PassContext, ir
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.mlir.design.reading import Adapters
from gaus_pass.solver.budget import Budget
from gaus_pass.support.spelling import did_you_mean


class Preparation:
    """That of `ops`, which lie in one module. With `steps` it takes those, and does not search."""

    def __init__(
        self,
        ops: Sequence[Operation],
        context: PassContext,
        adapters: Adapters,
        budget: Budget,
        unroll: int,
        steps: Sequence[Step] | None,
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
        self._environment = Environment(self._latest, scorer.latency, self._warn)
        #: The functions that have directives to carry out.
        self._asked: set[str] = set()
        self._remarks: dict[str, list[Diagnostic]] = {}
        self._labels = {name: _label(name, position) for position, name in enumerate(self._ops)}
        self._steps, self._taken = steps, set[tuple[int, int]]()
        order = _callees_first(self._callees)
        self._before = {name: scorer.of_function(name, as_given=True) for name in order}
        for done, name in enumerate(order):
            budget.report("prepare", done / len(order))
            self._prepare(self._program.functions[name], unroll)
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
            write_body(legalized(function), ir.blocks(op)[0])
        for op, old in outdated.items():
            erase_old_body(op, old)
        for function in self._ops.values():
            for op in ir.walk(function):
                ir.remove(op, *OUTPUTS)
        self._erase_inlined()
        self._context.diagnostics += (each for found in self._remarks.values() for each in found)
        # A callee may have lost, by inlining, the last call that made its arguments alias.
        if self._aliases and self._steps is None:
            again, ops = self._context.fresh(), list(self._ops.values())
            again.options, again.kernels = replace(again.options, explain=False), set(ops)
            if _aliases(Program.around(ops[0], again.fresh())) != self._aliases:
                Preparation(ops, again, self._adapters, self._budget, 1, None).write()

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

    def _prepare(self, function: Function, unroll: int) -> None:
        name, scorer, size = function.symbol, self._scorer, _size(function)
        copies, written = _copies(function), normalized(function, self._program)
        if (given := lowered(written, self._latest)) is not written:
            self._before[name] = scorer.score(given, may_flatten=False)
        inline_asked(start := given.copy(), self._latest)
        start = simplified(start) if start.is_changed else given
        start = rewritten(start, [step("unroll", factor=unroll)], self._environment)
        start.steps, search = (), Search(scorer, self._environment, self._budget)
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
        if self._context.options.explain:
            scores = self._before[name], after if is_kept else before
            plan = Step(self._labels[name], (), best.steps or (step("simplify"),))
            prepared = best if is_kept else given
            found = remarks(
                given, prepared, scores, search.obstacles, scorer, plan if is_kept else None
            )
            self._remarks[name] = list(found)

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
