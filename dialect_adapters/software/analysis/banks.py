"""Which accesses to a partitioned memory may fall in one bank."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from dialect_adapters.software.analysis.linear import Algebra, Linear
from dialect_adapters.software.directives.meanings import Partition

#: Past this many steps a dimension counts as not partitioned, which is safe.
MAX_WORK = 1_000_000

#: The subscripts of an access, or None if it may touch any element.
Element = tuple[Linear, ...] | None
#: Sets of accesses, as bit masks, each with the number of a bank that all of them may touch.
_Groups = dict[int, tuple[int, ...]]


class Banks:
    """The banks of the accesses `elements` to one memory, in one region.

    Unknowns of at least `first_depth` differ between the iterations in flight. Those of a lesser
    depth stay the same, so banks are numbered relative to the commonest sum of such unknowns.
    """

    def __init__(
        self,
        partitions: Sequence[Partition],
        elements: Sequence[Element],
        algebra: Algebra,
        first_depth: int,
    ) -> None:
        self._algebra, self._first_depth = algebra, first_depth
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

    def _index(self, partition: Partition, element: Element) -> Linear | None:
        """The bank in one dimension. For a cyclic partition it holds modulo the size."""
        if element is None or partition.dim >= len(element):
            return None
        subscript, size = element[partition.dim], partition.size
        if partition.kind == "block":
            return self._algebra.combine("floordiv", subscript, Linear((), size))
        dividend, modulus = self._algebra.as_remainder(subscript)
        if modulus % size == 0:
            subscript = dividend
        terms = tuple((unknown, c % size) for unknown, c in subscript.terms if c % size)
        return Linear(terms, subscript.constant % size)

    def _relative(self, indices: Sequence[Linear | None]) -> list[Linear | None]:
        unknowns = self._algebra.unknowns
        fixed = Counter(
            tuple(term for term in index.terms if unknowns[term[0]].depth < self._first_depth)
            for index in indices
            if index is not None
        )
        base = Linear(fixed.most_common(1)[0][0]) if fixed else Linear()
        return [None if index is None else index.plus(base, -1) for index in indices]

    def _by_residue(self, indices: Sequence[Linear | None], modulus: int) -> _Groups:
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

    def _by_range(self, indices: Sequence[Linear | None]) -> _Groups:
        """Ranges that overlap one another all hold the low end of one of them."""
        events = []
        for access, index in enumerate(indices):
            low, high = (-math.inf, math.inf) if index is None else self._algebra.range(index)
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


def _members(mask: int) -> list[int]:
    found = []
    while mask:
        found.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return found
