"""Has isl find the first iteration of a nest and the one after each, and builds those as logic."""

from collections.abc import Sequence
from typing import Any

from dialect_adapters.software.analysis.affine import Applied, map_of
from dialect_adapters.software.analysis.inductions import axes, constant_of
from dialect_adapters.software.analysis.kinds import WIRING
from dialect_adapters.software.analysis.polyhedra import MAX_COUNTING_OPERATIONS
from dialect_adapters.software.analysis.structure import Step
from dialect_adapters.software.building.frames import Frame
from gaus_pass.mlir import IRError
from gaus_pass.mlir.bindings import Value
from gaus_pass.rtl.indices import Index, choose
from gaus_pass.rtl.netlist import Signal, all_of, any_of
from gaus_pass.rtl.operators import arith_name

_FORMULAS = {
    "add": "({} + {})",
    "sub": "({} - {})",
    "mul": "({} * {})",
    "mod": "({} mod {})",
    "floordiv": "floor({} / {})",
    "ceildiv": "ceil({} / {})",
    "min": "min({}, {})",
    "max": "max({}, {})",
}
# The analysis took a bound for affine only where these mean the same.
_OF_ARITH = {"addi": "add", "subi": "sub", "muli": "mul", "div": "floordiv", "rem": "mod"}


class Successors:
    def __init__(self, frame: Frame, loops: Sequence[Step]) -> None:
        import islpy

        self._isl, self._frame, self._loops = islpy, frame, loops
        self._names = {axes(loop)[0].variable: f"i{level}" for level, loop in enumerate(loops)}
        self._parameters: dict[str, Index] = {}
        variables = ", ".join(self._names.values())
        facts = " and ".join(map(self._facts, loops))
        ranges = [f"{each.low} <= {name} <= {each.high}" for name, each in self._parameters.items()]
        head = f"[{', '.join(self._parameters)}] ->"
        try:
            context = frame.call.analyses.domains.polyhedra.restart(MAX_COUNTING_OPERATIONS)
            known = islpy.Set(f"{head} {{ : {' and '.join(ranges)} }}", context=context)
            points = islpy.Set(f"{head} {{ [{variables}] : {facts} }}", context=context)
            self._first = points.lexmin_pw_multi_aff().gist(known).coalesce()
            bounded = points.intersect_params(known)
            following = points.lex_lt_set(points).lexmin_pw_multi_aff()
            self._following = following.gist(bounded).coalesce()
            #: The least and the greatest value of each induction variable.
            self.ranges = [self._range(bounded, level) for level in range(len(loops))]
        except islpy.Error:
            raise self._refusal(loops[0]) from None

    def first(self) -> tuple[Signal, list[Index]]:
        """Whether there is any iteration, and if so the first."""
        return self._evaluate(self._first, [])

    def following(self, now: Sequence[Index]) -> tuple[Signal, list[Index]]:
        return self._evaluate(self._following, now)

    def _range(self, points: Any, level: int) -> tuple[int, int]:
        ends = points.dim_min_val(level), points.dim_max_val(level)
        return (ends[0].to_python(), ends[1].to_python()) if ends[0].is_int() else (0, 0)

    def _facts(self, loop: Step) -> str:
        [(variable, *ends, step)] = axes(loop)
        lower, upper = (
            self._extreme(end[0], kind) if isinstance(end, tuple) else self._text(end)
            for end, kind in zip(ends, ("max", "min"), strict=True)
        )
        name, stride = self._names[variable], step if isinstance(step, int) else self._text(step)
        facts = f"{lower} <= {name} < {upper}"
        return facts if str(stride) == "1" else f"{facts} and ({name} - {lower}) mod {stride} = 0"

    def _extreme(self, applied: Applied, kind: str) -> str:
        results = applied.fold(str, self._text, lambda name, *two: _FORMULAS[name].format(*two))
        return f"{kind}({', '.join(results)})" if len(results) > 1 else f"({results[0]})"

    def _text(self, value: Value) -> str:
        function = self._frame.call.analyses.function
        if (number := constant_of(function, value)) is not None:
            return str(number)
        if value not in self._names and function.depth(value) < self._loops[0].inner[0].depth:
            self._names[value] = name = f"p{len(self._parameters)}"
            self._parameters[name] = self._frame.index(value, 0)
        if value in self._names:
            return self._names[value]
        if (step := function.producer.get(value)) is None:
            raise self._refusal(self._loops[0])
        if step.name in ("affine.apply", "affine.max", "affine.min"):
            return self._extreme(map_of(step), step.name[-3:])
        name, operands = arith_name(step.name), list(map(self._text, step.operands))
        if step.name in WIRING or name.startswith("index_cast"):
            return operands[0]
        if name in ("shli", "shrsi", "shrui") and operands[1].isdecimal():
            return _FORMULAS["mul" if name == "shli" else "floordiv"].format(
                operands[0], 1 << int(operands[1])
            )
        formula = _FORMULAS.get(_OF_ARITH.get(name) or _OF_ARITH.get(name[:-2], name[:-2]))
        if formula is None:
            raise self._refusal(step)
        return formula.format(*operands)

    def _evaluate(self, function: Any, inputs: Sequence[Index]) -> tuple[Signal, list[Index]]:
        tests, values = [], [Index() for _ in self._loops]
        pieces: list[tuple[Any, Any]] = []
        function.foreach_piece(lambda *piece: pieces.append(piece))
        for position, (domain, result) in enumerate(pieces):
            parts = domain.compute_divs().get_basic_sets()
            tests.append(
                any_of(all_of(self._holds(c, inputs) for c in p.get_constraints()) for p in parts)
            )
            own = [self._value(result.get_aff(level), inputs) for level in range(len(values))]
            values = (
                [choose(tests[-1], *pair) for pair in zip(own, values, strict=True)]
                if position
                else own
            )
        return any_of(tests), values

    def _holds(self, constraint: Any, inputs: Sequence[Index]) -> Signal:
        value = self._value(constraint.get_aff(), inputs)
        return value.equals(0) if constraint.is_equality() else ~value.is_negative()

    def _value(self, aff: Any, inputs: Sequence[Index]) -> Index:
        """The floor of a quasi-affine expression."""
        kinds, denominator = self._isl.dim_type, aff.get_denominator_val()
        whole = aff.scale_val(denominator)
        total = Index(whole.get_constant_val().to_python())
        for kind in (kinds.param, kinds.in_, kinds.div):
            for position in range(whole.dim(kind)):
                if not (factor := whole.get_coefficient_val(kind, position).to_python()):
                    continue
                if kind == kinds.div:
                    total += self._value(whole.get_div(position), inputs) * factor
                elif kind == kinds.param:
                    total += self._parameters[whole.get_dim_name(kind, position)] * factor
                else:
                    total += inputs[position] * factor
        return divmod(total, denominator.to_python())[0]

    def _refusal(self, step: Step) -> IRError:
        message = "the bounds of this flattened nest are too involved to build as counters"
        return IRError(
            step.op, f"{message}; write them as affine maps, or set gaus.flatten = false"
        )
