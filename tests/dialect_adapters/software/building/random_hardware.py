"""Simulates seeded random kernels under random limits and random stalls.

python -m tests.dialect_adapters.software.building.random_hardware COUNT [FIRST_SEED]
"""

# ruff: noqa: E501 (lines of MLIR)

import random
import sys

from tests.dialect_adapters.software.building.simulating import simulated
from tests.dialect_adapters.software.prepare.random_programs import SIZE, Generator

_UNITS = ("multiplier", "divider", "adder", "comparator", "float_adder", "float_multiplier")
_MOST_LINES = 90


class _WithControl(Generator):
    """Adds banks, ports, streams, while loops, switches, local buffers and callees with loops."""

    def decorated(self, arguments):
        rng = self.rng
        for position in range(4):
            marks = [
                rng.choice(["gaus.ports = 2", "gaus.read_ports = 1, gaus.write_ports = 1", ""])
            ]
            if rng.random() < 0.3 and (position < 2 or not self.has_callee):
                kind, factor = rng.choice(["cyclic", "block", "complete"]), rng.choice([2, 3, 4, 5])
                dim = rng.randrange(2) if position < 2 else 0
                marks.append(
                    f'gaus.partition = [{{dim = {dim}, kind = "{kind}", factor = {factor}}}]'
                )
            arguments[position] += f" {{{', '.join(filter(None, marks))}}}"
        return [
            *arguments,
            *(f"{name}: {self.memref(0)} {{gaus.stream = 2}}" for name in ("%in", "%out")),
        ]

    def callee(self):
        t, row = self.type, self.memref(1)
        looping = f"""
          %r = affine.for %k = 0 to affine_map<()[s] -> (s mod 4)>()[%i] iter_args(%s = %y) -> {t} {{
            %w = affine.load %p[%k] : {row}
            %z = arith.mul{t[0]} %w, %s : {t}
            affine.store %z, %p[%k + 1] : {row}
            affine.yield %w : {t}
          }}"""
        straight = f"""
          %w = memref.load %p[%i] : {row}
          %r = arith.mul{t[0]} %w, %y : {t}
          memref.store %r, %p[%i] : {row}"""
        head = f"func.func private @{self.name}_callee(%p: {row}, %q: {row}, %i: index, %y: {t}) -> {t}"
        return f"{head} {{{self.rng.choice([looping, straight])}\n  return %r : {t}\n}}\n"

    def statements(self, scope, count):
        for _ in range(count):
            chance, word = self.rng.random(), self.memref(0)
            if chance < 0.1:
                scope.values.append(self.define(f"memref.load %in[] : {word}"))
            elif chance < 0.2:
                self.emit(f"memref.store {self.expression(scope, 1)}, %out[] : {word}")
            elif chance < 0.26 and len(scope.ivs) < 3:
                self.while_loop(scope)
            elif chance < 0.3 and scope.ivs:
                self.switch(scope)
            else:
                super().statements(scope, 1)

    def local_buffer(self, scope):
        marks = self.rng.choice(
            ["", "{gaus.ports = 2}", '{gaus.partition = [{kind = "cyclic", factor = 2}]}']
        )
        name, iv = self.define(f"memref.alloca() {marks} : {self.memref(1)}"), self.fresh()
        store = f"affine.store {self.value(scope)}, {name}[{iv}] : {self.memref(1)}"
        self.emit(f"affine.for {iv} = 0 to {SIZE} {{ {store} }}")
        scope.memrefs[name] = 1

    def while_loop(self, scope):
        t, (i, s, j, u, last, result) = self.type, (self.fresh() for _ in range(6))
        one, types = self.constant(1, "index"), f"(index, {t})"
        self.emit(
            f"{last}, {result} = scf.while ({i} = %c0, {s} = {self.value(scope)}) : {types} -> {types} {{"
        )
        test = self.define(f"arith.cmpi slt, {i}, {self.rng.choice([*scope.ivs, '%n'])} : index")
        self.emit(
            f"scf.condition({test}) {i}, {s} : index, {t}\n}} do {{ ^bb0({j}: index, {u}: {t}):"
        )
        inner = scope.inside(j, [u], is_opaque=True)
        super().statements(inner, 1)
        raised = self.define(f"arith.addi {j}, {one} : index")
        self.emit(f"scf.yield {raised}, {self.binary(u, self.expression(inner, 0))} : index, {t}")
        self.emit("}" + self.rng.choice(["", " attributes {gaus.pipeline}"]))
        scope.values.append(result)

    def switch(self, scope):
        self.emit(
            f"{(result := self.fresh())} = scf.index_switch {self.rng.choice(scope.ivs)} -> {self.type}"
        )
        for label in ("case 0", "case 2", "default"):
            self.emit(f"{label} {{")
            self.emit(f"scf.yield {self.expression(scope.inside(), 1)} : {self.type} }}")
        scope.values.append(result)


