"""Checks a binding. It shares nothing with the binder but the classes that describe the uses."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

from gaus_hls.codegen.binding import Binding, BindingError, Scope, Shared, Use

_Instance = tuple[Shared, int]


def check_binding(root: Scope, binding: Binding) -> None:
    _check(root, binding)


def _check(scope: Scope, binding: Binding) -> dict[_Instance, Use]:
    """Returns the instances that it uses, each with one of its uses."""
    own = defaultdict[_Instance, list[Use]](list)
    for use in scope.uses:
        numbers, limit = binding.get(use, ()), use.resource.limit
        if not numbers or (limit and not all(0 <= number < limit for number in numbers)):
            raise BindingError(f"this op has no '{use.resource.name}' within the limit", use)
        if use.allowed is not None and not use.allowed.issuperset(numbers):
            raise BindingError(
                f"this op is bound to a '{use.resource.name}' that cannot do it", use
            )
        for number in numbers:
            own[use.resource, number].append(use)
    for uses in own.values():
        if any(len(binding[use]) > 1 for use in uses):
            _check_turns(uses, binding, scope.ii)
        else:
            _check_cycles(uses, scope.ii)
    inside = defaultdict[_Instance, list[tuple[int, Use]]](list)
    for position, inner in enumerate(scope.inner):
        for instance, use in _check(inner.scope, binding).items():
            inside[instance].append((position, use))
    for instance, users in inside.items():
        if scope.predecessors is not None:
            _check_order(users, scope.predecessors)
        else:
            spans = [(*scope.inner[position][:2], use, True) for position, use in users]
            _check_spans(spans + [(u.start, u.cycles, u, False) for u in own.get(instance, ())])
    return {key: users[0][1] for key, users in inside.items()} | {k: u[0] for k, u in own.items()}


def _check_cycles(uses: Sequence[Use], ii: int | None) -> None:
    holders = defaultdict[int, dict[Hashable, Hashable]](dict)
    for use in uses:
        for cycle in range(use.start, use.start + use.cycles):
            owner = cycle, use if use.group is None else use.group
            by_bank = holders[cycle % ii if ii else cycle]
            met = by_bank if use.banks is None else (*use.banks, None)
            if any(by_bank.get(bank, owner) != owner for bank in met):
                raise _clash(use)
            by_bank.update(dict.fromkeys((None,) if use.banks is None else use.banks, owner))


def _check_turns(uses: Sequence[Use], binding: Binding, ii: int | None) -> None:
    """A unit's turn comes again after as many starts as there are units."""
    longest, numbers = max(use.cycles for use in uses), binding[uses[0]]
    starts = {use if use.group is None else use.group: use.start for use in uses}.values()
    held = Counter(cycle % (ii or 1) for start in starts for cycle in range(start, start + longest))
    if not ii or any(binding[use] != numbers for use in uses) or max(held.values()) > len(numbers):
        raise _clash(uses[0])


def _check_spans(spans: Sequence[tuple[int, int, Use, bool]]) -> None:
    ends = {False: 0, True: 0}
    for start, cycles, use, is_inner in sorted(spans, key=lambda span: span[0]):
        if start < ends[True] or (is_inner and start < ends[False]):
            raise _clash(use)
        ends[is_inner] = max(ends[is_inner], start + cycles)


def _check_order(users: Sequence[tuple[int, Use]], predecessors: Sequence[Sequence[int]]) -> None:
    for (earlier, _), (later, use) in pairwise(users):
        pending, seen = [later], set[int]()
        for task in pending:
            pending += (new := {each for each in predecessors[task] if each >= earlier} - seen)
            seen |= new
        if earlier not in seen:
            raise _clash(use)


def _clash(use: Use) -> BindingError:
    return BindingError(f"this op may need its '{use.resource.name}' while another holds it", use)
