"""The moves that change a schedule and its binding together, under the cost of `model.area`.

Each wire is known by a hash of what drives it. A table counts the users of each piece of logic, of
each unit and of each input of a multiplexer, so a move is priced by following its changes through
the logic that is chained to it. All state lies in one array, and a journal undoes a move.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaus_pass.model.problem import Ints
from gaus_pass.support.jit import exact_kernel, helper


def _typed(*values: int) -> Any:
    """As NumPy's scalars, since each literal argument would have its helper compiled anew."""
    return np.array(values)


# The head of the state. The journal undoes only the cost.
COST, WRITES, PENDING, MOVED, RANDOM, VISITS, HEAD = range(7)
# The fields of an operation. The results in one register form a ring, and have one `REGISTER`.
START, UNIT, SIGNAL, ARRIVAL, LIFE, REGISTER, NEXT, PREVIOUS, FIELDS = _typed(*range(9))
MOST_WRITES = 2**14
MOST_MOVED = 24
_REACH = 4  # in cycles
_MOST_SOURCES = 16  # of a register, so that its multiplexer is no deeper than that of a unit
CLOCK = 2**30  # the clock period in ticks
_COUNT = 2**40  # An entry of a multiplexer is inputs · _COUNT + LUTs.
_ODD = np.uint64(0x2545F4914F6CDD1D)
# What a key of the table stands for.
_UNIT, _CELL, _SLOT, _OWN, _STILL = _typed(*range(2, 7))
_ZERO, _ONE = _typed(0, 1)
_NO, _YES = _typed(False, True)

OPERATION = np.dtype(
    [
        (name, np.int64)
        for names in (
            "earliest latest ready early occupancy delay multiplexer_delay multiplexer_luts",
            "width least_life may_share luts kind pool units is_logic is_chained",
            "operands readers holdings successors predecessors kin kin_count",
        )
        for name in names.split()
    ]
)
#: The age of an operand is start(reader) + lag − start(source).
OPERAND = np.dtype([(name, np.int64) for name in ("reader", "source", "lag", "port", "luts")])


class AreaModel(NamedTuple):
    """Operation v has the items of each list from its own field to that of operation v + 1."""

    ops: NDArray[np.void]
    operands: NDArray[np.void]
    #: The operands that each result is, and the operations by kind.
    readers: Ints
    kin: Ints
    #: The operations that have anything to choose.
    active: Ints
    #: Pairs: a resource and its limit; a neighbour and the lag to it.
    holdings: Ints
    successors: Ints
    predecessors: Ints
    period: int
    #: Where the state has the multiplexer inputs of the operands, and the table.
    inputs: int
    table: int
    mask: int


class AreaState(NamedTuple):
    words: Ints
    journal: Ints
    pending: Ints
    is_pending: Ints
    moved: Ints
    #: By the hash of a signal, an operation that had it lately. It is only a hint.
    recent: Ints


@helper
def _scrambled(word: int) -> Any:
    """Only an unsigned product may wrap around."""
    return np.int64(np.uint64(np.int64(word)) * _ODD)


@helper
def _mix(one: int, other: int) -> Any:
    mixed = _scrambled(_scrambled(one) ^ other)
    return _scrambled(mixed ^ mixed >> 31) | 1


@helper
def _draw(state: AreaState, count: int) -> Any:
    """A random number below `count`."""
    state.words[RANDOM] = drawn = _scrambled(state.words[RANDOM])
    return (drawn >> 33 & 0x7FFFFFFF) * count >> 31


@helper
def _get(state: AreaState, op: int, field: int) -> Any:
    return state.words[np.uint32(HEAD + FIELDS * op + field)]


@helper
def _set(state: AreaState, op: int, field: int, value: int) -> None:
    _write(state, HEAD + FIELDS * op + field, value)


