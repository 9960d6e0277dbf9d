"""Seeded random loop nests, whose accesses collide often."""

import random
from dataclasses import dataclass, replace
from itertools import count

VECTOR, MATRIX = "memref<64xi32>", "memref<64x64xi32>"
CONSTANTS = range(-2, 9)


@dataclass(frozen=True)
class Scope:
    """What is visible. Only `dimensions` may be the dimensions of an affine map."""

    depth: int = 0
    data: tuple = ("%x", "%y")
    indices: tuple = ("%n", "%m")
    dimensions: tuple = ("%m",)
    memrefs: tuple = (("%A", VECTOR), ("%B", VECTOR), ("%M", MATRIX))


class RandomKernel:
    """`text` has a function of (A, B, M, x, y, n, m)."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._numbers = count()
        self._lines = [f"%c{k} = arith.constant {k} : index" for k in CONSTANTS]
        scope = self._statements(self._loop(self._statements(Scope(), 1)), 1)
        self.text = "\n".join(
            [
                f"func.func @kernel(%A: {VECTOR}, %B: {VECTOR}, %M: {MATRIX},",
                "    %x: i32, %y: i32, %n: index, %m: index) -> i32 {",
                *self._lines,
                f"return {scope.data[-1]} : i32 }}",
                f"func.func private @exchange({VECTOR}, i32) -> i32",
            ]
        )

    def _pick(self, *choices):
        return self._random.choice(choices)

    def _recent(self, values):
        return self._pick(*values, *values[-3:] * 2, *values[-1:] * 3)

    def _name(self):
        return f"%v{next(self._numbers)}"

    def _emit(self, text):
        name = self._name()
        self._lines.append(f"{name} = {text}")
        return name

    def _statements(self, scope, number):
        for _ in range(number):
            kinds = [self._load] * 7 + [self._store] * 7 + [self._arithmetic] * 5 + [self._view]
            kinds += [self._branch] * 2 * (scope.depth < 4) + [self._loop] * 2 * (scope.depth < 3)
            rare = [self._call] + [self._while, self._switch] * (scope.depth < 3)
            scope = self._pick(*kinds, self._pick(*rare))(scope)
        return scope

    def _affine(self, scope):
        a, b = self._recent(scope.dimensions), self._pick(*scope.dimensions)
        k = self._pick(*range(-2, 4))
        plain = [f"{a} + {k}"] * 5 + [f"{k}", f"2 * {a} + {k}", f"{a} + {b}", f"5 - {a}"]
        divided = f"({a} + {k}) {self._pick('mod', 'floordiv', 'ceildiv')} {self._pick(2, 3)}"
        return self._pick(*plain, divided, divided, f"{a} + symbol(%n)", f"3 * {a} - {b}")

    def _index(self, scope):
        index, constant = self._recent(scope.indices), f"%c{self._pick(*CONSTANTS)}"
        match self._pick(*"+++-", "same", "product", "indirect", "narrow", "divided", "apply"):
            case "+":
                return self._emit(f"arith.addi {index}, {constant} : index")
            case "-":
                return self._emit(f"arith.subi {constant}, {index} : index")
            case "product":
                return self._emit(f"arith.muli {index}, {self._pick('%n', '%c2')} : index")
            case "indirect":
                cast = self._emit(f"arith.index_cast {self._recent(scope.data)} : i32 to index")
                return self._emit(f"arith.andi {cast}, %c3 : index")
            case "narrow":
                narrow = self._emit(f"arith.index_cast {index} : index to i2")
                return self._emit(f"arith.index_cast {narrow} : i2 to index")
            case "divided":
                name = self._pick("remsi", "divsi", "floordivsi", "minsi")
                return self._emit(f"arith.{name} {index}, %c{self._pick(2, 3)} : index")
            case "apply":
                dimension = self._recent(scope.dimensions)
                return self._emit(f"affine.apply affine_map<(d) -> (d mod 4 + 1)>({dimension})")
        return index

    def _access(self, scope):
        memref, kind = self._pick(*scope.memrefs, scope.memrefs[0], scope.memrefs[-1])
        dialect = self._pick("affine", "affine", "memref")
        subscript = self._affine if dialect == "affine" else self._index
        subscripts = [subscript(scope) for _ in range(2 if kind == MATRIX else 1)]
        return dialect, f"{memref}[{', '.join(subscripts)}] : {kind}"

    def _load(self, scope):
        dialect, place = self._access(scope)
        return replace(scope, data=(*scope.data, self._emit(f"{dialect}.load {place}")))

    def _store(self, scope):
        dialect, place = self._access(scope)
        self._lines.append(f"{dialect}.store {self._recent(scope.data)}, {place}")
        return scope

    def _arithmetic(self, scope):
        name = self._pick("addi", "subi", "muli", "muli", "xori")
        operands = f"{self._recent(scope.data)}, {self._pick(*scope.data)}"
        return replace(scope, data=(*scope.data, self._emit(f"arith.{name} {operands} : i32")))

    def _call(self, scope):
        arguments = f"({self._pick('%A', '%B')}, {self._recent(scope.data)})"
        result = self._emit(f"func.call @exchange{arguments} : ({VECTOR}, i32) -> i32")
        return replace(scope, data=(*scope.data, result))

    def _view(self, scope):
        match self._pick("cast", "select", "window", "moving"):
            case "cast":
                kind = "memref<?xi32>"
                text = f"memref.cast %A : {VECTOR} to {kind}"
            case "select":
                kind = VECTOR
                text = f"arith.select {self._condition(scope)}, %A, %B : {kind}"
            case "window":
                kind = "memref<8xi32, strided<[2], offset: 1>>"
                text = f"memref.subview %A[1] [8] [2] : {VECTOR} to {kind}"
            case "moving":
                kind = "memref<8xi32, strided<[1], offset: ?>>"
                text = f"memref.subview %A[{scope.indices[-1]}] [8] [1] : {VECTOR} to {kind}"
        return replace(scope, memrefs=(*scope.memrefs, (self._emit(text), kind)))

    def _condition(self, scope):
        on_data = f"{self._recent(scope.data)}, {self._pick(*scope.data)} : i32"
        on_index = f"{self._recent(scope.indices)}, %c{self._pick(1, 2, 3)} : index"
        predicate = self._pick("eq", "ne", "slt", "sle", "sgt", "sge")
        return self._emit(f"arith.cmpi {predicate}, {self._pick(on_data, on_index)}")

    def _region(self, opening, scope, dialect, results, statements):
        self._lines.append(opening + " {")
        inner = self._statements(replace(scope, depth=scope.depth + 1), statements)
        values = [self._pick(self._recent(inner.data), *scope.data[-2:]) for _ in results]
        passed = f"{', '.join(values)} : {', '.join(['i32'] * len(values))}" if values else ""
        self._lines.append(f"{dialect}.yield {passed} }}")

    def _results(self, most):
        names = [self._name() for _ in range(self._pick(0, *range(most + 1)))]
        types = f" -> ({', '.join(['i32'] * len(names))})" if names else ""
        return names, f"{', '.join(names)} = " if names else "", types

    def _branch(self, scope):
        dialect = self._pick("affine", "scf")
        if dialect == "scf":
            test = self._condition(scope)
        else:
            constraints = self._pick("d - 2 >= 0", "d mod 2 == 0", "d - s >= 0, 4 - d >= 0")
            test = f"affine_set<(d)[s] : ({constraints})>({self._recent(scope.dimensions)})[%n]"
        results, assigned, types = self._results(2)
        self._region(f"{assigned}{dialect}.if {test}{types}", scope, dialect, results, 2)
        if results or self._pick(True, False):
            self._region("else", scope, dialect, results, 2)
        return replace(scope, data=(*scope.data, *results))

    def _switch(self, scope):
        result = self._emit(f"scf.index_switch {self._recent(scope.indices)} -> i32")
        for opening in ("case 1", "case 3", "default"):
            self._region(opening, scope, "scf", [result], 1)
        return replace(scope, data=(*scope.data, result))

    def _while(self, scope):
        before, after = self._name(), self._name()
        self._emit(f"scf.while ({before} = %c0) : (index) -> index {{")
        going = self._emit(f"arith.cmpi slt, {before}, %c2 : index")
        self._lines.append(
            f"scf.condition({going}) {before} : index }} do {{ ^bb0({after}: index):"
        )
        self._statements(replace(scope, depth=3, indices=(*scope.indices, after)), 3)
        self._lines.append(f"scf.yield {self._emit(f'arith.addi {after}, %c1 : index')} : index }}")
        return scope

    def _loop(self, scope):
        dialect, variable = self._pick("affine", "affine", "scf"), self._name()
        inner = replace(scope, indices=(*scope.indices, variable))
        if dialect == "scf":
            lower = self._pick("%c0", "%c1", "%c-2", scope.indices[-1])
            bounds = f"{lower} to {self._pick('%c6', '%c4', '%n')}"
            bounds += f" step {self._pick('%c1', '%c1', '%c2', '%m')}"
        else:
            outer = scope.dimensions[-1]
            lower = self._pick(0, 0, 1, -2, f"max affine_map<(d) -> (d, 1)>({outer})")
            upper = self._pick(6, 7, 4, 1, "%n", f"min affine_map<(d) -> (d + 3, 6)>({outer})")
            bounds = f"{lower} to {upper} step {self._pick(1, 1, 1, 2, 3)}"
            inner = replace(inner, dimensions=(*scope.dimensions, variable))
        results, assigned, types = self._results(3)
        carried = [self._name() for _ in results]
        initial = ", ".join(f"{name} = {self._pick(*scope.data)}" for name in carried)
        opening = f"{assigned}{dialect}.for {variable} = {bounds}"
        opening += f" iter_args({initial}){types}" if results else ""
        inner = replace(inner, data=(*scope.data, *carried))
        self._region(opening, inner, dialect, results, self._pick(0, *range(3, 9), *range(3, 9)))
        self._lines.append(self._pick(*[""] * 12, "{gaus.pipeline = false}"))
        return replace(scope, data=(*scope.data, *results))
