"""Reads a `func.func` into the kernel IR, op for op."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from dialect_adapters.software.directives.memories import argument_attributes
from dialect_adapters.software.directives.reading import read_directives
from dialect_adapters.software.ir.affine import Affine, combine
from dialect_adapters.software.ir.operations import (
    ACCESSES,
    BRANCHES,
    COMPOUNDS,
    LOOPS,
    Definition,
    Kind,
    Opcode,
    definition_of,
)
from dialect_adapters.software.ir.program import LOWER, STEP, UPPER, Block, Function, Op, Value
from dialect_adapters.software.ir.types import INDEX_WIDTH, signed
from gaus_pass.mlir import IRError, bindings, ir
from gaus_pass.mlir.bindings import Attribute, Operation, ir_of
from gaus_pass.mlir.library import Library
from gaus_pass.mlir.library.operators import UNDEFINED

MAX_NESTING = 100
_FUNCTION = Definition("func.func", Kind.FUNCTION)
_BINARY = {"Add": "add", "Mul": "mul", "Mod": "mod", "FloorDiv": "floordiv", "CeilDiv": "ceildiv"}
# The operands and results that the analyses read.
_AT_LEAST = {
    Kind.LOAD: (1, 0),
    Kind.STORE: (2, 0),
    Kind.UPDATE: (2, 0),
    Kind.STREAM: (1, 0),
    Kind.VIEW: (1, 1),
    Kind.DEALLOCATE: (1, 0),
    Kind.ALLOCATE: (0, 1),
    Kind.GLOBAL: (0, 1),
    Kind.APPLY: (0, 1),
}


class Reader:
    """`values` has the value of the kernel IR for each one of MLIR."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._types: dict[bindings.Type, str] = {}
        self.values: dict[bindings.Value, Value] = {}

    def function(self, op: Operation) -> Function:
        blocks = self._blocks(op, len(list(ir.ancestors(op))) + 1)
        return Function(
            _FUNCTION,
            op.location,
            attributes=op.attributes,
            blocks=blocks,
            directives=read_directives(op, "function"),
            origin=op,
            parent=op.parent,
            symbol=ir.string(op, "sym_name") or "",
            argument_attributes=[
                argument_attributes(op, position) for position in range(len(blocks[0].arguments))
            ],
        )

    def get(self, values: Iterable[bindings.Value]) -> list[Value]:
        found = []
        for each in values:
            if (value := self.values.get(each)) is None:
                if (text := self._types.get(kind := each.type)) is None:
                    text = self._types[kind] = str(kind)
                value = self.values[each] = Value(text)
            found.append(value)
        return found

    def _blocks(self, owner: Operation, depth: int) -> list[Block]:
        stated, found = ir.blocks(owner), []
        if len(owner.regions) == 1 < len(stated):
            stated = _dominators_first(stated)
        for block in stated:
            if not (ops := ir.operations(block)):
                raise IRError(owner, f"'{owner.name}' has a block without a terminator")
            if ir.blocks(last := ops[-1]):
                raise IRError(last, f"'{last.name}' with a body is not supported; use iter_args")
            arguments = self.get(block.arguments)
            *inside, end = (self.op(each, depth) for each in ops)
            successors = tuple(map(stated.index, last.successors))
            found.append(Block(arguments, inside, end.operands, end, successors))
        return found

    def op(self, op: Operation, depth: int = 0) -> Op:
        name, blocks, verbatim = op.name, [], None
        definition = definition_of(name, self._library.stream_role(name))
        kind, operands = definition.kind, self.get(op.operands)
        if len(op.regions) and depth > MAX_NESTING:
            raise IRError(op, f"operations may be nested at most {MAX_NESTING} deep")
        if kind in COMPOUNDS or kind in BRANCHES:
            blocks = self._blocks(op, depth + 1)
        elif len(op.regions):
            kind, verbatim, operands = Kind.UNKNOWN, op, self.get(inputs_of(op))
        results = self.get(op.results)
        read = Op(definition, op.location, operands, results, op.attributes, (), (), blocks)
        read.kind, read.origin, read.verbatim = kind, op, verbatim
        if kind in LOOPS:
            read.directives = read_directives(op, "loop")
        _check_shape(read)
        decode(read)
        return read