@helper
def _write(state: AreaState, index: int, value: int) -> None:
    """A move that overflows the journal goes on without effect, and is then undone."""
    words, writes = state.words, state.words[WRITES]
    if 0 <= writes < MOST_WRITES:
        entry = np.uint32(writes)
        state.journal[entry, 0], state.journal[entry, 1] = index, words[np.uint32(index)]
        words[WRITES] = writes + 1
    if writes < MOST_WRITES:
        words[np.uint32(index)] = value


@helper
def _find(model: AreaModel, state: AreaState, key: int) -> Any:
    """Where the key is or would be, by linear probing. Its count follows it."""
    slot = key >> 36 & model.mask
    while True:
        found = state.words[np.uint32(model.table + 2 * slot)]
        if found == key or found == 0:
            return model.table + 2 * slot
        slot = slot + 1 & model.mask


@helper
def _add(model: AreaModel, state: AreaState, key: int, change: int) -> Any:
    """Returns the new count. An entry that reaches 0 goes, and those behind it move up."""
    words, index = state.words, _find(model, state, key)
    count = words[index + 1] + change
    if count == 0:
        hole = slot = (index - model.table) >> 1
        while True:
            slot = slot + 1 & model.mask
            other = words[model.table + 2 * slot]
            if other == 0:
                break
            if slot - (other >> 36) & model.mask >= slot - hole & model.mask:
                _write(state, index, other)
                hole, index, emptied = slot, model.table + 2 * slot, index
                _write(state, emptied + 1, words[index + 1])
    if count == 0 or count == change:
        _write(state, index, key * (count != 0))
    _write(state, index + 1, count)
    return count


@helper
def _feed(
    model: AreaModel, state: AreaState, port: int, signal: int, luts: int, change: int
) -> None:
    """One user more or less passes `signal` through the multiplexer in front of `port`."""
    if _add(model, state, _mix(port, signal ^ luts << 1), change) == max(change, 0):
        after = _add(model, state, port, change * (_COUNT + luts))
        before = after - change * (_COUNT + luts)
        state.words[COST] += (after & _COUNT - 1) * (after >= 2 * _COUNT)
        state.words[COST] -= (before & _COUNT - 1) * (before >= 2 * _COUNT)


@helper
def _touch(state: AreaState, op: int) -> None:
    if not state.is_pending[op]:
        state.is_pending[op], state.pending[state.words[PENDING]] = 1, op
        state.words[PENDING] += 1


@helper
def _age(model: AreaModel, state: AreaState, row: int) -> Any:
    operand = model.operands[np.uint32(row)]
    start = _get(state, operand["reader"], START)
    return start + operand["lag"] - _get(state, operand["source"], START)


@helper
def _touch_readers(model: AreaModel, state: AreaState, op: int, stored: bool) -> None:
    """Those that read its register, or else those that are chained to it."""
    for item in range(model.ops[op]["readers"], model.ops[op + 1]["readers"]):
        row = model.readers[item]
        if (_age(model, state, row) > 0) == stored:
            _touch(state, model.operands[row]["reader"])


@helper
def _leave(model: AreaModel, state: AreaState, op: int) -> Any:
    """Takes a result out of its register. Returns another that is in there, or else -1."""
    words, this = state.words, model.ops[op]
    register = _get(state, op, REGISTER)
    if register == 0:
        return -_ONE
    before, after = _get(state, op, PREVIOUS), _get(state, op, NEXT)
    _set(state, op, REGISTER, _ZERO)
    if after == op:
        words[COST] -= this["width"]
        return -_ONE
    _set(state, before, NEXT, after)
    _set(state, after, PREVIOUS, before)
    _feed(model, state, register, _get(state, op, SIGNAL), this["multiplexer_luts"], -_ONE)
    if before == after:  # The table has no entries for a register with one result.
        luts = model.ops[after]["multiplexer_luts"]
        _feed(model, state, register, _get(state, after, SIGNAL), luts, -_ONE)
    return after


