"""Reads combinational and-inverter graphs in binary AIGER."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Circuit(NamedTuple):
    """Literal 2v is variable v and 2v + 1 its negation. Variable 0 is false; inputs come next."""

    inputs: int
    gates: list[tuple[int, int]]
    outputs: list[int]


def read_aiger(path: Path) -> Circuit:
    with path.open("rb") as file:
        magic, _, inputs, latches, outputs, gates = file.readline().split()[:6]
        if magic != b"aig" or int(latches):
            raise ValueError(f"{path} is not a combinational circuit in binary AIGER")
        circuit = Circuit(int(inputs), [], [int(file.readline()) for _ in range(int(outputs))])
        deltas = _varints(file.read())
    for gate in range(int(gates)):
        left = 2 * (circuit.inputs + 1 + gate) - next(deltas)
        circuit.gates.append((left, left - next(deltas)))
    return circuit


def _varints(data: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0
