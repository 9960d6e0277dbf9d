"""Loops whose cycles depend on their data, which makes them stall often, seldom or never."""

from tests.differential.grammar.blocks import block, settle
from tests.differential.grammar.buffers import local_buffer
from tests.differential.grammar.expressions import (
    combined,
    compared,
    converted,
    expression,
    load,
    scalar,
    slow,
    store,
)
from tests.differential.grammar.memories import argument
from tests.differential.grammar.scopes import Index, Memory, Value, listed, types_of
from tests.differential.grammar.streams import transfer

_PORTS = (
    "",
    "",
    *(f"gaus.ports = {n}" for n in (2, 2, 2, 4)),
    "gaus.read_ports = 1, gaus.write_ports = 1",
)


class _Data:
    """The memories of a kernel, and how often its data collides."""

    def __init__(self, scope):
        self.rate, self.t = scope.pick("often", "seldom", "never"), scope.element()
        scope.note(f"irregular loops: collide {self.rate}")
        self.trips, self.size = scope.pick(1, 2, 7, 8, 12, 16, 20), scope.pick(5, 16, 24, 32)
        self.keys = self._memory(scope, "i32", self.trips)
        self.tables = [self._memory(scope, self.t, self.size) for _ in range(scope.pick(1, 1, 2))]
        scope.function.memories += self.tables * scope.chance(0.3)

    def _memory(self, scope, t, size):
        if scope.chance(0.15):
            scope.function.memories.remove(memory := argument(scope, t, (size,)))
            return memory
        memory = Memory("", (size,), t, frozenset())
        name = scope.function.parameter(memory.type, marks=scope.pick(*_PORTS))
        return memory._replace(name=name, buffers=frozenset([name]))

    def _op(self, scope, name, left, right, t="i32"):
        right = scope.constant(right, t) if isinstance(right, int) else right
        return scope.define(f"arith.{name} {left}, {right} : {t}")

    def _noise(self, scope, i):
        """Eight random bits, or a 0 that no analysis sees: bit 1 of a square."""
        word = load(scope, self.keys, [i])
        if self.rate == "never":
            return self._op(scope, "andi", self._op(scope, "muli", word, word), 2)
        other = self._op(scope, "shrui", word, scope.pick(1, 2, 3, 9))
        return self._op(scope, "andi", self._op(scope, "xori", word, other), 255)

    def key(self, scope, i, size=None):
        size = size or self.size
        found = converted(scope, self._noise(scope, i), "i32", "index")
        if self.rate == "often":
            size = min(size, scope.pick(1, 2, 3, 4))
        elif self.rate == "never" or scope.chance(0.5):
            found = self._op(scope, "addi", found, i.name, "index")
        is_mask = size.bit_count() == 1
        name, operand = ("andi", size - 1) if is_mask else ("minui", size - 1)
        return Index(self._op(scope, name, found, operand, "index"), 0, size - 1)

    def event(self, scope, i, truth=True):
        """A condition that is `truth` at the rate."""
        bits = self._op(scope, "andi", self._noise(scope, i), 2 if self.rate == "often" else 7)
        predicate = scope.pick(*(("eq", "uge") if truth else ("ne", "ult")))
        number = 2 if predicate in ("eq", "ne") or self.rate != "seldom" else 7
        return scope.define(
            f"arith.cmpi {predicate}, {bits}, {scope.constant(number, 'i32')} : i32"
        )


def _update(scope, data, i, state):
    """A word of a table is read, and that or another one is written."""
    table, at = scope.pick(*data.tables), data.key(scope, i)
    word = load(scope, table, [at])
    value = scope.pick(combined, slow)(scope, word, scope.pick(*state, word, word), data.t)
    store(scope, value, table, [at if scope.chance(0.7) else data.key(scope, i)])
    if scope.chance(0.3):
        state[0] = combined(scope, state[0], load(scope, table, [data.key(scope, i)]), data.t)
        store(scope, state[0], table, [at])


def _branch(scope, data, i, state):
    """One side works, on a table or on the state."""
    truth, t = scope.chance(0.7), data.t
    if scope.chance(0.4):
        table, at = scope.pick(*data.tables), data.key(scope, i)
        test = compared(scope, load(scope, table, [at]), state[0], t)
    else:
        test = data.event(scope, i, truth)
    if scope.chance(0.25):
        sides = [slow(scope, state[0], scalar(scope, t), t), state[0]][:: 1 if truth else -1]
        chosen = scope.define(f"arith.select {test}, {', '.join(sides)} : {t}")
        state[0] = combined(scope, chosen, state[-1], t) if scope.chance(0.3) else chosen
        return
    results, assigned = scope.results([t] * scope.pick(0, 1, len(state)))
    head = f"{assigned}scf.if {test}" + f" -> ({types_of(results)})" * bool(results)
    for opening, works in ((head, truth), ("} else", not truth)):
        with scope.region(opening, closing="") as side:
            own = list(state)
            if works:
                _statement(side, data, i, own)
                own[0] = slow(side, own[0], own[-1], t) if side.chance(0.5) else own[0]
            settle(side)
            side.emit(f"scf.yield {listed([Value(e, t) for e in own[: len(results)]])}".rstrip())
    scope.emit("}")
    state[: len(results)] = (each.name for each in results)


def _lookup(scope, data, i, state):
    """The state is the subscript of a load."""
    at = converted(scope, state[-1], data.t, "index")
    at = scope.define(f"arith.minui {at}, {scope.constant(data.size - 1, 'index')} : index")
    word = load(scope, scope.pick(*data.tables), [Index(at, 0, data.size - 1)])
    state[-1] = combined(scope, word, state[0], data.t) if scope.chance(0.5) else word


