"""Random C without undefined behaviour.

Each integer expression carries its range, and is computed without a sign where it could overflow.
Only statements have effects, so the order of evaluation does not matter. A pointer always has
`WINDOW` elements ahead of it, and each loop has a few trips at most.
"""

import random
from contextlib import contextmanager
from typing import NamedTuple

WINDOW, LENGTH = 4, 8
RANGES = {
    **{f"int{n}_t": (-(2 ** (n - 1)), 2 ** (n - 1) - 1) for n in (8, 16, 32, 64)},
    **{f"uint{n}_t": (0, 2**n - 1) for n in (8, 16, 32, 64)},
    "_Bool": (0, 1),
}
INTEGERS, FLOATS = list(RANGES), ["float", "double"]
INT = "int32_t"
PRELUDE = """#include <stdint.h>
enum colour {{ RED = -2, GREEN, BLUE = 5 }};
typedef struct {{ {} x; {} y; }} pair;
struct record {{ pair in; {} row[4]; unsigned low : 3; int high : 5; enum colour tint; }};
union word {{ uint32_t all; uint8_t byte[4]; struct {{ uint16_t left; int16_t right; }}; }};
"""


class Term(NamedTuple):
    text: str
    type: str
    low: int = 0
    high: int = 0


def whole(text, type_):
    return Term(text, type_, *RANGES.get(type_, (0, 0)))


def common(*types):
    """The usual arithmetic conversions."""
    order = [INT, "uint32_t", "int64_t", "uint64_t", *FLOATS]
    return max((each if each in order else INT for each in types), key=order.index)


class Name(NamedTuple):
    """`kind` is scalar, counter, array, matrix, pointer, pair, record, records, or union."""

    kind: str
    text: str
    type: str = INT
    is_constant: bool = False
    range: tuple[int, int] = (0, 0)