def inputs_of(op: Operation) -> list[bindings.Value]:
    """The operands of `op`, and then the other values that the ops inside it take from outside."""
    inside = ir.walk(op)[:-1] if len(op.regions) else []
    own = {value for each in inside for value in each.results}
    own.update(v for each in (op, *inside) for block in ir.blocks(each) for v in block.arguments)
    used = dict.fromkeys(value for each in inside for value in each.operands)
    return [*op.operands, *(value for value in used if value not in own)]


def decode(op: Op) -> None:
    """Turns the operands and the attributes that stand for expressions into those."""
    kind, is_affine = op.kind, op.definition.is_affine
    if kind is Kind.CONSTANT and (width := op.result.width) and op.name not in UNDEFINED:
        text = str(op.attributes["value"]).partition(" ")[0] if "value" in op.attributes else ""
        text = {"true": "1", "false": "0", "": str(INDEX_WIDTH)}.get(text, text)
        if text.removeprefix("-").isdecimal() and width <= 2**13:
            op.result.constant = signed(int(text), width)
    elif kind is Kind.STREAM and "map" in op.attributes:  # Stream-HLS's arrays of streams
        op.expressions = applied_map(
            op, op.attributes["map"], op.operands[1 + op.definition.writes :]
        )
    elif kind is Kind.APPLY or (kind in ACCESSES and kind is not Kind.STREAM):
        count = 0 if kind is Kind.APPLY else 1 + op.definition.writes
        op.operands, indices = op.operands[:count], op.operands[count:]
        plain = tuple(map(Affine.of, indices))
        op.expressions = applied_map(op, op.required("map"), indices) if is_affine else plain
        if kind is Kind.APPLY and not op.expressions:
            raise IRError(op, f"the map of '{op.name}' has no result")
    elif kind is Kind.IF and is_affine:
        _decode_condition(op)
    elif kind is Kind.PARALLEL and op.results:  # The iterations of a reduction are not numbered.
        op.kind = Kind.CONTAINER
    elif kind in (Kind.FOR, Kind.PARALLEL):
        split = len(op.operands) - len(op.results)
        bounds, op.operands = _bounds(op, op.operands[:split]), op.operands[split:]
        if not all(bounds):
            raise IRError(op, f"a bound of '{op.name}' has no result")
        op.expressions = tuple(each for group in bounds for each in group)
        op.marks = tuple(mark for mark, group in enumerate(bounds) for _ in group)


def switch_cases(end: Op) -> list[int]:
    """The value for each successor of a `cf.switch` but the first, which is the default."""
    stated = end.attributes["case_values"] if "case_values" in end.attributes else ()  # noqa: SIM401
    return [int(stated[position]) for position in range(len(stated))]


def _bounds(loop: Op, operands: Sequence[Value]) -> list[Sequence[Affine]]:
    """The lower bounds, the upper bounds and the step of each axis in turn."""
    if not loop.definition.is_affine:
        count = len(operands) // 3
        roles = (LOWER, UPPER, STEP)
        return [[Affine.of(operands[r * count + axis])] for axis in range(count) for r in roles]
    is_parallel = loop.kind is Kind.PARALLEL
    maps = [
        loop.required(f"{end}BoundsMap" if is_parallel else f"{end}BoundMap", f"{end}_bound")
        for end in ("lower", "upper")
    ]
    split = _map(loop, maps[0]).n_inputs
    ends = (
        applied_map(loop, maps[0], operands[:split]),
        applied_map(loop, maps[1], operands[split:]),
    )
    if not is_parallel:
        return [*ends, [Affine.of(ir.integer(loop, "step") or 0)]]
    cuts = [[0, *accumulate(loop.required(f"{end}BoundsGroups"))] for end in ("lower", "upper")]
    found: list[Sequence[Affine]] = []
    for axis, step in enumerate(loop.required("steps")):
        found += (end[at[axis] : at[axis + 1]] for end, at in zip(ends, cuts, strict=True))
        found.append([Affine.of(step.value)])
    return found