def _tasks(rng):
    """A chain of tasks that pass words on at their own paces, and one that waits for a buffer."""
    t, count, words = rng.choice(["i32", "f32"]), rng.choice([2, 3, 4]), rng.choice([6, 12])
    word, row = f"memref<{t}>", f"memref<{words}x{t}>"
    text, body, streams = "", [], ["%in", *(f"%s{n}" for n in range(1, count)), "%out"]
    for name in streams[1:-1]:
        body.append(
            f"{name} = memref.alloca() {{gaus.stream = {rng.choice([1, 2, 3, 8])}}} : {word}"
        )
    for n in range(count):
        rows, op = rng.choice([1, 2, 3]), rng.choice(["add", "mul", "sub"]) + t[0]
        loop = f"""affine.for %i = 0 to {rows} {{
          %r = affine.for %j = 0 to {words // rows} iter_args(%s = %x) -> {t} {{
            %v = memref.load %from[] : {word}
            %w = arith.{op} %v, {rng.choice(["%s", "%x"])} : {t}
            memref.store %w, %to[] : {word}
            affine.store %w, %kept[%i * {words // rows} + %j] : {row}
            affine.yield %w : {t}
          }} {rng.choice(["", "", "{gaus.target_ii = 6}", "{gaus.pipeline = false}"])}
        }}"""
        body.append(f"%b{n} = memref.alloca() : {row}")
        passed = {"%from": streams[n], "%to": streams[n + 1], "%kept": f"%b{n}"}
        if rng.random() < 0.6:
            text += f"func.func private @t{n}(%from: {word}, %to: {word}, %kept: {row}, %x: {t}) {{ {loop} return }}\n"
            loop = f"func.call @t{n}(%from, %to, %kept, %x) : ({word}, {word}, {row}, {t}) -> ()"
        for name, value in passed.items():
            loop = loop.replace(name, value)
        body.append(loop)
    body.append(f"""%sum = affine.for %k = 0 to {words} iter_args(%acc = %x) -> {t} {{
      %e = affine.load %b{rng.randrange(count)}[%k] : {row}
      %f = arith.add{t[0]} %e, %acc : {t}
      affine.yield %f : {t}
    }}""")
    outer = f"(%in: {word} {{gaus.stream = 2}}, %out: {word} {{gaus.stream = 2}}, %x: {t}) -> {t}"
    lines = "\n".join([*body, f"return %sum : {t}"])
    text += f"func.func @tasks{outer} attributes {{gaus.dataflow}} {{\n{lines}\n}}\n"
    again = f"""func.func @again{outer} {{
      %r = affine.for %i = 0 to 2 iter_args(%s = %x) -> {t} {{
        %y = func.call @tasks(%in, %out, %s) : ({word}, {word}, {t}) -> {t}
        affine.yield %y : {t}
      }}
      return %r : {t}
    }}"""
    return text + again * (rng.random() < 0.3)


def random_case(seed):
    """The text, the options, and the rest of the plan."""
    rng = random.Random(seed)
    options = [f"flatten={rng.random() < 0.7}", f"exclusive={rng.random() < 0.7}", "effort=0.2"]
    if rng.random() < 0.15:
        text = _tasks(rng)
    else:
        while (text := _WithControl("kernel", rng).program()[0]).count("\n") > _MOST_LINES:
            pass
        if units := [f"{name}:{rng.choice([1, 1, 2])}" for name in _UNITS if rng.random() < 0.3]:
            options.append(f"units={','.join(units)}")
    options += ["cycle-time=2.5"] * (rng.random() < 0.2)
    options.append(f"objective={rng.choice(['registers', 'resources', 'latency'])}")
    plan = {"seed": seed, "stalls": rng.choice([0, 0, 30, 70]), "prepares": rng.random() < 0.2}
    return text, " ".join(options), plan | {"most_cycles": 500_000}


def fault_of(seed):
    text, options, plan = random_case(seed)
    return simulated(text, options, **plan)[0].fault


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int([*sys.argv, 0][2])
    failed = 0
    for seed in range(first, first + count):
        try:
            fault = fault_of(seed)
        except Exception as error:
            fault = repr(error)
        failed += fault is not None
        print(f"seed {seed}: {fault or 'right'}", flush=True)
    sys.exit(f"{failed} of {count} failed" if failed else 0)
