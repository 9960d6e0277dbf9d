"""Evaluates affine maps and sets, from their text, on anything that has arithmetic."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

# Python gives these three the precedence that MLIR gives the words.
_OPERATORS = {" floordiv ": " // ", " ceildiv ": " @ ", " mod ": " % "}
_PARTS = re.compile(r"affine_\w+<(\(.*?\)(?:\[.*?\])?) (?:->|:) \((.*?)\)>")


def evaluate(
    text: str,
    operands: Sequence[Any],
    constant: Callable[[int], Any] = int,
    floor_divide: Callable[[Any, Any], Any] = operator.floordiv,
) -> list[Any]:
    """The results of the map in `text`, or the left sides of the set's constraints."""
    [(names, body)] = _PARTS.findall(text)[:1]
    values = dict(zip(re.findall(r"\w+", names), operands, strict=False))
    for word, symbol in _OPERATORS.items():
        body = body.replace(word, symbol)
    binary: dict[type, Callable[[Any, Any], Any]] = {
        ast.Add: operator.add,
        ast.Sub: operator.sub,
        ast.Mult: operator.mul,
        ast.FloorDiv: floor_divide,
        ast.MatMult: lambda a, b: -floor_divide(-a, b),
        ast.Mod: lambda a, b: a - floor_divide(a, b) * b,
    }

    def visit(node: Any) -> Any:
        match node:
            case ast.BinOp():
                return binary[type(node.op)](visit(node.left), visit(node.right))
            case ast.UnaryOp():
                return -visit(node.operand)
            case ast.Compare():
                return visit(node.left)
            case ast.Name():
                return values[node.id]
        return constant(node.value)

    tree: Any = ast.parse(f"[{body}]", mode="eval").body
    return [visit(each) for each in tree.elts]


def count_operands(text: str) -> int:
    return len(re.findall(r"\w+", _PARTS.findall(text)[0][0]))
