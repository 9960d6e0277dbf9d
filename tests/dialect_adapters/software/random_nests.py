"""Seeded random perfect nests on banked memories."""

import random

SIDE = 12
MEMORY = f"memref<{SIDE * 8}x{SIDE * 8}xi32>"


class RandomNest:
    """`text` has a function of (A, B, x). No subscript is negative."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        pick = self._random.choice
        self._partitions = {name: self._partition() for name in "AB"}
        self._variables = ["%i", "%j", "%l"][: pick((1, 2, 2, 3))]
        self._dialect, carries = pick(("affine", "affine", "scf")), pick((False, False, True))
        lines = [f"%c{n} = arith.constant {n} : index" for n in range(SIDE)]
        values = ["%x"]
        for depth, variable in enumerate(self._variables):
            opening = f"{self._dialect}.for {variable} = {self._bounds(depth)}"
            if carries:
                opening = f"%r{depth} = {opening} iter_args(%a{depth} = {values[-1]}) -> (i32)"
                values = ["%x", f"%a{depth}"]
            lines.append(opening + " {")
        lines += self._body(values)
        for depth in reversed(range(len(self._variables))):
            if carries:
                lines.append(f"{self._dialect}.yield {values[-1]} : i32")
                values = [f"%r{depth}"]
            lines.append("}")
        lines[-1] += pick((" {gaus.flatten}", " {gaus.flatten}", ""))
        memories = ", ".join(f"%{name}: {MEMORY} {self._attribute(name)}" for name in "AB")
        result = "%r0" if carries else "%x"
        self.text = "\n".join(
            [f"func.func @f({memories}, %x: i32) -> i32 {{", *lines, f"return {result} : i32 }}"]
        )

    def bank(self, address):
        name, *subscripts = address
        banks = [name]
        for dim, (kind, factor) in self._partitions[name].items():
            at = subscripts[dim]
            banks.append(
                {"cyclic": at % factor, "block": at // (SIDE * 8 // factor), "complete": at}[kind]
            )
        return tuple(banks)

    def _partition(self):
        pick = self._random.choice
        kinds = [
            ("cyclic", 2),
            ("cyclic", 3),
            ("cyclic", 4),
            ("block", 24),
            ("block", 48),
            ("complete", 1),
        ]
        return {dim: pick(kinds) for dim in pick(((), (0,), (1,), (1,), (0, 1)))}

    def _attribute(self, name):
        entries = (
            f'{{dim = {d}, kind = "{k}", factor = {n}}}'
            for d, (k, n) in self._partitions[name].items()
        )
        return f"{{gaus.partition = [{', '.join(entries)}]}}"

    def _bounds(self, depth):
        pick = self._random.choice
        outer = [self._variables[depth - 1]] if depth else []
        if self._dialect == "scf":
            lower, upper = pick(["%c0", "%c1", *outer]), pick(["%c2", "%c4", "%c5", *outer])
            return f"{lower} to {upper} step {pick(('%c1', '%c1', '%c2'))}"
        moving = [f"affine_map<(d) -> (d + {pick((0, 1))})>({each})" for each in outer]
        return f"{pick([0, 1, *moving])} to {pick([2, 3, 5, *moving])} step {pick((1, 1, 2))}"

    def _body(self, values):
        pick = self._random.choice
        # Most accesses share their terms and differ in their offsets, as after unrolling.
        shapes = [(self._term(), self._term()) for _ in range(2)]
        for number in range(self._random.randint(3, 9)):
            at = [f"{term} + {pick((0, 0, 1, 2, 3))}" for term in pick([shapes[0], *shapes])]
            dialect = self._dialect.replace("scf", "memref")
            if dialect == "memref":
                for axis, text in enumerate(at):
                    mapped = f"affine_map<({', '.join(self._variables)}) -> ({text})>".replace(
                        "%", ""
                    )
                    yield f"%s{number}_{axis} = affine.apply {mapped}({', '.join(self._variables)})"
                at = [f"%s{number}_{axis}" for axis in (0, 1)]
            place = f"%{pick('AAB')}[{', '.join(at)}] : {MEMORY}"
            if pick((True, True, False)):
                yield f"%l{number} = {dialect}.load {place}"
                name = pick(("addi", "muli", "xori"))
                yield f"%v{number} = arith.{name} %l{number}, {pick(values)} : i32"
                values.append(f"%v{number}")
            else:
                yield f"{dialect}.store {values[-1]}, {place}"

    def _term(self):
        one, other = (self._random.choice(self._variables) for _ in range(2))
        return self._random.choice(
            ("0", one, one, f"2 * {one}", f"4 * {one}", f"{one} + {other}", f"9 - {one}")
        )
