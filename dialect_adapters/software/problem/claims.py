"""Shares limited units and ports among the loops of one body, and the ops around them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dialect_adapters.software.analysis.dependences import Access, in_sequence


class Claim(NamedTuple):
    """A loop has `taken` of the `limit` ports of a memory, or of some units, while it runs."""

    taken: int = 1
    limit: int = 1

    @property
    def is_whole(self) -> bool:
        return self.taken >= self.limit

    def joined(self, other: "Claim") -> "Claim":
        """The claim of two things that run one after the other."""
        return Claim(max(self.taken, other.taken), min(self.limit, other.limit))


class Sharing:
    """Gives each loop its ports of one memory, and keeps the users of each port in order.

    `claims` and `cycles` describe the loops by position. `others` are the single ops that need it.
    """

    def __init__(
        self, claims: Mapping[int, Claim], cycles: Mapping[int, int], others: list[int]
    ) -> None:
        partial = [claim for claim in claims.values() if not claim.is_whole]
        limit = min((claim.limit for claim in partial), default=1)
        busy = [0] * max(min(limit, sum(claim.taken for claim in partial)), 1)
        self._uses = defaultdict[int, list[Access]](list)
        for position, claim in sorted(claims.items()):
            ports = sorted(range(len(busy)), key=busy.__getitem__)
            taken = ports if claim.is_whole else ports[: claim.taken]
            end = max(busy[port] for port in taken) + cycles[position]
            for port in taken:
                busy[port] = end
                self._uses[port].append(Access(position, True))
        self._others = [Access(position, False) for position in others]
        #: What all the loops take together.
        self.claim = Claim(len(busy), limit) if len(partial) == len(claims) else Claim()

    def order(self) -> Iterator[tuple[int, int]]:
        """Pairs of positions, of which the first must be done before the second starts."""
        for uses in self._uses.values():
            yield from in_sequence(sorted([*uses, *self._others]))
