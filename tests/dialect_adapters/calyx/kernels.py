"""Seeded random programs: scf kernels, and Calyx as one writes it by hand."""

import random
from itertools import count

from tests.dialect_adapters.calyx.snippets import (
    assign,
    binary,
    memory,
    operands,
    pipe,
    register,
    store,
)

INPUTS = 3
MEMORY = "memref<8xi32>"


class Kernel:
    """A function for `lower-scf-to-calyx`. With `lowerable`, only what CIRCT takes to Verilog."""

    def __init__(self, seed, *, lowerable):
        self.random, self.lowerable = random.Random(seed), lowerable
        self.names, self.lines = (f"%v{i}" for i in count()), []
        values = [f"%in{i}" for i in range(INPUTS)]
        self.block(values, self.random.randint(6, 12), depth=0)
        memories = (
            "" if lowerable else "".join(f"%m{i} = memref.alloc() : {MEMORY}\n" for i in "01")
        )
        self.text = f"""
            func.func @main(%in0: i32, %in1: i32, %in2: i32) -> (i32, i32, i32, i32) {{
              %one = arith.constant 1 : i32
              %three = arith.constant 3 : i32
              %seven = arith.constant 7 : i32
              %i0 = arith.constant 0 : index
              %i1 = arith.constant 1 : index
              %i3 = arith.constant 3 : index
              {memories} {chr(10).join(self.lines)}
              return {", ".join(values[-4:])} : i32, i32, i32, i32
            }}"""

    def define(self, text):
        name = next(self.names)
        self.lines.append(f"{name} = {text}")
        return name

    def block(self, values, size, depth):
        kinds = ["muli"] * 4 + ["addi", "xori", "subi", "divide"]
        kinds += [] if self.lowerable else ["load", "load", "store"]
        if depth < 2:
            kinds += ["branch", "loop"] + ([] if self.lowerable else ["repeat"])
        for _ in range(size):
            kind, (a, b) = self.random.choice(kinds), self.random.choices(values, k=2)
            if hasattr(self, kind):
                values.append(getattr(self, kind)(a, b, values, depth))
            else:
                values.append(self.define(f"arith.{kind} {a}, {b} : i32"))

    def divide(self, a, b, *_):
        return self.define(f"arith.divui {a}, {self.define(f'arith.ori {b}, %one : i32')} : i32")

    def element(self, value):
        masked = self.define(f"arith.andi {value}, %seven : i32")
        index = self.define(f"arith.index_cast {masked} : i32 to index")
        return f"%m{self.random.randrange(2)}[{index}] : {MEMORY}"

    def load(self, a, *_):
        return self.define(f"memref.load {self.element(a)}")

    def store(self, a, b, *_):
        self.lines.append(f"memref.store {b}, {self.element(a)}")
        return b

    def inner(self, values, depth):
        values = list(values)
        self.block(values, self.random.randint(2, 4), depth + 1)
        return values[-2:]

    def branch(self, a, _, values, depth):
        # `lower-scf-to-calyx` aborts on some comparisons of a product.
        masked = self.define(f"arith.andi {a}, %seven : i32")
        test = self.define(f"arith.cmpi ult, {masked}, %three : i32")
        result = self.define(f"scf.if {test} -> i32 {{")
        for closing in ("} else {", "}"):
            merged = self.define("arith.addi {}, {} : i32".format(*self.inner(values, depth)))
            self.lines.append(f"scf.yield {merged} : i32 {closing}")
        return result

    def loop(self, a, _, values, depth):
        result, i, x = (next(self.names) for _ in range(3))
        self.lines.append(f"""
            {result}:2 = scf.while ({i} = %one, {x} = {a}) : (i32, i32) -> (i32, i32) {{
              {i}c = arith.cmpi ule, {i}, %three : i32
              scf.condition({i}c) {i}, {x} : i32, i32
            }} do {{ ^bb0({i}: i32, {x}: i32):""")
        merged = self.define("arith.addi {}, {} : i32".format(*self.inner([*values, i, x], depth)))
        self.lines.append(f"scf.yield {self.define(f'arith.addi {i}, %one : i32')}, {merged}")
        self.lines.append(": i32, i32 }")
        return f"{result}#1"

    def repeat(self, a, _, values, depth):
        self.lines.append(f"scf.for {next(self.names)} = %i0 to %i3 step %i1 {{")
        self.store(*self.inner(values, depth))
        self.lines.append("}")
        return a


