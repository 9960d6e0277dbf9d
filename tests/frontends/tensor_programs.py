"""Random programs on tensors, whose loops must give what NumPy gives.

python -m tests.frontends.tensor_programs COUNT [FIRST]
"""

import math
import sys
from random import Random

import numpy as np

from gaus_hls.sim.reference.native import NativeReference
from gaus_pass.mlir import bindings, ir
from gaus_pass.mlir.ir.source import Source

_SIZES = (1, 2, 3, 4, 6)
_OPS = {"addi": np.add, "subi": np.subtract, "muli": np.multiply, "maxsi": np.maximum}


def _type(shape):
    return f"tensor<{''.join(f'{n}x' for n in shape)}i32>"


def _map(rank, results):
    dimensions = ", ".join(f"d{n}" for n in range(rank))
    return f"affine_map<({dimensions}) -> ({', '.join(f'd{n}' for n in results)})>"


class TensorProgram:
    """`words` has the array of each value. As frontends do, it shares empty and filled tensors."""

    def __init__(self, seed):
        self.random, self.numbers = Random(seed), np.random.default_rng(seed)
        self.lines, self.words, self.inputs = ["%c = arith.constant 3 : i32"], {}, []
        self.shared = {}
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        self.leaf([self.random.choice(_SIZES) for _ in range(self.random.randint(1, 3))])
        for _ in range(self.random.randint(1, 12)):
            name = self.pick()
            if 0 < self.words[name].ndim < 5 and self.words[name].size < 300:
                self.random.choice(steps)(name, self.words[name])
        self.results = [list(self.words)[-1], *(self.pick() for _ in range(seed % 3))]

    def text(self):
        arguments = ", ".join(f"{each}: {self.type(each)}" for each in self.inputs)
        types = ", ".join(map(self.type, self.results))
        body = "\n  ".join([*self.lines, f"return {', '.join(self.results)} : {types}"])
        return f"func.func @f({arguments}) -> ({types}) {{\n  {body}\n}}\n"

    def pick(self):
        names = list(self.words)
        return names[-1] if self.random.random() < 0.7 else self.random.choice(names)

    def type(self, name):
        return _type(self.words[name].shape)

    def add(self, text, words):
        self.words[name := f"%v{len(self.words)}"] = np.asarray(words, np.int32)
        self.lines.append(f"{name} = {text}")
        return name

    def leaf(self, shape):
        words = self.numbers.integers(-9, 10, shape, np.int32)
        if self.random.random() < 0.4:
            return self.add(f"arith.constant dense<{words.tolist()}> : {_type(shape)}", words)
        self.words[name := f"%v{len(self.words)}"] = words
        self.inputs.append(name)
        return name

    def like(self, shape):
        found = [name for name, words in self.words.items() if words.shape == tuple(shape)]
        return (
            self.random.choice(found) if found and self.random.random() < 0.8 else self.leaf(shape)
        )

    def blank(self, shape, is_filled=False):
        if (key := (*shape, is_filled)) not in self.shared:
            text = f"tensor.empty() : {_type(shape)}"
            if is_filled:
                text = f"linalg.fill ins(%c : i32) outs({self.blank(shape)}) -> {_type(shape)}"
            self.shared[key] = f"%b{len(self.shared)}"
            self.lines.append(f"{self.shared[key]} = {text}")
        return f"{self.shared[key]} : {_type(shape)}"

    def generic(self, inputs, maps, rank, body, words, first=None):
        kinds = ['"parallel"' if n in maps[-1] else '"reduction"' for n in range(rank)]
        arguments = "".join(f"%{name}: i32, " for name in "xy"[: len(inputs)])
        return self.add(
            f"linalg.generic {{indexing_maps = [{', '.join(_map(rank, m) for m in maps)}], "
            f"iterator_types = [{', '.join(kinds)}]}} "
            f"ins({', '.join(inputs)} : {', '.join(map(self.type, inputs))}) "
            f"outs({first or self.blank(words.shape)}) {{\n  ^bb0({arguments}%o: i32):\n"
            f"    {body}\n    linalg.yield %r : i32\n  }} -> {_type(words.shape)}",
            words,
        )

    def first_words(self, shape):
        if self.random.random() < 0.7:
            return self.blank(shape, True), np.int32(3)
        name = self.like(shape)
        return f"{name} : {_type(shape)}", self.words[name]

    def step_binary(self, name, words):
        axes, op = range(words.ndim), self.random.choice(list(_OPS))
        kept = [n for n in axes if self.random.random() < 0.8]
        other = self.like([words.shape[n] for n in kept])
        spread = self.words[other].reshape([words.shape[n] if n in kept else 1 for n in axes])
        body = f"%t = arith.muli %y, %c : i32\n    %r = arith.{op} %x, %t : i32"
        self.generic(
            [name, other], [axes, kept, axes], words.ndim, body, _OPS[op](words, spread * 3)
        )

    def step_index(self, name, words):
        axes, axis = range(words.ndim), self.random.randrange(words.ndim)
        body = f"%i = linalg.index {axis} : index\n    %j = arith.index_cast %i : index to i32\n"
        body += "    %r = arith.subi %x, %j : i32"
        self.generic([name], [axes, axes], words.ndim, body, words - np.indices(words.shape)[axis])

    def step_wrap(self, name, words):
        axes, kind = range(words.ndim), self.random.choice([np.int8, np.uint8, np.int16])
        narrow, sign = f"i{np.iinfo(kind).bits}", "u" if kind is np.uint8 else "s"
        body = "%m = arith.constant 1237 : i32\n    %p = arith.muli %x, %m : i32\n"
        body += f"    %t = arith.trunci %p : i32 to {narrow}\n"
        body += f"    %r = arith.ext{sign}i %t : {narrow} to i32"
        self.generic([name], [axes, axes], words.ndim, body, (words * 1237).astype(kind))

    def step_reduce(self, name, words):
        axes, axis = range(words.ndim), self.random.randrange(words.ndim)
        first, start = self.first_words((sums := words.sum(axis, np.int32)).shape)
        maps = [axes, [n for n in axes if n != axis]]
        self.generic([name], maps, words.ndim, "%r = arith.addi %x, %o : i32", sums + start, first)

    def step_product(self, name, words):
        if words.ndim > 1:
            name = self.collapse(name, [range(words.ndim - 1), [words.ndim - 1]])
            other = self.like([words.shape[-1], self.random.choice(_SIZES)])
            first, start = self.first_words((found := self.words[name] @ self.words[other]).shape)
            ins = f"ins({name}, {other} : {self.type(name)}, {self.type(other)})"
            self.add(f"linalg.matmul {ins} outs({first}) -> {_type(found.shape)}", found + start)

    def step_pool(self, name, words):
        if words.ndim == 3:
            width, stride = self.random.randint(1, words.shape[2]), self.random.randint(1, 3)
            windows = np.lib.stride_tricks.sliding_window_view(words, width, 2)[:, :, ::stride]
            first, start = self.first_words((sums := windows.sum(3, np.int32)).shape)
            steps = (
                f"dilations = dense<1> : vector<1xi64>, strides = dense<{stride}> : vector<1xi64>"
            )
            window, _, kind = self.blank([width]).partition(" : ")
            ends = f"ins({name}, {window} : {self.type(name)}, {kind}) outs({first})"
            self.add(
                f"linalg.pooling_ncw_sum {{{steps}}} {ends} -> {_type(sums.shape)}", sums + start
            )

    def step_transpose(self, name, words):
        order = self.random.sample(range(words.ndim), words.ndim)
        found = words.transpose(order)
        ends = f"ins({name} : {self.type(name)}) outs({self.blank(found.shape)})"
        self.add(f"linalg.transpose {ends} permutation = {order}", found)

    def step_broadcast(self, name, words):
        axis = self.random.randint(0, words.ndim)
        found = np.repeat(np.expand_dims(words, axis), self.random.randint(1, 3), axis)
        ends = f"ins({name} : {self.type(name)}) outs({self.blank(found.shape)})"
        self.add(f"linalg.broadcast {ends} dimensions = [{axis}]", found)

    def collapse(self, name, groups):
        words, groups = self.words[name], [list(each) for each in groups]
        if len(groups) == words.ndim:
            return name
        found = words.reshape([math.prod(words.shape[n] for n in each) for each in groups])
        types = f"{self.type(name)} into {_type(found.shape)}"
        return self.add(f"tensor.collapse_shape {name} {groups} : {types}", found)

    def step_collapse(self, name, words):
        cuts = [0, *(n for n in range(1, words.ndim) if self.random.random() < 0.4), words.ndim]
        self.collapse(name, map(range, cuts, cuts[1:]))

    def step_expand(self, name, words):
        size = words.shape[axis := self.random.randrange(words.ndim)]
        part = self.random.choice([n for n in range(1, size + 1) if size % n == 0])
        shape = [*words.shape[:axis], part, size // part, *words.shape[axis + 1 :]]
        groups = [
            [n] if n < axis else [n + 1] if n > axis else [n, n + 1] for n in range(words.ndim)
        ]
        types = f"{self.type(name)} into {_type(shape)}"
        text = f"tensor.expand_shape {name} {groups} output_shape {shape} : {types}"
        self.add(text, words.reshape(shape))

    def window(self, words):
        where = [
            slice(self.random.randrange(n + 1) // 2 % n, None, self.random.randint(1, 2))
            for n in words.shape
        ]
        sizes = list(words[*where].shape)
        return where, f"{[e.start for e in where]} {sizes} {[e.step for e in where]}"

    def step_slice(self, name, words):
        where, text = self.window(words)
        types = f"{self.type(name)} to {_type(words[*where].shape)}"
        self.add(f"tensor.extract_slice {name}{text} : {types}", words[*where])

    def step_insert(self, name, words):
        where, text = self.window(found := words.copy())
        found[*where] = self.words[other := self.like(words[*where].shape)]
        types = f"{self.type(other)} into {self.type(name)}"
        self.add(f"tensor.insert_slice {other} into {name}{text} : {types}", found)

    def step_concat(self, name, words):
        parts = self.random.sample([name, self.like(words.shape), name], self.random.randint(2, 3))
        axis = self.random.randrange(words.ndim)
        found = np.concatenate([self.words[each] for each in parts], axis)
        types = f"({', '.join(map(self.type, parts))}) -> {_type(found.shape)}"
        self.add(f"tensor.concat dim({axis}) {', '.join(parts)} : {types}", found)

    def step_pad(self, name, words):
        low, high = ([self.random.randint(0, 1) for _ in words.shape] for _ in range(2))
        found = np.pad(words, list(zip(low, high, strict=True)), constant_values=3)
        indices = ", ".join(f"%i{n}: index" for n in range(words.ndim))
        body = f"{{\n  ^bb0({indices}):\n    tensor.yield %c : i32\n  }}"
        types = f"{self.type(name)} to {_type(found.shape)}"
        self.add(f"tensor.pad {name} low{low} high{high} {body} : {types}", found)


def check(seed):
    program = TensorProgram(seed)
    source = Source("program.mlir", program.text().encode()).lowered(False)
    assert not source.translation.messages, source.translation.messages
    inputs, results = (
        [program.words[n] for n in each] for each in (program.inputs, program.results)
    )
    context = bindings.circt_context(source.mlir)
    with bindings.entered(context):
        module = source.parse(context)
        [function] = (op for op in ir.children(module.operation) if op.name == "func.func")
        assert not any("shape" in op.name or "view" in op.name for op in ir.walk(function))
        [outcome] = NativeReference(function).run([[*inputs, *(each + 1 for each in results)]])
    for found, wanted in zip(outcome.outputs.values(), inputs + results, strict=True):
        np.testing.assert_array_equal(found, wanted)


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), 0)[:2]
    for each in range(first, first + count):
        try:
            check(each)
        except Exception as error:
            sys.exit(f"{TensorProgram(each).text()}\nseed {each}: {error!r}")
    print(f"{count} programs agree with NumPy")