def _plain(scope, data, i, state):
    if scope.chance(0.5):
        store(scope, state[0], scope.pick(*data.tables), [data.key(scope, i)])
    elif scope.chance(0.6):
        state[0] = combined(scope, state[0], expression(scope, data.t, 0), data.t)
    else:
        state[:] = state[::-1]


def _statement(scope, data, i, state):
    kinds = [_update, _update, _lookup, _plain, *[_branch] * (3 if scope.depth < 5 else 0)]
    scope.pick(*kinds)(scope, data, i, state)


def _body(scope, data, i, state, counts=(1, 1, 2)):
    scope.indices.append(i)
    for _ in range(scope.pick(*counts)):
        _statement(scope, data, i, state)
    if scope.chance(0.04):
        transfer(scope)
    settle(scope)


def _for(scope, data, state, bounds, fill, marks=""):
    """`bounds` are two numbers or two values, and `fill` makes the body."""
    is_affine, t = isinstance(bounds[1], int), data.t
    dialect, i = "affine" if is_affine else "scf", scope.fresh()
    (results, assigned), own = scope.results([t] * len(state)), [scope.fresh() for _ in state]
    pairs = ", ".join(f"{one} = {other}" for one, other in zip(own, state, strict=True))
    step = "" if is_affine else f" step {scope.constant(1, 'index')}"
    head = f"{assigned}{dialect}.for {i} = {bounds[0]} to {bounds[1]}{step} iter_args({pairs})"
    with scope.region(f"{head} -> ({types_of(results)})", data.trips, f"}}{marks}") as inner:
        fill(inner, data, Index(i, 0, data.trips - 1, "d" if is_affine else None), own)
        inner.emit(f"{dialect}.yield {listed([Value(each, t) for each in own])}")
    state[:] = (each.name for each in results)


def _counted(scope, data, state):
    _for(scope, data, state, (0, data.trips), _body)


def _while(scope, data, state, first=None):
    """Its counter leaves the keys in the iteration after the last, which may start all the same."""
    scope.note("irregular loops: while")
    t, last = data.t, scope.constant(data.trips - 1, "index")
    results, assigned = scope.results(["index", *[t] * len(state)])
    (i, *own), (j, *later) = ([scope.fresh() for _ in results] for _ in range(2))
    starts = [first or scope.constant(0, "index"), *state]
    pairs = ", ".join(f"{one} = {other}" for one, other in zip([i, *own], starts, strict=True))
    types = f"({types_of(results)})"

    def passed(names):
        return listed([Value(name, each.type) for name, each in zip(names, results, strict=True)])

    with scope.region(
        f"{assigned}scf.while ({pairs}) : {types} -> {types}", data.trips, ""
    ) as test:
        _body(test, data, index := Index(i, 0, data.trips - 1), own, (0, 0, 1))
        stays = data.event(test, index, truth=False)
        if test.chance(0.3):
            stays = compared(test, slow(test, own[0], own[-1], t), expression(test, t, 0), t)
        goes = test.define(f"arith.cmpi {test.pick('slt', 'ult', 'ne')}, {i}, {last} : index")
        goes = test.define(f"arith.andi {goes}, {stays} : i1")
        test.emit(f"scf.condition({goes}) {passed([i, *own])}")
    with scope.region("} do", data.trips) as inner:
        arguments = (f"{n}: {each.type}" for n, each in zip([j, *later], results, strict=True))
        scope.emit(f" ^bb0({', '.join(arguments)}):")
        _body(inner, data, Index(j, 0, max(data.trips - 2, 0)), later, (0, 1, 1))
        raised = inner.define(f"arith.addi {j}, {scope.constant(1, 'index')} : index")
        inner.emit(f"scf.yield {passed([raised, *later])}")
    state[:] = (each.name for each in results[1:])
    scope.add(results[0])


def _rows(scope, data, i, state):
    """An inner loop whose trips come from the data, with statements around it."""
    _body(scope, data, i, state, (0, 0, 1))
    if scope.chance(0.4):
        _while(scope, data, state, scope.pick(None, None, i.name))
    else:
        ends = [
            data.key(scope, i, data.trips).name,
            scope.pick(i, data.key(scope, i, data.trips)).name,
        ]
        marks = scope.pick("", " {gaus.wait}", " {gaus.wait}")
        _for(scope, data, state, scope.rng.sample(ends, 2), _body, marks)
    _body(scope, data, i, state, (0, 0, 1))


def _nest(scope, data, state):
    scope.note("irregular loops: nests")
    if scope.chance(0.3):
        outer = lambda inner, _, __, own: _counted(inner, data, own)  # noqa: E731
        _for(scope, data, state, (0, min(data.trips, 3)), outer)
    elif scope.chance(0.7):
        _for(scope, data, state, (0, min(data.trips, 8)), _rows)
    else:
        first = Index(scope.constant(0, "index"), 0, 0)
        _for(scope, data, state, (first.name, data.key(scope, first, data.trips).name), _rows)


def irregular_loops(scope):
    data = _Data(scope)
    if scope.chance(0.15):
        local_buffer(scope)
    state = [scalar(scope, data.t) for _ in range(scope.pick(1, 1, 2))]
    for _ in range(scope.pick(1, 1, 1, 2)):
        scope.pick(_counted, _counted, _while, _while, _nest, _nest)(scope, data, state)
    scope.add(*(Value(each, data.t) for each in state))
    block(scope, scope.pick(0, 0, 0, 1))
