"""Where the words of a banked argument lie. It shares no code with the compiler."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaus_hls.sim.reference import affine
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Value

_HIDA = re.compile(r"#hls\.partition<\s*\[(.*?)\]\s*,\s*\[(.*?)\]", re.DOTALL)


class BankLayout:
    """Banks, and the words in each, are in row-major order."""

    def __init__(self, holder: Operation, memory: Value, stated: Any) -> None:
        """`stated` are the attributes that `holder` gives it."""
        self._type, self._stated = ir.type_text(memory.type), None
        #: The cycles from a read to its word.
        self.latency = 1
        if stated is not None and "gaus.read_latency" in stated:
            self.latency = int(stated["gaus.read_latency"].value)
        if stated is not None and "gaus.partition" in stated:
            entries = stated["gaus.partition"]
            self._stated = [ir.dictionary(holder, "gaus.partition", e) or {} for e in entries]

    def places(self, shape: Sequence[int], is_banked: bool) -> tuple[NDArray[np.int64], int]:
        """Where each word lies if the banks follow each other, and the depth of one bank."""
        count = math.prod(shape)
        if not (is_banked and count):
            return np.arange(count), max(count, 1)
        subscripts = np.indices(shape, sparse=True)
        if self._stated is None and "affine_map" in self._type:
            digits = affine.evaluate(self._type, subscripts)
        else:
            pairs = [self._split(dim, each, shape[dim]) for dim, each in enumerate(subscripts)]
            digits = [pair[side] for side in (0, 1) for pair in pairs]
        sizes = [int(np.max(each)) + 1 for each in digits]
        places = np.ravel_multi_index(digits, sizes)
        return np.broadcast_to(places, shape).ravel(), math.prod(sizes[len(shape) :])

    def _split(self, dim: int, subscript: NDArray[np.int64], size: int) -> tuple[NDArray, NDArray]:
        """The bank and the address. Our factor counts banks; for blocks, HIDA's counts words."""
        kind, factor = "cyclic", 1
        for entry in self._stated or ():
            if entry.get("dim", 0) == dim:
                kind, factor = entry["kind"], entry.get("factor", 1)
                factor = -(-size // factor) if kind == "block" else factor
        if self._stated is None and (hida := _HIDA.search(self._type)):
            kind, factor = hida[1].split(",")[dim].strip(), int(hida[2].split(",")[dim])
        quotient, rest = np.divmod(subscript, factor if kind in ("cyclic", "block") else 1)
        return (quotient, rest) if kind in ("block", "complete") else (rest, quotient)


def layouts_of(function: Operation) -> list[BankLayout]:
    """Those of its arguments, and then of the memories that it returns."""
    described, found = ir.attribute(function, "arg_attrs"), []
    for position, value in enumerate(ir.blocks(function)[0].arguments):
        found.append(BankLayout(function, value, described[position] if described else None))
    for end in [op for op in ir.children(function) if op.name == "func.return"][:1]:
        for value in (each for each in end.operands if str(each.type).startswith("memref<")):
            while (op := ir.defining_op(value)) and op.name == "memref.cast":
                value = op.operands[0]
            found.append(BankLayout(end, value, op.attributes if op else None))
    return found