def _decode_condition(branch: Op) -> None:
    text = str(branch.required("condition"))
    if not text.startswith("affine_set<"):
        raise IRError(branch, f"'condition' must be an affine set, not {text}")
    # The bindings cannot open a set, but without its comparisons it reads as a map.
    inputs, _, constraints = text.removeprefix("affine_set<").removesuffix(")>").partition(" : (")
    results = constraints.replace(" == 0", "").replace(" >= 0", "")
    as_map = ir_of(branch.location).Attribute.parse(f"affine_map<{inputs} -> ({results})>")
    branch.expressions, branch.operands = applied_map(branch, as_map, branch.operands), []
    branch.marks = tuple(constraint.endswith("== 0") for constraint in constraints.split(","))


def _map(op: Op, attribute: Attribute) -> Any:
    try:
        return ir_of(attribute).AffineMapAttr(attribute).value
    except ValueError:
        raise IRError(op, f"'{op.name}' needs an affine map, not {attribute}") from None


def applied_map(op: Op, attribute: Attribute, operands: Sequence[Value]) -> tuple[Affine, ...]:
    """The results of a map, whose operands are its dimensions and then its symbols."""
    found, mlir = _map(op, attribute), ir_of(attribute)
    if found.n_inputs != len(operands):
        raise IRError(op, f"the map {found} is given {len(operands)} operands")
    # Without recursion, as a long sum is a deep tree.
    done: list[Affine] = []
    pending = list(found.results)[::-1]
    while pending:
        if isinstance(item := pending.pop(), str):
            right, left = done.pop(), done.pop()
            done.append(combine(item, left, right))
            continue
        kind, expression = _downcast(mlir, item)
        if kind in _BINARY:
            pending += (_BINARY[kind], expression.rhs, expression.lhs)
        elif kind == "Constant":
            done.append(Affine.of(expression.value))
        else:
            before = found.n_dims if kind == "Symbol" else 0
            done.append(Affine.of(operands[before + expression.position]))
    return tuple(done)


def _downcast(mlir: Any, expression: Any) -> tuple[str, Any]:
    if kind := type(expression).__name__.removeprefix("Affine").removesuffix("Expr"):
        return kind, expression
    # The bindings in pycde hand out the base class.
    kinds = (*_BINARY, "Constant", "Dim", "Symbol")
    kind = next(k for k in kinds if getattr(mlir, f"Affine{k}Expr").isinstance(expression))
    return kind, getattr(mlir, f"Affine{kind}Expr")(expression)


def _dominators_first(blocks: Sequence[bindings.Block]) -> list[bindings.Block]:
    """Each block after one that branches to it, and last those that are never reached."""
    found = [blocks[0]]
    for block in found:
        for last in ir.operations(block)[-1:]:
            for successor in last.successors:
                found += [] if successor in found else [successor]
    return found + [block for block in blocks if block not in found]


def _check_shape(op: Op) -> None:
    """MLIR checks this itself only where the dialect is loaded."""
    results, operands = len(op.results), len(op.operands)
    shapes = [(len(block.arguments), len(block.yields)) for block in op.blocks]
    if op.kind is Kind.FOR:
        is_sound = shapes == [(results + 1, results)]
        is_sound &= operands >= results if op.definition.is_affine else operands == results + 3
    elif op.kind in BRANCHES:
        is_sound = set(shapes) == {(0, results)} and (op.definition.is_affine or operands == 1)
    elif op.kind is Kind.CONSTANT:
        is_sound = (operands, results) == (0, 1)
    else:
        least = (2, 1) if op.opcode is Opcode.CMPI else _AT_LEAST.get(op.kind, (0, 0))
        is_sound = operands >= least[0] and results >= least[1]
        is_sound &= bool(shapes) or op.kind not in COMPOUNDS
    if not is_sound:
        raise IRError(op, f"the operands, regions and results of '{op.name}' do not match")