@helper
def _join(model: AreaModel, state: AreaState, op: int, host: int, register: int) -> None:
    """Puts a result into the register of `host`, or if that is -1 into the empty `register`."""
    words, before, after = state.words, op, op
    if host < 0:
        words[COST] += model.ops[op]["width"]
    else:
        register, before, after = _get(state, host, REGISTER), host, _get(state, host, NEXT)
        for each in (op, host):
            luts = model.ops[each]["multiplexer_luts"]
            _feed(model, state, register, _get(state, each, SIGNAL), luts, _ONE)
            if after != host:
                break
    _set(state, op, REGISTER, register)
    for first, second in ((before, op), (op, after)):
        _set(state, first, NEXT, second)
        _set(state, second, PREVIOUS, first)


@helper
def _obstacle(model: AreaModel, state: AreaState, op: int, host: int) -> Any:
    """What keeps a result out of the register of `host`: another, or `op` itself. Else -1."""
    words, this, period = state.words, model.ops[op], model.period
    register, signal = _get(state, host, REGISTER), _get(state, op, SIGNAL)
    is_alike = this["width"] == model.ops[host]["width"] and register != 0 and host != op
    if not (is_alike and this["may_share"] and model.ops[host]["may_share"]):
        return op
    born, life = _get(state, op, START) + this["ready"], _get(state, op, LIFE)
    other, found, is_mixed, members = host, -_ONE, False, 0
    latest = _get(state, op, ARRIVAL) + this["multiplexer_delay"]
    while words[WRITES] < MOST_WRITES:
        gap = _get(state, other, START) + model.ops[other]["ready"] - born
        gap = gap if 0 <= gap < period else gap + period if -period <= gap < 0 else gap % period
        if not life <= gap <= period - _get(state, other, LIFE):
            if found >= 0:
                return op
            found = other
        is_mixed |= _get(state, other, SIGNAL) != signal
        latest = max(latest, _get(state, other, ARRIVAL) + model.ops[other]["multiplexer_delay"])
        members += 1
        other = _get(state, other, NEXT)
        if other == host:
            break
    words[VISITS] += members >> 3
    if is_mixed and members >= _MOST_SOURCES:
        is_full = words[_find(model, state, register) + 1] >= _MOST_SOURCES * _COUNT
        entry = _find(model, state, _mix(register, signal ^ this["multiplexer_luts"] << 1))
        latest += CLOCK * (is_full and words[entry] == 0)
    return op if is_mixed and latest > CLOCK else found


@helper
def _recent(state: AreaState, op: int) -> Any:
    """Another operation that is likely to have the same signal."""
    index = np.uint32(_get(state, op, SIGNAL) >> 36 & len(state.recent) - 1)
    return state.recent[index]


@helper
def _remember(state: AreaState, op: int) -> None:
    state.recent[np.uint32(_get(state, op, SIGNAL) >> 36 & len(state.recent) - 1)] = op


@helper
def _new_register(state: AreaState) -> Any:
    return _mix(_draw(state, _ONE), state.words[RANDOM])


@helper
def _store(model: AreaModel, state: AreaState, op: int, former: int, register: int) -> None:
    """Finds a result a register: one that its signal feeds, that of `former`, or its own."""
    twin = _recent(state, op)
    signal = _get(state, op, SIGNAL)
    if _get(state, twin, SIGNAL) != signal or (
        former >= 0 and _get(state, former, SIGNAL) == signal
    ):
        twin = -_ONE
    host = -_ONE
    if _get(state, op, LIFE):
        for each in (twin, former):
            if host < 0 and each >= 0 and _obstacle(model, state, op, each) < 0:
                host = each
        is_empty = register != 0 and former < 0
        _join(model, state, op, host, register if is_empty else _new_register(state))
    if _get(state, op, REGISTER) != register:
        _touch_readers(model, state, op, _YES)


