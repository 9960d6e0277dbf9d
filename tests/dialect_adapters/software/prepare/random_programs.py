"""Seeded nests with guards, indirect subscripts, aliasing, carried values and local buffers."""

import random

SIZE = 12  # of each dimension; loops stay below 6, and so every subscript is in range
_SHAPES = {"%a": 2, "%b": 2, "%u": 1, "%v": 1}
_INTEGER_OPS = ("addi", "addi", "addi", "subi", "muli", "xori", "andi", "maxsi")
_DIVISIONS = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui", "muli")


def random_program(name, seed, most_lines):
    """The text, and whether a caller may pass `%a` for `%b` and `%u` for `%v`."""
    rng = random.Random(seed)
    while (found := Generator(name, rng).program())[0].count("\n") > most_lines:
        pass
    return found


class Generator:
    def __init__(self, name, rng):
        self.name, self.rng, self.count = name, rng, 0
        self.type = rng.choice(["i32", "f32", "f32", "i16"])
        self.lines, self.has_callee = [], False

    def program(self):
        rng, t = self.rng, self.type
        aliases = rng.random() < 0.25
        scope = _Scope([], ["%x"], dict(_SHAPES))
        self.emit("%c0 = arith.constant 0 : index")
        self.emit("%c5 = arith.constant 5 : index")
        self.emit("%wide = arith.index_cast %any : i32 to index")
        self.emit("%n = arith.remui %wide, %c5 : index")
        for _ in range(rng.choice([1, 1, 2, 3])):
            self.statements(scope, rng.choice([0, 0, 1]))
            self.loop(scope, rng.choice([1, 2, 2, 2, 3, 3]))
        arguments = [f"{name}: {self.memref(rank)}" for name, rank in _SHAPES.items()]
        arguments += [f"%at: memref<{SIZE}xi32>", f"%x: {t}", "%any: i32"]
        arguments = self.decorated(arguments)
        marks = " attributes {gaus.may_alias}" if aliases else ""
        body = "\n  ".join([*self.lines, f"return {scope.values[-1]} : {t}"])
        text = f"func.func @{self.name}({', '.join(arguments)}) -> {t}{marks} {{\n  {body}\n}}\n"
        return (self.callee() if self.has_callee else "") + text, aliases

    def decorated(self, arguments):
        return arguments

    def callee(self):
        t, row = self.type, self.memref(1)
        return f"""func.func @{self.name}_callee(%p: {row}, %q: {row}, %i: index, %y: {t}) -> {t} {{
          %old = memref.load %q[%i] : {row}
          memref.store %y, %p[%i] : {row}
          %new = memref.load %q[%i] : {row}
          %r = arith.sub{t[0]} %old, %new : {t}
          return %r : {t}
        }}
        """

    def memref(self, rank):
        return f"memref<{f'{SIZE}x' * rank}{self.type}>"

    def emit(self, line):
        self.lines.append(line)

    def fresh(self):
        self.count += 1
        return f"%t{self.count}"

    def define(self, text):
        self.emit(f"{(name := self.fresh())} = {text}")
        return name

    def constant(self, number, type_=None):
        type_ = type_ or self.type
        return self.define(f"arith.constant {number}{'.5' * (type_[0] == 'f')} : {type_}")

    def loop(self, scope, depth):
        rng, t, iv = self.rng, self.type, self.fresh()
        outer = [each for each in scope.ivs if each not in scope.opaque]
        lower, upper, step = rng.choice([0, 0, 0, 1]), rng.choice([6, 6, 6, 5, 4, 2]), 1
        chance = rng.random()
        if chance < 0.08 and outer:
            upper = f"affine_map<(d0) -> (d0)>({rng.choice(outer)})"
        elif chance < 0.16 and outer:
            lower = f"affine_map<(d0) -> (d0 + 1)>({rng.choice(outer)})"
        elif chance < 0.2 and outer:
            upper = f"min affine_map<(d0) -> (d0 + 3, 6)>({rng.choice(outer)})"
        elif chance < 0.26:
            upper = "%n"
        elif chance < 0.33:
            step = 2
        is_scf = rng.random() < 0.12 and "affine" not in f"{lower}{upper}"
        if is_scf:
            lower, upper, step = (
                each if each == "%n" else self.constant(each, "index")
                for each in (lower, upper, step)
            )
        carried = [self.fresh() for _ in range(rng.choice([0, 0, 0, 0, 1, 2]))]
        results = [self.fresh() for _ in carried]
        head = f"{'scf' if is_scf else 'affine'}.for {iv} = {lower} to {upper} step {step}"
        if carried:
            pairs = ", ".join(f"{each} = {self.value(scope)}" for each in carried)
            types = ", ".join([t] * len(carried))
            head = f"{', '.join(results)} = {head} iter_args({pairs}) -> ({types})"
        self.emit(head + " {")
        inner = scope.inside(iv, carried, is_scf)
        if depth > 1:
            if rng.random() < 0.15:
                self.local_buffer(inner)
            for _ in range(rng.choice([1, 1, 1, 2])):
                self.statements(inner, rng.choice([0, 0, 0, 1]))
                self.loop(inner, depth - 1)
        self.statements(inner, rng.choice([0, 0, 1] if depth > 1 else [1, 1, 2, 3]))
        if carried:
            yields = ", ".join(self.following(inner, each) for each in carried)
            self.emit(
                f"{'scf' if is_scf else 'affine'}.yield {yields} : {', '.join([t] * len(carried))}"
            )
        asked = rng.choice(
            ["gaus.unroll = 2", "gaus.unroll = 4", "gaus.unroll = 0", "pipeline_ii = 9"]
        )
        may_ask = depth == 1 or (depth == 2 and not scope.ivs)
        self.emit("}" + (f" {{{asked}}}" if may_ask and rng.random() < 0.08 else ""))
        scope.values += results

    def following(self, scope, carried):
        rng, t = self.rng, self.type
        if t[0] == "i" and rng.random() < 0.3:
            raised = self.define(
                f"arith.addi {carried}, {self.constant(rng.choice([1, 1, -3]))} : {t}"
            )
            if rng.random() < 0.5:
                return raised
            test = (
                f"{rng.choice(['eq', 'sge', 'uge'])}, {raised}, {self.constant(rng.choice([3, 4]))}"
            )
            wraps = self.define(f"arith.cmpi {test} : {t}")
            return self.define(f"arith.select {wraps}, {self.constant(0)}, {raised} : {t}")
        return self.binary(carried, self.expression(scope, 1))

    def local_buffer(self, scope):
        name = self.define(f"memref.alloca() : {self.memref(0)}")
        self.emit(f"affine.store {self.value(scope)}, {name}[] : {self.memref(0)}")
        scope.memrefs[name] = 0

    def statements(self, scope, count):
        for _ in range(count):
            chance = self.rng.random()
            if chance < 0.2 and scope.ivs:
                self.branch(scope)
            elif chance < 0.23:
                self.has_callee, row = True, self.memref(1)
                passed = [self.rng.choice(["%u", "%v"]) for _ in range(2)]
                passed += [self.rng.choice([*scope.ivs, "%n"]), self.value(scope)]
                types = f"({row}, {row}, index, {self.type}) -> {self.type}"
                call = f"func.call @{self.name}_callee({', '.join(passed)}) : {types}"
                scope.values.append(self.define(call))
            else:
                dialect, place = self.place(scope)
                value = self.expression(scope, self.rng.choice([1, 1, 2]))
                if self.rng.random() < 0.6:
                    value = self.binary(self.define(f"{dialect}.load {place}"), value)
                self.emit(f"{dialect}.store {value}, {place}")

    def branch(self, scope):
        rng, t, iv = self.rng, self.type, self.rng.choice(scope.ivs)
        chance, dialect = rng.random(), "scf"
        if chance < 0.5 and not scope.opaque:
            test = rng.choice(
                ["d0 == 0", "d0 - 5 == 0", "d0 - d1 >= 0", "d0 mod 2 == 0", "2 - d0 >= 0"]
            )
            dialect, head = (
                "affine",
                f"affine_set<(d0, d1) : ({test})>({iv}, {rng.choice(scope.ivs)})",
            )
        elif chance < 0.7:
            other = rng.choice([*scope.ivs, "%c0", "%n"])
            head = self.define(
                f"arith.cmpi {rng.choice(['eq', 'ne', 'ult', 'sge'])}, {iv}, {other} : index"
            )
        else:
            test = "cmpf olt" if t[0] == "f" else "cmpi slt"
            head = self.define(
                f"arith.{test}, {self.expression(scope, 0)}, {self.value(scope)} : {t}"
            )
        result = self.fresh() if rng.random() < 0.3 else None
        self.emit(
            f"{result} = {dialect}.if {head} -> {t} {{" if result else f"{dialect}.if {head} {{"
        )
        for side in range(2 if result or rng.random() < 0.3 else 1):
            inner = scope.inside()
            self.lines += ["} else {"] * side
            self.statements(inner, rng.choice([0, 1] if result else [1, 1, 2]))
            if result:
                self.emit(f"{dialect}.yield {self.expression(inner, 0)} : {t}")
        self.emit("}")
        scope.values += [result] if result else []

    def place(self, scope):
        rng = self.rng
        if scope.places and rng.random() < 0.3:
            return rng.choice(scope.places)
        name = rng.choice([*scope.memrefs, *list(scope.memrefs)[4:] * 3])
        rank = scope.memrefs[name]
        is_affine = not scope.opaque and rng.random() > 0.12
        subscripts = [
            self.subscript(scope) if is_affine else self.index(scope) for _ in range(rank)
        ]
        place = (
            "affine" if is_affine else "memref",
            f"{name}[{', '.join(subscripts)}] : {self.memref(rank)}",
        )
        scope.places.append(place)
        return place

    def subscript(self, scope):
        if not scope.ivs:
            return str(self.rng.randrange(3))
        i, j = self.rng.choice(scope.ivs), self.rng.choice(scope.ivs)
        plain = [i] * 8 + [f"{i} + 1", f"{i} + 1", f"{i} + 2", "0"]
        other = [
            f"{i} + {j}",
            f"{i} * 2",
            f"5 - {i}",
            f"{i} mod 3",
            f"{i} floordiv 2",
            f"{i} + symbol(%n)",
        ]
        return self.rng.choice(plain if self.rng.random() < 0.85 else other)

    def index(self, scope):
        iv, chance = self.rng.choice([*scope.ivs, "%n"]), self.rng.random()
        if chance < 0.4:
            return iv
        if chance < 0.6:
            narrow = self.define(f"arith.index_cast {iv} : index to i32")
            raised = self.define(f"arith.addi {narrow}, {self.constant(1, 'i32')} : i32")
        else:
            word = self.define(f"memref.load %at[{iv}] : memref<{SIZE}xi32>")
            raised = self.define(
                f"arith.remui {word}, {self.constant(self.rng.choice([4, 7]), 'i32')} : i32"
            )
        return self.define(f"arith.index_cast {raised} : i32 to index")

    def value(self, scope):
        return self.rng.choice([*scope.values[-3:], None]) or self.constant(self.rng.randrange(3))

    def expression(self, scope, depth):
        chance = self.rng.random()
        if depth and chance < 0.7:
            return self.binary(self.expression(scope, depth - 1), self.expression(scope, depth - 1))
        if chance > 0.85:
            return self.value(scope)
        value = self.define("{}.load {}".format(*self.place(scope)))
        scope.values += [value] if self.rng.random() < 0.15 else []
        return value

    def binary(self, left, right):
        rng, t = self.rng, self.type
        name = rng.choice(("addf", "addf", "subf", "mulf") if t[0] == "f" else _INTEGER_OPS)
        value = self.define(f"arith.{name} {left}, {right} : {t}")
        if t[0] == "i" and rng.random() < 0.1:
            divisor = self.constant(rng.choice([2, 3, 7, 8, 10, 255, -5, -4, 1000]))
            return self.define(f"arith.{rng.choice(_DIVISIONS)} {value}, {divisor} : {t}")
        return value


class _Scope:
    def __init__(self, ivs, values, memrefs, opaque=(), places=()):
        self.ivs, self.values, self.memrefs = ivs, values, memrefs
        self.opaque, self.places = list(opaque), list(places)

    def inside(self, iv=None, carried=(), is_opaque=False):
        ivs = [iv] if iv else []
        opaque = self.opaque + (ivs if is_opaque else [])
        return _Scope(
            self.ivs + ivs, [*self.values, *carried], dict(self.memrefs), opaque, self.places
        )