class Generator:
    def __init__(self, seed, size=14):
        self.random = random.Random(seed)
        self.size, self.count, self.depth, self.loops = size, 0, 0, 0
        self.names, self.jumps, self.helpers, self.formulas = [], [], [], []
        self.element = self.pick(INTEGERS[:-1])
        self.fields = [self.pick(INTEGERS), self.number_type(), self.element]

    def pick(self, options):
        return self.random.choice(options)

    def chance(self, share):
        return self.random.random() < share

    def number_type(self):
        return self.pick(FLOATS if self.chance(0.1) else INTEGERS)

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def named(self, *kinds, to_write=False):
        found = [e for e in self.names if e.kind in kinds and not (to_write and e.is_constant)]
        return self.pick(found) if found else None

    @contextmanager
    def scope(self, *names, jumps=(), loops=0):
        outer = self.names, self.jumps
        self.names, self.jumps = [*self.names, *names], [*self.jumps, *jumps]
        self.depth, self.loops = self.depth + 1, self.loops + loops
        yield
        (self.names, self.jumps), self.depth = outer, self.depth - 1
        self.loops -= loops

    # Expressions

    def literal(self):
        number = self.pick([0, 1, 2, 3, 5, 7, 12, 100, 255, -1, -7, 0x7FFF, 0x12345678])
        return Term(f"({number})", INT, number, number)

    def subscript(self, length, depth=1):
        counters = [each for each in self.names if each.kind == "counter"]
        if counters and self.chance(0.7):
            one, other = self.pick(counters), self.pick(counters)
            (low, high), (below, above) = one.range, other.range
            options = [
                (f"{one.text} + {1 - low}", high - low + 1),
                (f"{high} - {one.text}", high - low),
                (f"({one.text} + {-low}) * 2", 2 * (high - low)),
                (f"{one.text} + {other.text} + {-low - below}", high - low + above - below),
                (f"({one.text} + {3 - low}) % {length}", 0),
                (f"({one.text} + {-low}) / 2", (high - low) // 2),
                *[(one.text, high)] * (3 * (low >= 0)),
            ]
            return self.pick([text for text, most in options if most < length])
        if depth and self.chance(0.5):
            return f"(unsigned){self.integer(depth - 1).text} % {length}"
        return str(self.random.randrange(length))

    def place(self, to_write=False, depth=1):
        kinds = ("scalar", "array", "matrix", "pointer", "pair", "record", "records", "union")
        kind, text, type_, *_ = self.named(*kinds, to_write=to_write)
        if kind == "records":
            kind, text = "record", f"{text}[{self.subscript(2, depth)}]"
        if kind == "array":
            text += f"[{self.subscript(LENGTH, depth)}]"
        elif kind == "matrix":
            text += f"[{self.subscript(3, depth)}][{self.subscript(5, depth)}]"
        elif kind == "pointer":
            text = self.pick(["{}[{}]", "(*({} + ({})))"]).format(
                text, self.subscript(WINDOW, depth)
            )
        elif kind == "union":
            byte = f"byte[{self.subscript(4, depth)}]", "uint8_t"
            field, type_ = self.pick(
                [("all", "uint32_t"), byte, ("left", "uint16_t"), ("right", "int16_t")]
            )
            text += f".{field}"
        elif kind != "scalar":
            inner = "in." * (kind == "record")
            options = [(f"{inner}x", self.fields[0]), (f"{inner}y", self.fields[1])]
            options += [
                (f"row[{self.subscript(4, depth)}]", self.element),
                ("low", "uint8_t"),
                ("high", "int8_t"),
                ("tint", INT),
            ] * bool(inner)
            field, type_ = self.pick(options)
            text = f"(&{text})->{field}" if self.chance(0.2) else f"{text}.{field}"
        return whole(text, type_)

    def integer(self, depth=2):
        found = self.number(depth)
        if found.type in FLOATS:
            return Term(f"whole({found.text})", INT, -30000, 30000)
        return found

    def test(self, depth=1):
        roll = self.random.random()
        if depth and roll < 0.25:
            return f"({self.test(depth - 1)} {self.pick(['&&', '||'])} {self.test(depth - 1)})"
        if roll < 0.55:
            return f"{self.pick(['', '!'])}({self.integer(depth).text} & {self.pick([1, 2, 3, 4])})"
        if roll < 0.65 and (pointer := self.named("pointer")):
            return f"({pointer.text} {self.pick(['==', '!='])} {self.pointer()})"
        relation = self.pick(["<", "<=", ">", ">=", "==", "!="])
        return f"({self.number(depth).text} {relation} {self.number(depth - 1).text})"

    def number(self, depth=2):
        roll = self.random.random()
        if depth <= 0 or roll < 0.2:
            if self.chance(0.2) and (counter := self.named("counter")):
                return Term(counter.text, counter.type, *counter.range)
            if self.chance(0.05):
                text = self.pick(["BLUE", "RED", "'a'", f'"q\\377\\n\\0z"[{self.subscript(6, 0)}]'])
                return Term(text, INT, -128, 255)
            return self.literal() if self.chance(0.2) else self.place(depth=max(depth, 0))
        left = self.number(depth - 1)
        if roll < 0.28:
            type_ = self.number_type()
            left = self.integer(depth - 1) if left.type in FLOATS and type_ in RANGES else left
            return whole(f"(({type_}){left.text})", type_)
        if roll < 0.34:
            return Term(f"({self.test(depth - 1)} != 0)", INT, 0, 1)
        if roll < 0.4 and self.formulas:
            name, type_ = self.pick(self.formulas)
            return whole(f"{name}({self.integer(depth - 1).text}, {self.integer(0).text})", type_)
        right = self.number(depth - 1)
        type_ = common(left.type, right.type)
        if roll < 0.48:
            return whole(f"({self.test(depth - 1)} ? {left.text} : {right.text})", type_)
        if type_ in FLOATS:
            form = self.pick(
                ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "(-{} * 0.3f + {})"]
            )
            if self.chance(0.2):
                name = self.pick(
                    ["fabsf({}", "ldexp({}, 3", "fdimf({}, 1", "frexpf({}, &(int){{0}}"]
                )
                form = f"(__builtin_{name}) + {{}})"
            return Term(form.format(left.text, right.text), type_)
        return self.operation(left, right, type_)

    def operation(self, left, right, type_):
        operator = self.pick(["+", "+", "-", "*", "&", "|", "^", "/", "%", "<<", ">>", "~", "<"])
        if operator == "~":
            return whole(f"(~{left.text})", common(left.type))
        if operator == "<":
            return whole(f"({left.text} < {right.text} ? {left.text} : {right.text})", type_)
        if operator in ("<<", ">>"):
            count, type_ = self.pick([f"({right.text} & 15)", "3", "17"]), common(left.type)
            if operator == "<<":
                type_ = f"u{type_.removeprefix('u')}"
            return whole(f"(({type_}){left.text} {operator} {count})", type_)
        if operator in "/%":
            divisor = self.pick([f"((int)({right.text} & 15) + 1)", "4", "7", "-3"])
            return whole(f"({left.text} {operator} {divisor})", common(left.type))
        text = f"({left.text} {operator} {right.text})"
        if operator in "&|^" or type_[0] == "u":
            return whole(text, type_)
        ends = [{"+": a + b, "-": a - b, "*": a * b}[operator] for a in left[2:] for b in right[2:]]
        if RANGES[type_][0] <= min(ends) and max(ends) <= RANGES[type_][1]:
            return Term(text, type_, min(ends), max(ends))
        return whole(f"((u{type_}){left.text} {operator} {right.text})", f"u{type_}")

    def value(self, type_, depth=2):
        return (self.number if type_ in FLOATS else self.integer)(depth).text

    def pointer(self, to_write=True):
        kind, text, *_ = self.named("array", "pointer", "matrix", "record", to_write=to_write)
        if self.chance(0.2):
            return f"({self.test(0)} ? {self.pointer(to_write)} : {self.pointer(to_write)})"
        if kind == "array":
            return self.pick(["{}", "({} + ({}))", "(&{}[{}])"]).format(
                text, self.subscript(LENGTH - WINDOW + 1)
            )
        return {"pointer": text, "record": f"{text}.row", "matrix": f"{text}[{self.subscript(3)}]"}[
            kind
        ]

    def pair(self):
        roll, found = self.random.random(), self.named("pair", "record")
        if roll < 0.3 or not found:
            return f"(pair){{{self.value(self.fields[0], 1)}, {self.value(self.fields[1], 1)}}}"
        if roll < 0.45:
            return f"({self.test(0)} ? {self.pair()} : {self.pair()})"
        return found.text + ".in" * (found.kind == "record")

    # Statements

    def declaration(self, storage=""):
        """Adds the name afterwards, so that no initializer reads it."""

        def value(type_):
            return self.literal().text if storage or is_plain else self.value(type_, 1)

        kind = self.pick(
            ["scalar"] * 4 + ["array", "array", "matrix", "pair", "record", "union", "pointer"]
        )
        name, type_, is_plain = self.fresh("v"), self.element, self.chance(0.4)
        kind = "scalar" if storage and kind == "pointer" else kind
        if kind == "scalar":
            text = f"{(type_ := self.number_type())} {name} = {value(type_)}"
        elif kind == "array":
            items = [value(type_) for _ in range(self.pick([1, 3]))]
            text = f"{type_} {name}[{LENGTH}] = {{{', '.join(items)}, [5] = {value(type_)}, 9}}"
        elif kind == "matrix":
            text = (
                f"{type_} {name}[3][5] = {{{{{value(type_)}}}, 4, {value(type_)}, [2][3] = 6, 7}}"
            )
        elif kind == "pair":
            text = f"pair {name} = {{.y = {value(self.fields[1])}}}"
        elif kind == "record":
            items = f"{value(self.fields[0])}, 2, {value(type_)}, .high = {value(INT)}, GREEN"
            text = f"struct record {name} = {{{items}}}"
        elif kind == "union":
            text = f"union word {name} = {{{value(INT)}}}"
        else:
            text = f"{type_} *{name} = {self.pointer()}"
        is_constant = kind in ("array", "matrix") and self.chance(0.3)
        self.names = [*self.names, Name(kind, name, type_, is_constant)]
        return f"{storage}{'const ' * is_constant}{text};"

    def assignment(self):
        target = self.place(to_write=True)
        value = self.value(target.type)
        if target.type in FLOATS:
            return f"{target.text} {self.pick(['=', '+=', '*='])} {value};"
        forms = [
            "{} = {};",
            "{} = {};",
            "{} ^= {};",
            "{} |= {};",
            "{} += (uint64_t){};",
            "{} >>= 1 & {};",
        ]
        if target.type not in (INT, "int64_t"):
            forms += ["{}++;", "--{};", "{} -= (int8_t){};", "{} /= 3;"]
        return self.pick(forms).format(target.text, value)

    def block(self, count=None, *names, **scope):
        with self.scope(*names, **scope):
            count = count or self.random.randint(1, 3)
            return "{\n" + "\n".join(self.statement() for _ in range(count)) + "\n}"

    def statement(self):
        self.size -= 1
        simple = [self.assignment] * 5 + [self.declaration, self.jump, self.transfer, self.call]
        nested = [self.branch, self.branch, self.switch, self.labels] + [self.loop] * 4 * (
            self.loops < 2
        )
        return self.pick(simple + nested * (self.size > 0 and self.depth < 5))()

    def jump(self):
        return f"if ({self.test()}) {{ {self.assignment()} {self.pick(self.jumps)}; }}"

    def branch(self):
        return f"if ({self.test()}) {self.block()}" + (
            f" else {self.block()}" if self.chance(0.5) else ""
        )

    def switch(self):
        labels = [f"case {each}:" for each in self.random.sample(range(-1, 6), 4)] + ["default:"]
        self.random.shuffle(labels)
        cases = (
            f"{each} {self.block(1, jumps=['break'])} {self.pick(['break;', 'break;', ''])}"
            if self.chance(0.7)
            else each
            for each in labels[:4]
        )
        return f"switch ((int)({self.integer(1).text} % 6)) {{\n" + "\n".join(cases) + "\n;}"

    def labels(self):
        label, roll = self.fresh("label"), self.random.random()
        if roll < 0.4:
            return f"{self.block(2, jumps=[f'goto {label}'] * 3)}\n{label}:;"
        if roll < 0.6:  # into a branch
            return (
                f"if ({self.test()}) goto {label};\nif ({self.test()}) "
                f"{{ {self.assignment()} {label}: {self.block(1)} }} else {self.block(1)}"
            )
        if roll < 0.75:  # backwards, but in no loop
            return (
                f"if ({self.test()}) {{ {label}: {self.assignment()} {self.jumps[0]}; }}\nif "
                f"({self.test()}) goto {label};"
            )
        counter = self.fresh("i")
        body = self.block(2, Name("counter", counter, range=(0, 3)), loops=1)
        again = f"if (++{counter} < 4 && {self.test(0)}) goto {label};"
        return f"{{ int {counter} = 0; {label}: {body} {again} }}"

    def loop(self):
        i, type_ = self.fresh("i"), self.pick(INTEGERS[:-1] + [INT] * 6)
        outer = self.named("counter")
        ends = ["4", "5", f"(int)({self.integer(1).text} & 3) + 1", f"({self.integer(1).text} & 5)"]
        ends += (
            [f"{outer.text} + 1"] * 2 if outer and 0 <= outer.range[0] <= outer.range[1] < 5 else []
        )
        n, end = self.fresh("n"), self.pick(ends)
        start, step = self.pick(["0", "0", "1", "2", f"{n} / 2"]), self.pick([1, 1, 1, 2, 3])
        forms = [
            (f"for ({i} = {start}; {i} < {n}; {i} += {step}) {{}}", 0, 4),
            (f"for ({i} = {start}; {n} >= {i}; ++{i}) {{}}", 0, 5),
            (f"for ({i} = 0; {i} != {n}; {i}++) {{}}", 0, 4),
            (f"for ({i} = {n}; {i} > 0; {i}--) {{}}", 1, 5),
            (f"for ({i} = {n}; {i}--;) {{}}", 0, 4),
            (f"{i} = {n} + 1; while (--{i}) {{}}", 1, 5),
            (f"{i} = 0; do {{}} while (++{i} < {n});", 0, 4),
            (f"for ({i} = 0; {i} < 4 && {i} < {n}; {i}++) {{}}", 0, 3),
            (f"for ({i} = 0; {i} < 5 && {self.test(0)}; {i}++) {{}}", 0, 4),
            (f"for ({i} = 1; {i} <= {n}; {i} *= 2) {{}}", 1, 4),
            (f"for ({i} = 0; {i} < {n}; {i}++, {n}--) {{}}", 0, 2),
            (f"for ({i} = 0;; {i}++) {{{{ if ({i} >= {n}) break; {{}} }}}}", 0, 4),
            (f"for ({i} = 250; (uint8_t){i} != 253; {i} = (uint8_t)({i} + 1)) {{}}", None, None),
        ]
        if type_[0] == "i":
            forms += [(f"for ({i} = (int){n} - 1; {i} >= -1; {i} -= {step}) {{}}", -1, 4)]
        form, low, high = self.pick(forms)
        names = [Name("counter", i, type_, range=(low, high))] * (high is not None)
        head = f"{self.pick(INTEGERS[:-1] + [INT] * 6)} {n} = {end}; {type_} {i};"
        first, after = "", f"{self.place(True, 0).text} = {i};" * self.chance(0.3)
        if self.chance(0.3) and (array := self.named("array", to_write=True)):
            # No form has over 7 trips.
            p, down = self.fresh("p"), self.chance(0.3)
            head += f" {self.element} *{p} = {array.text} + {LENGTH * down};"
            access = f"*--{p}" if down else f"*{p}++"
            first = self.pick(["{} ^= 5;", f"if ({self.test(0)}) {{}} = 9;"]).replace("{}", access)
            after += f" {self.place(True, 0).text} = {p} - {array.text};"
            if self.chance(0.3):
                form, names = (
                    f"for (; {p} {'>' if down else self.pick(['<', '!='])} {array.text} + 4;) {{}}",
                    [],
                )
                first, after = f"{access} |= 2;", ""
        pragma = self.pick(
            [""] * 12 + ["unroll", "unroll factor=2", "pipeline II=2", "pipeline off"]
        )
        body = self.block(None, *names, jumps=["break", "continue"] * 2, loops=1)
        body = "{\n" + f"#pragma HLS {pragma}\n" * bool(pragma) + f"{first} {body} }}"
        form = form.replace("{{", "{").replace("}}", "}").replace("{}", body)
        return f"{{ {head}\n{form}\n{after} }}"

    def transfer(self):
        roll, size = self.random.random(), f"sizeof({self.element})"
        count = self.pick(["1", "3", "4", f"({self.integer(1).text} & 3)"])
        array, record = (
            self.named("array", to_write=True),
            self.named("record", "records", to_write=True),
        )
        if roll < 0.15:
            return f"__builtin_memmove({self.pointer()}, {self.pointer(False)}, {count} * {size});"
        if roll < 0.25:
            return (
                f"__builtin_memset({self.pointer()}, {self.integer(1).text}, {count} * "
                f"{self.pick([size, 1])});"
            )
        if roll < 0.35:
            words, target = self.fresh("words"), self.place(True, 0).text
            copy = f"__builtin_memcpy({words}, {self.pointer(False)}, 4);"
            return f"{{ uint16_t {words}[2]; {copy} {target} = {words}[1]; }}"
        if roll < 0.39:
            order = f"__builtin_memcmp({self.pointer(False)}, {self.pointer(False)}, {count})"
            return f"{self.place(True, 0).text} = {order} {self.pick(['<', '==', '>'])} 0;"
        if roll < 0.45:
            return (
                f"((uint8_t *){self.pointer()})[{self.subscript(WINDOW)}] ^= "
                f"{self.integer(1).text};"
            )
        if roll < 0.6 and (pointer := self.named("pointer", to_write=True)):
            return f"{pointer.text} = {self.pointer()};"
        if roll < 0.7:
            rows = self.fresh("rows")
            table = f"{self.element} *{rows}[2] = {{{self.pointer()}, {array.text}}};"
            return f"{{ {table} {rows}[{self.subscript(2)}][1] ^= 77; }}"
        if roll < 0.85 and record:
            one, other = (
                e.text + f"[{self.subscript(2)}]" * (e.kind == "records")
                for e in (record, self.named("record", "records"))
            )
            return f"{one} = {other};"
        target = self.named("pair", "record", to_write=True)
        return (
            f"{target.text}{'.in' * (target.kind == 'record')} = {self.pair()};" if target else ";"
        )

    def call(self):
        if not self.helpers:
            return self.assignment()
        callee, result, out = self.pick(self.helpers), self.fresh("v"), self.fresh("v")
        if self.chance(0.15):
            callee = f"({self.test(0)} ? {callee} : {self.pick(self.helpers)})"
        arguments = f"{self.pointer()}, {self.integer(1).text}, {self.pair()}, &{out}"
        self.names = [*self.names, Name("pair", result), Name("scalar", out, "int16_t")]
        return f"int16_t {out} = 3; pair {result} = {callee}({arguments});"

    def function(self, head, names, result, size):
        self.size = size
        with self.scope(*names):
            self.jumps = [f"return {result()}"]
            lines = ["#pragma HLS inline off"] * (head.startswith("static") and self.chance(0.2))
            lines += [self.declaration("static ")] if self.chance(0.2) else []
            while self.size > 0:
                lines.append(self.statement())
            return "\n".join([f"{head} {{", *lines, f"return {result()};", "}"])

    def program(self):
        element, size = self.element, self.size
        lines = [PRELUDE.format(*self.fields)]
        lines.append("static int whole(double x) { return x > -3e4 && x < 3e4 ? x : 1; }")
        lines.append(f"{element} shared[{LENGTH}] = {{3, 1, 4}};")
        self.names = [Name("array", "shared", element)]
        lines += [self.declaration("static ") for _ in range(self.random.randint(0, 2))]
        for _ in range(self.random.randint(0, 1)):
            name, types = self.fresh("formula"), [self.pick(INTEGERS) for _ in range(3)]
            with self.scope(Name("scalar", "a", types[1]), Name("scalar", "b", types[2])):
                body = (
                    f"if ({self.test()}) return {self.integer(1).text}; "
                    f"return {self.integer().text};"
                )
            body = "\n#pragma HLS inline off\n" * self.chance(0.2) + body
            lines.append(f"static {types[0]} {name}({types[1]} a, {types[2]} b) {{ {body} }}")
            self.formulas.append((name, types[0]))
        for _ in range(self.random.randint(0, 2)):
            name = self.fresh("helper")
            head = f"static pair {name}({element} *p, int k, pair both, int16_t *out)"
            names = [
                Name("pointer", "p", element),
                Name("scalar", "k"),
                Name("pair", "both"),
                Name("scalar", "(*out)", "int16_t"),
            ]
            self.loops = 1
            lines.append(self.function(head, names, self.pair, 3))
            self.helpers.append(name)
        self.loops, types = 0, [self.number_type(), self.pick(INTEGERS)]
        parameters = [
            (f"{element} a[{LENGTH}]", Name("array", "a", element)),
            (f"{types[0]} s", Name("scalar", "s", types[0])),
            *self.random.sample(
                [
                    (f"{element} m[3][5]", Name("matrix", "m", element)),
                    (f"const {element} c[{LENGTH}]", Name("array", "c", element, True)),
                    (f"{types[1]} *o", Name("scalar", "(*o)", types[1])),
                    ("struct record r[2]", Name("records", "r")),
                    ("struct record *q", Name("record", "(*q)")),
                    ("pair two", Name("pair", "two")),
                ],
                2,
            ),
        ]
        head = f"uint32_t top({', '.join(text for text, _ in parameters)})"

        def result():
            return " ^ ".join(self.integer(0).text for _ in range(4))

        return "\n".join(
            [*lines, self.function(head, [name for _, name in parameters], result, size), ""]
        )


def program(seed):
    return Generator(seed).program()
