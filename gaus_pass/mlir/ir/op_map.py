"""A mapping from operations that survives changes to their attributes."""

from collections.abc import Iterable, Iterator, Mapping

from gaus_pass.mlir.bindings import Operation


class OpMap(Mapping[Operation, int]):
    """A `dict` would lose an op that gains an attribute, as the bindings hash its contents."""

    def __init__(self, pairs: Iterable[tuple[Operation, int]]) -> None:
        self._values = {_Identity(op): value for op, value in pairs}

    def __getitem__(self, op: Operation) -> int:
        return self._values[_Identity(op)]

    def __iter__(self) -> Iterator[Operation]:
        return (key.op for key in self._values)

    def __len__(self) -> int:
        return len(self._values)


class _Identity:
    def __init__(self, op: Operation) -> None:
        self.op: Operation = getattr(op, "operation", None)
        if self.op is None:
            raise KeyError(op)

    def __hash__(self) -> int:
        op = self.op
        return hash(tuple(op.results) or tuple(op.operands) or op.location.attr)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.op == other.op