class Component:
    """Groups that share registers, adders and multipliers, and are enabled many times.

    The adder `sum` is wired to two registers for good. With `lowerable`, no group follows one that
    starts the same cell, which CIRCT gets wrong, and there is no memory.
    """

    REGISTERS = tuple(f"r{i}" for i in range(6))

    def __init__(self, seed, *, lowerable):
        self.random, self.lowerable = random.Random(seed), lowerable
        self.cells = [register(name) for name in self.REGISTERS]
        self.cells += [binary(name, "add") for name in ("sum", "add0", "add1")]
        for name, kind in (("mul0", "mult"), ("mul1", "mult"), ("div", "divu")):
            self.cells.append(pipe(name, kind))
        self.sources = [f"%{name}.out" for name in (*self.REGISTERS, "sum")]
        self.sources += [f"%in{i}" for i in range(INPUTS)]
        if not lowerable:
            self.sources.append("%m.out")
            self.cells.append(memory("m"))
        self.groups, self.reusable, self.last = [], [], set()
        self.text = self.component()

    def component(self):
        outputs = range(len(self.REGISTERS))
        self.cells += [register(f"o{i}") for i in outputs]
        copies = "".join(store(f"o{i}", f"%r{i}.out") for i in outputs)
        control = self.sequence(self.random.randint(10, 18), 0, self.group(copies, "%o0.done"))
        return f"""
            module attributes {{calyx.entrypoint = "main"}} {{
            calyx.component @main(%in0: i32, %in1: i32, %in2: i32, %clk: i1 {{clk}},
                                  %reset: i1 {{reset}}, %go: i1 {{go}})
                -> ({"".join(f"%out{i}: i32, " for i in outputs)} %done: i1 {{done}}) {{
              %true = hw.constant true
              %c0 = hw.constant 0 : i32
              %c1 = hw.constant 1 : i32
              %c2 = hw.constant 2 : i32
              {chr(10).join(self.cells)}
              calyx.wires {{
                {operands("sum", "%r0.out", "%r1.out")}
                {"".join(assign(f"%out{i}", f"%o{i}.out") for i in outputs)}
                {chr(10).join(self.groups)}
              }}
              calyx.control {{ {control} }}
            }} }}"""

    def group(self, assignments, done):
        name = f"@g{len(self.groups)}"
        self.groups.append(f"calyx.group {name} {{ {assignments} calyx.group_done {done} : i1 }}")
        return f"calyx.enable {name}\n"

    def sequence(self, size, depth, final=""):
        steps = []
        for _ in range(size):
            nested = depth < 2 and self.random.random() < 0.12
            steps.append(self.nested(depth) if nested else self.enable())
        return f"calyx.seq {{ {''.join(steps)} {final} }}"

    def nested(self, depth):
        name = f"n{len(self.cells)}"
        self.cells.append(binary(name, "lt", "i1"))
        return self.random.choice([self.branch, self.loop])(name, depth + 1)

    def condition(self, name, left, right):
        self.groups.append(f"calyx.comb_group @{name}c {{ {operands(name, left, right)} }}")
        return f"%{name}.out with @{name}c"

    def branch(self, name, depth):
        combinational = [source for source in self.sources if source != "%m.out"]
        condition = self.condition(name, *self.random.sample(combinational, 2))
        then, last_of_then = self.sequence(3, depth), self.last
        otherwise = self.sequence(2, depth)
        self.last |= last_of_then
        return f"calyx.if {condition} {{ {then} }} else {{ {otherwise} }}\n"

    def loop(self, name, depth):
        counter, adder = f"{name}i", f"{name}a"
        self.cells += [register(counter), binary(adder, "add")]
        first = self.group(store(counter, "%c0"), f"%{counter}.done")
        step = operands(adder, f"%{counter}.out", "%c1") + store(counter, f"%{adder}.out")
        body = self.sequence(4, depth, self.group(step, f"%{counter}.done"))
        condition = self.condition(name, f"%{counter}.out", "%c2")
        return f"{first} calyx.while {condition} {{ {body} }}\n"

    def enable(self):
        while True:
            reuse = self.reusable and self.random.random() < 0.25
            starts, *group = self.random.choice(self.reusable) if reuse else self.action()
            if not (self.lowerable and starts & self.last):
                break
        self.last = set(starts)
        if not reuse:
            self.reusable.append((starts, self.group(*group)))
            return self.reusable[-1][1]
        return group[0]

    def action(self):
        """(the cells that it starts, assignments, done signal)"""
        target, other = self.random.sample(self.REGISTERS, 2)
        left, right = self.random.choices(self.sources, k=2)
        kinds = ["copy", "copy", "add0", "add1", "add0", "mul0", "mul1", "div", "maybe"]
        kind = self.random.choice(kinds + ([] if self.lowerable else ["load", "store"]))
        done = f"%{target}.done"
        if kind == "copy":
            return {target}, store(target, left), done
        if kind == "maybe":
            text = f"%odd = comb.extract {right} from 0 : (i32) -> i1\n"
            text += assign(f"%{other}.in", right) + assign(f"%{other}.we", "%odd ? %true", "i1")
            return {target, other}, text + store(target, left), done
        if kind.startswith("add"):
            return (
                {target},
                operands(kind, left, right) + store(target, f"%{kind}.out"),
                done,
            )
        if kind in ("load", "store"):
            text = assign("%m.addr", self.random.choice(["%c0", "%c1"])) + assign(
                "%m.go", "%true", "i1"
            )
            if kind == "store":
                text += store("m", left)
            return {"m"}, text, "%m.done"
        text = operands(kind, left, "%c2" if kind == "div" else right)
        text += f"%busy = comb.xor %{kind}.done, %true : i1\n"
        text += assign(f"%{kind}.go", "%busy ? %true", "i1")
        return {target, kind}, text + store(target, f"%{kind}.out", f"%{kind}.done"), done