@helper
def _wire(model: AreaModel, state: AreaState, op: int) -> tuple[Any, Any]:
    """The signal of its result, and when that settles. It enters a unit's operands on the way."""
    words, this = state.words, model.ops[op]
    signal, arrival = _mix(op, _OWN), _ZERO
    if this["pool"] >= 0:
        signal = _mix(_mix(_mix(this["pool"], _UNIT), _get(state, op, UNIT)), this["kind"])
    elif this["is_logic"]:
        signal = _mix(this["kind"], _ZERO) >> 16
    elif not this["is_chained"]:
        return signal, this["delay"]
    for row in range(this["operands"], model.ops[op + 1]["operands"]):
        operand = model.operands[row]
        source = operand["source"]
        age = _age(model, state, row) if source >= 0 else _ZERO
        if source < 0:
            seen = _mix(source, _STILL)
        elif age <= 0:
            seen = _get(state, source, SIGNAL)
        else:
            seen = _get(state, source, REGISTER) or _mix(source, _CELL)
            seen = seen if age <= model.period else _mix(seen, (age - 1) // model.period)
        # A result that is there `early` is still timed as if it came at the end of its latency.
        if source >= 0 and age <= model.ops[source]["early"]:
            arrival = max(arrival, _get(state, source, ARRIVAL))
        if this["is_logic"]:
            signal += _mix(seen, operand["port"]) >> 16
        elif this["pool"] >= 0 and operand["luts"]:
            port, index = _mix(signal, operand["port"]), model.inputs + 2 * row
            if words[index] != port or words[index + 1] != seen:
                if words[index]:
                    _feed(model, state, words[index], words[index + 1], operand["luts"], -_ONE)
                _feed(model, state, port, seen, operand["luts"], _ONE)
                _write(state, index, port)
                _write(state, index + 1, seen)
    signal = _mix(signal, _ONE) if this["is_logic"] else signal
    return signal, this["delay"] + arrival * this["is_chained"]


@helper
def _settle(model: AreaModel, state: AreaState) -> None:
    """Brings the operations that were touched up to date, and all that this changes."""
    words = state.words
    while words[PENDING]:
        words[PENDING] -= 1
        op = state.pending[words[PENDING]]
        needs_register, state.is_pending[op] = state.is_pending[op] > 1, 0
        if words[WRITES] >= MOST_WRITES:
            continue
        this, (signal, arrival) = model.ops[op], _wire(model, state, op)
        old, life = _get(state, op, SIGNAL), _get(state, op, LIFE)
        is_rewired = signal != old or arrival != _get(state, op, ARRIVAL)
        words[VISITS] += 1
        if not (is_rewired or needs_register):
            continue
        register, former = _get(state, op, REGISTER), _leave(model, state, op)
        if needs_register and this["width"]:
            words[COST] -= this["width"] * (life > model.period and (life - 1) // model.period)
            life, end = this["least_life"], model.ops[op + 1]["readers"]
            for item in range(this["readers"], end):
                life = max(life, _age(model, state, model.readers[item]))
            words[VISITS] += end - this["readers"] >> 3
            words[COST] += this["width"] * (life > model.period and (life - 1) // model.period)
            _set(state, op, LIFE, life)
        if is_rewired:
            if signal != old and this["luts"]:
                words[COST] -= this["luts"] * (old != 0 and _add(model, state, old, -_ONE) == 0)
                words[COST] += this["luts"] * (_add(model, state, signal, _ONE) == 1)
            _set(state, op, SIGNAL, signal)
            _set(state, op, ARRIVAL, arrival)
            _touch_readers(model, state, op, _NO)
        _store(model, state, op, former, register)
        if words[WRITES] < 0 and life:
            _remember(state, op)


@helper
def _touch_register(state: AreaState, op: int) -> None:
    _touch(state, op)
    state.is_pending[op] = 2


@helper
def _cell(model: AreaModel, op: int, unit: int, start: int) -> Any:
    slot = start if start < model.period else start % model.period
    return _mix(_mix(_mix(model.ops[op]["pool"], _CELL), unit), slot)


@helper
def _hold(model: AreaModel, state: AreaState, op: int, change: int) -> bool:
    """Takes or frees its resources, and a unit: its own if it can. Returns whether they suffice."""
    words, this, fits = state.words, model.ops[op], True
    start, unit = _get(state, op, START), _get(state, op, UNIT)
    for item in range(this["holdings"], model.ops[op + 1]["holdings"]):
        for cycle in range(start, start + this["occupancy"]):
            key = _mix(_mix(model.holdings[item, 0], _SLOT), cycle % model.period)
            fits &= _add(model, state, key, change) <= model.holdings[item, 1]
    if this["pool"] < 0 or not fits:
        return fits
    for _ in range(this["units"]):
        cell = _cell(model, op, unit, start)
        if change < 0 or words[_find(model, state, cell)] == 0:
            _set(state, op, UNIT, unit)
            _add(model, state, cell, change * (op + 1))
            return True
        unit = unit + 1 if unit + 1 < this["units"] else _ZERO
    return False


@helper
def _lift(model: AreaModel, state: AreaState, op: int, start: int) -> bool:
    """Gives an operation another start. It holds nothing until the move is complete."""
    words, count = state.words, state.words[MOVED]
    if count == MOST_MOVED:
        return False
    is_new, was = True, _get(state, op, START)
    for index in range(count):
        is_new &= state.moved[index, 0] != op
    if is_new:
        _hold(model, state, op, -_ONE)
    state.moved[count, 0], state.moved[count, 1], state.moved[count, 2] = op, is_new, start - was
    words[MOVED] += 1
    _set(state, op, START, start)
    return True


@helper
def _shift(model: AreaModel, state: AreaState, op: int, start: int, pulls: bool) -> bool:
    """Moves an operation, and pushes what blocks it. If it `pulls`, chained logic follows."""
    words, done = state.words, state.words[MOVED]
    sign = 1 if start > _get(state, op, START) else -1
    if not model.ops[op]["earliest"] <= start <= model.ops[op]["latest"]:
        return False
    fits = _lift(model, state, op, start)
    while fits and done < words[MOVED]:
        op, change, done = state.moved[done, 0], state.moved[done, 2], done + 1
        this, following = model.ops[op], model.ops[op + 1]
        edges = model.successors[this["successors"] : following["successors"]]
        if sign < 0:
            edges = model.predecessors[this["predecessors"] : following["predecessors"]]
        for edge in range(len(edges)):
            other, needed = edges[edge, 0], _get(state, op, START) + sign * edges[edge, 1]
            if sign * (needed - _get(state, other, START)) > 0:
                fits &= _lift(model, state, other, needed)
        for item in range(this["readers"], following["readers"] if pulls and change < 0 else 0):
            row = model.readers[item]
            other = model.operands[row]["reader"]
            if _age(model, state, row) == -change and model.ops[other]["is_logic"]:
                first = model.ops[other]["earliest"]
                for edge in range(
                    model.ops[other]["predecessors"], model.ops[other + 1]["predecessors"]
                ):
                    before = _get(state, model.predecessors[edge, 0], START)
                    first = max(first, before + model.predecessors[edge, 1])
                if first < _get(state, other, START):
                    fits &= _lift(model, state, other, first)
    return fits


@helper
def _place(model: AreaModel, state: AreaState, op: int, start: int, unit: int) -> bool:
    """Moves an operation to a cycle and a unit. One that is there takes its place."""
    words, period, pulls = state.words, model.period, _draw(state, 4 * _ONE) > 0
    was, had, other = _get(state, op, START), _get(state, op, UNIT), -_ONE
    if model.ops[op]["pool"] >= 0:
        other = words[_find(model, state, _cell(model, op, unit, start)) + 1] - 1
    words[MOVED], fits = 0, start != was or unit != had
    for side in range(1 + (other >= 0 and other != op)):
        if side:  # It goes to the nearest cycle of the slot that is now free.
            op, unit, near = other, had, _get(state, other, START)
            start = near + (was - near + period // 2) % period - period // 2
            if not model.ops[op]["earliest"] <= start <= model.ops[op]["latest"]:
                start += period if start < near else -period
        fits = fits and _shift(model, state, op, start, pulls)
        _set(state, op, UNIT, unit)
    for index in range(words[MOVED] if fits else 0):
        op, change = state.moved[index, 0], state.moved[index, 2]
        if state.moved[index, 1] and not _hold(model, state, op, _ONE):
            return False
        _touch(state, op)
        if change:
            _touch_register(state, op)
            for item in range(model.ops[op]["readers"], model.ops[op + 1]["readers"]):
                _touch(state, model.operands[model.readers[item]]["reader"])
            for row in range(model.ops[op]["operands"], model.ops[op + 1]["operands"]):
                source = model.operands[row]["source"]
                if source >= 0:
                    age = _age(model, state, row) - min(change, 0)
                    if age >= _get(state, source, LIFE) or not state.moved[index, 1]:
                        _touch_register(state, source)
    return fits


@helper
def _exchange_registers(model: AreaModel, state: AreaState, op: int, host: int) -> bool:
    """Moves a result into the register of `host`, or -1. One that is in its way takes its place."""
    register = _get(state, op, REGISTER)
    if register == 0 or (_get(state, op, NEXT) == op if host < 0 else False):
        return False
    other = -_ONE
    if host >= 0:
        if _get(state, host, REGISTER) == register:
            return False
        other = _obstacle(model, state, op, host)
        if other == op:
            return False
    former, taken = _leave(model, state, op), _new_register(state)
    if other >= 0:
        taken, host = _get(state, other, REGISTER), _leave(model, state, other)
    _join(model, state, op, host, taken)
    _touch_readers(model, state, op, _YES)
    if other >= 0:
        _store(model, state, other, former, register)
        _touch_readers(model, state, other, _YES)
    return True


@helper
def _any_operand(model: AreaModel, state: AreaState, op: int, but: int) -> Any:
    """A random one of its operands that is a result, other than `but`. Else -1."""
    first = model.ops[op]["operands"]
    count = model.ops[op + 1]["operands"] - first
    offset = _draw(state, count)
    for index in range(offset, offset + count):
        row = first + (index if index < count else index - count)
        if model.operands[row]["source"] >= 0 and row != but:
            return row
    return -_ONE


@helper
def _any_reader(model: AreaModel, state: AreaState, op: int) -> Any:
    """A random one of the operands that its result is. Else -1."""
    count = model.ops[op + 1]["readers"] - model.ops[op]["readers"]
    return model.readers[model.ops[op]["readers"] + _draw(state, count)] if count else -_ONE


@helper
def _similar_operand(model: AreaModel, state: AreaState, row: int) -> Any:
    """A random operand that is likely to come from the same register or wire. Else -1."""
    if row < 0:
        return -_ONE
    source = model.operands[row]["source"]
    if _age(model, state, row) <= 0 or _get(state, source, REGISTER) == 0:
        source = _recent(state, source) if _draw(state, 4 * _ONE) else source
    else:
        for _ in range(_draw(state, 4 * _ONE)):
            source = _get(state, source, NEXT)
    return _any_reader(model, state, source)


@helper
def _counterpart(model: AreaModel, state: AreaState, row: int) -> Any:
    """The operand that takes the place of `row` in a reader which shares other wiring. Else -1."""
    if row < 0:
        return -_ONE
    reader = model.operands[row]["reader"]
    if model.ops[reader]["pool"] >= 0:
        twin = _recent(state, reader)
        same = row + model.ops[twin]["operands"] - model.ops[reader]["operands"]
        return same if same < model.ops[twin + 1]["operands"] else -_ONE
    beside = _similar_operand(model, state, _any_operand(model, state, reader, row))
    if beside < 0:
        return -_ONE
    return _any_operand(model, state, model.operands[beside]["reader"], beside)


@helper
def _partner(model: AreaModel, state: AreaState, op: int, for_unit: bool) -> Any:
    """An operation whose unit or register would let `op` reuse some wiring, or -1."""
    way, this, partner = _draw(state, 8 * _ONE), model.ops[op], -_ONE
    if way == 0:
        partner = model.kin[this["kin"] + _draw(state, this["kin_count"])]
    elif way < 4 and for_unit:
        similar = _similar_operand(model, state, _any_operand(model, state, op, -_ONE))
        if similar >= 0:
            partner = model.operands[similar]["reader"]
    elif way < 3:
        partner = _recent(state, op)
    else:
        counterpart = _counterpart(model, state, _any_reader(model, state, op))
        if counterpart >= 0:
            partner = model.operands[counterpart]["source"]
    return partner


@helper
def _propose(model: AreaModel, state: AreaState, op: int, retiming: int) -> bool:
    this = model.ops[op]
    start, unit, is_bound = _get(state, op, START), _get(state, op, UNIT), this["pool"] >= 0
    moves = this["earliest"] < this["latest"] and _draw(state, 100 * _ONE) < retiming
    keeps_unit = _get(state, op, REGISTER) != 0 and _draw(state, 4 * _ONE) == 0
    if not moves and (keeps_unit or not is_bound or this["units"] == 1):
        is_leaving = _draw(state, 8 * _ONE) == 0
        host = -_ONE if is_leaving else _partner(model, state, op, _NO)
        return (is_leaving or host >= 0) and _exchange_registers(model, state, op, host)
    if is_bound and (not moves or _draw(state, 2 * _ONE)):
        other = _partner(model, state, op, _YES)
        is_alike = other >= 0 and model.ops[other]["pool"] == this["pool"]
        unit = _get(state, other, UNIT) if is_alike else _draw(state, this["units"])
    if moves:
        room = min(this["latest"] - this["earliest"], _REACH)
        stride = 1 + (_draw(state, room) if _draw(state, 2 * _ONE) else 0)
        is_later = start == this["earliest"] or (start < this["latest"] and _draw(state, 2 * _ONE))
        start = min(
            max(start + (stride if is_later else -stride), this["earliest"]), this["latest"]
        )
    return _place(model, state, op, start, unit)


@exact_kernel(lambda model, state, visits, *_: 140 * (visits or len(model.ops)), is_needed=False)
def anneal(
    model: AreaModel, state: AreaState, visits: int, tolerances: Ints, retiming: int
) -> None:
    """A move may cost a random one of `tolerances`. `retiming` in 100 of them change a start.

    The first call, at which `WRITES` is negative, enters the schedule without a journal.
    """
    words, count = state.words, len(model.ops) - 1
    end = words[VISITS] + visits
    while words[WRITES] < 0 or words[VISITS] < end:
        before, fits = words[COST], True
        op = model.active[_draw(state, len(model.active))]
        if words[WRITES] >= 0:
            words[WRITES] = 0
            fits = _propose(model, state, op, retiming)
        for each in range(count - 1 if words[WRITES] < 0 else -1, -1, -1):
            _hold(model, state, each, _ONE)
            _touch_register(state, each)
        writes, words[WRITES] = words[WRITES], words[WRITES] if fits else MOST_WRITES
        _settle(model, state)
        tolerance = tolerances[_draw(state, len(tolerances))]
        is_too_dear = words[WRITES] > 0 and words[COST] - before > tolerance
        if is_too_dear or words[WRITES] == MOST_WRITES:
            for index in range((words[WRITES] if fits else writes) - 1, -1, -1):
                words[state.journal[index, 0]] = state.journal[index, 1]
            words[COST] = before
        words[WRITES], words[VISITS] = 0, words[VISITS] + 1
        _remember(state, op)
