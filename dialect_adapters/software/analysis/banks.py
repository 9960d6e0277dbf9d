"""Where the words of a partitioned memory lie, and which accesses may fall in one bank."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from dialect_adapters.software.analysis.ranges import span, tidied
from dialect_adapters.software.directives.meanings import Partition
from dialect_adapters.software.ir.affine import Affine, Atom, Compound
from dialect_adapters.software.ir.types import ShapedType

#: Past this many steps a dimension counts as not partitioned, which is safe.
MAX_WORK = 1_000_000

#: The subscripts of an access, or None if it may touch any element.
Element = tuple[Affine, ...] | None
#: Sets of accesses, as bit masks, each with the number of a bank that all of them may touch.
_Groups = dict[int, tuple[int, ...]]


class Layout(NamedTuple):
    """Banks, and the words in each, are in row-major order."""

    shape: tuple[int, ...]
    #: For a divided dimension: whether it is cyclic, and the banks if so, or else the size of one.
    partitions: dict[int, tuple[bool, int]]

    @staticmethod
    def of(shape: tuple[int, ...], partitions: Sequence[Partition]) -> "Layout":
        return Layout(shape, {p.dim: (p.kind == "cyclic", p.size) for p in partitions})

    def sizes(self, dim: int) -> tuple[int, int]:
        """The banks of a dimension, and the words of each."""
        is_cyclic, size = self.partitions.get(dim, (True, 1))
        size = min(size, self.shape[dim])
        other = -(-self.shape[dim] // size)
        return (size, other) if is_cyclic else (other, size)

    @property
    def banks(self) -> int:
        return math.prod(self.sizes(dim)[0] for dim in range(len(self.shape)))

    @property
    def depth(self) -> int:
        return math.prod(self.sizes(dim)[1] for dim in range(len(self.shape)))

    def locate(
        self, subscripts: Sequence[Any], within: Callable[[Any, int], Any] = lambda at, _: at
    ) -> tuple[list[Any], Any]:
        """The bank in each dimension, and the address there. It takes numbers or expressions.

        `within` gives an expression for a subscript that is known to be less than a size.
        """
        banks, address = [], 0
        for dim, subscript in enumerate(subscripts):
            (count, words), bank = self.sizes(dim), subscript * 0
            if count > 1:
                is_cyclic = self.partitions[dim][0]
                parts = divmod(within(subscript, self.shape[dim]), count if is_cyclic else words)
                subscript, bank = parts if is_cyclic else parts[::-1]
            banks.append(bank)
            address = subscript + address * words
        return banks, address

    def subscripts(self, position: Any) -> list[Any]:
        """Those of a word in row-major order. Without banks, the last takes it all."""
        found = []
        for size in reversed(self.shape[1:]):
            position, subscript = (
                divmod(position, size) if self.partitions else (position * 0, position)
            )
            found.append(subscript)
        return [position, *found[::-1]][: len(self.shape)]


class Banks:
    """The banks of the accesses `elements` to one memory, in one region.

    Unknowns of at least `first_depth` differ between the iterations in flight. Those of a lesser
    depth stay the same, so banks are numbered relative to the commonest sum of such unknowns.
    """

    def __init__(
        self,
        partitions: Sequence[Partition],
        elements: Sequence[Element],
        depth: Callable[[Atom], int],
        first_depth: int,
    ) -> None:
        self._depth, self._first_depth = depth, first_depth
        self._partitions, self._count = partitions, len(elements)
        self._indices = [[self._index(each, at) for at in elements] for each in partitions]
        self.gave_up = False

    def groups(self) -> dict[tuple[int, ...], list[int]]:
        """For each bank, the accesses that may touch it. Banks with equal accesses come once."""
        groups: _Groups = {2**self._count - 1: ()}
        for partition, indices in zip(self._partitions, self._indices, strict=True):
            relative = self._relative(indices)
            if partition.kind == "cyclic":
                groups = self._meet(groups, self._by_residue(relative, partition.size))
            else:
                own = self._meet(self._by_range(relative), self._by_residue(relative, 0))
                numbered: _Groups = {mask: (number,) for number, mask in enumerate(own)}
                groups = self._meet(groups, numbered)
        return {bank: _members(mask) for mask, bank in groups.items()}

    def bundles(self, kinds: Sequence[Hashable]) -> list[list[int]]:
        """Sets of accesses of equal kind that lie in different banks in any one iteration."""
        bundles = defaultdict[Hashable, list[int]](list)
        seen = Counter[Hashable]()
        for access, kind in enumerate(kinds):
            indices = [index for each in self._indices if (index := each[access]) is not None]
            if indices:
                shape = kind, tuple(index.terms for index in indices)
                seen[bank := (kind, *indices)] += 1
                bundles[shape, seen[bank]].append(access)
        return [bundle for bundle in bundles.values() if len(bundle) > 1]

    def count(self, access: int, memref: str) -> int:
        """How many banks an access may choose among."""
        shape = tuple(size or MAX_WORK for size in ShapedType.of(memref).shape)
        layout = Layout.of(shape, self._partitions)
        pairs = zip(self._partitions, self._indices, strict=True)
        moving = (p.dim for p, each in pairs if (index := each[access]) is None or index.terms)
        return math.prod(layout.sizes(dim)[0] for dim in moving)

    def _index(self, partition: Partition, element: Element) -> Affine | None:
        """The bank in one dimension. For a cyclic partition it holds modulo the size."""
        if element is None or partition.dim >= len(element):
            return None
        subscript, size = element[partition.dim], partition.size
        if partition.kind == "block":
            return tidied(subscript // size)
        # x mod (k · size) lies in the bank of x.
        subscript = Affine.sum(
            ((a.left if _is_remainder(a, size) else Affine.of(a), n) for a, n in subscript.terms),
            subscript.constant,
        )
        terms = tuple((atom, n % size) for atom, n in subscript.terms if n % size)
        return Affine(terms, subscript.constant % size)

    def _relative(self, indices: Sequence[Affine | None]) -> list[Affine | None]:
        fixed = Counter(
            tuple(term for term in index.terms if self._depth(term[0]) < self._first_depth)
            for index in indices
            if index is not None
        )
        base = Affine(fixed.most_common(1)[0][0]) if fixed else Affine()
        return [None if index is None else index - base for index in indices]

    def _by_residue(self, indices: Sequence[Affine | None], modulus: int) -> _Groups:
        """Index c + g·x can only be a bank that is c modulo gcd(g, `modulus`)."""
        strides = [
            1 if index is None else math.gcd(modulus, *(c for _, c in index.terms))
            for index in indices
        ]
        period = math.lcm(*filter(None, strides))
        classes = defaultdict[tuple[int, int], int](int)
        for access, (index, stride) in enumerate(zip(indices, strides, strict=True)):
            stride = stride or period
            classes[index.constant % stride if index else 0, stride] |= 1 << access
        if sum(period // stride for _, stride in classes) > MAX_WORK:
            self.gave_up = True
            return {2**self._count - 1: (0,)}
        masks = defaultdict[int, int](int)
        for (residue, stride), mask in classes.items():
            for bank in range(residue, period, stride):
                masks[bank] |= mask
        return {masks[bank]: (bank,) for bank in sorted(masks, reverse=True)}

    def _by_range(self, indices: Sequence[Affine | None]) -> _Groups:
        """Ranges that overlap one another all hold the low end of one of them."""
        events = []
        for access, index in enumerate(indices):
            low, high = (-math.inf, math.inf) if index is None else span(index)
            events += [(low, False, access), (high, True, access)]
        groups: _Groups = {}
        inside, has_grown = 0, False
        for _, leaves, access in sorted(events):
            if leaves and has_grown:
                groups[inside] = (len(groups),)
            inside, has_grown = inside ^ (1 << access), not leaves
        return groups

    def _meet(self, first: _Groups, second: _Groups) -> _Groups:
        if len(first) * len(second) > MAX_WORK:
            self.gave_up = True
            return first
        met: _Groups = {}
        for one, bank in first.items():
            for other, further in second.items():
                if one & other:
                    met.setdefault(one & other, bank + further)
        return met


def is_near(low: int, high: int, size: int) -> bool:
    """Whether a subscript in this range is built as it is, and not cut to the bits of the size."""
    return low >= 0 and high < 2 * size


def _is_remainder(atom: Atom, size: int) -> bool:
    return isinstance(atom, Compound) and atom.operator == "mod" and (atom.divisor or 1) % size == 0


def _members(mask: int) -> list[int]:
    found = []
    while mask:
        found.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return found
