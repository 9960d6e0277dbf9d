"""Joins kernels into one module of upstream MLIR, with an entry for `runtime.c` to call."""

import math
import re

from tests.differential.words import FLOATS, width_of

_RUNTIME = """
func.func private @take() -> i128
func.func private @give(i128)
func.func private @open_stream(index)
func.func private @fill_stream(index)
func.func private @dump_stream(index)
func.func private @push(index, i128)
func.func private @pop(index, i128) -> i128
func.func private @set_rounding(i64)
func.func private @rounded(f64, i64, i64, i64) -> f64
"""
_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
_VALUE, _MARKS = r"%[\w$.#-]+", r"(?:\{[^\n]*?\} )?"
_MEMREF = r"memref<(?:[\d?]+x)*(\w+)>"


def module_of(kernels):
    """`kernels` are pairs of a text and its signature."""
    harness = _Harness()
    parts = [harness.kernel(number, *each) for number, each in enumerate(kernels)]
    cases = "".join(
        f"case {n} {{ func.call @entry{n}() : () -> ()\nscf.yield }}\n" for n in range(len(parts))
    )
    enter = f"func.func @enter(%n: index) {{ scf.index_switch %n\n{cases}default {{}}\nreturn }}"
    return "\n".join([_RUNTIME, *parts, *harness.helpers.values(), enter])


class _Harness:
    def __init__(self):
        self.helpers = {}

    def kernel(self, number, text, signature):
        text = re.sub(r"//.*", "", text)
        text = re.sub(r"(?s)^\s*module\b[^\n]*\{\n(.*?)\}(?=\s*(\{-#|\Z))", r"\1", text, flags=re.M)
        text = re.sub(r"@([\w$.]+)", rf"@k{number}_\1", text)
        for alias in re.findall(r"^\s*([#!]\w+) =", text, re.M):
            text = re.sub(rf"{alias}\b", f"{alias}_k{number}", text)
        # The heap can be filled with garbage, which shows a load of a word that was never written.
        text = re.sub(r"memref\.alloca\b", "memref.alloc", text)
        text = self._with_streams(self._with_rounding(self._with_borrows(text)))
        return text + self._entry(number, signature)

    def _call(self, name, operands, types, results, body):
        """A call of a function that is defined on the way, over `%0`, `%1` and so on."""
        name = re.sub(r"\W", "_", "_".join([name, *types, *results]).replace("?", "n"))
        arguments = ", ".join(f"%{n}: {each}" for n, each in enumerate(types))
        results = f"({', '.join(results)})"
        self.helpers[name] = f"func.func private @{name}({arguments}) -> {results} {{\n{body}\n}}"
        return f"func.call @{name}({', '.join(operands)}) : ({', '.join(types)}) -> {results}"

    def _with_borrows(self, text):
        """MLIR 22 has no `arith.subui_extended` yet."""

        def call(op):
            t = op[3]
            body = f"""%d = arith.subi %0, %1 : {t}
              %b = arith.cmpi ult, %0, %1 : {t}
              return %d, %b : {t}, i1"""
            return self._call("borrow", [op[1], op[2]], [t, t], [t, "i1"], body)

        return re.sub(
            rf"arith\.subui_extended ({_VALUE}), ({_VALUE}) {_MARKS}: (\w+), i1", call, text
        )

    def _with_rounding(self, text):
        """Computes in f64 under the mode, and rounds once more in the same direction."""

        def call(op):
            name, operands, mode, source = op[1], op[2].split(", "), _MODES.index(op[3]), op[4]
            t = op[5] or source
            if t == "f64" and op[3] == "to_nearest_away":
                raise NotImplementedError("no processor rounds f64 away from zero")
            lines = [
                f"%{constant} = arith.constant {number} : i64"
                for constant, number in zip("zmef", (0, mode, *FLOATS[t]), strict=True)
            ]
            lines += [_resized(f"%w{n}", f"%{n}", source, "f64") for n in range(len(operands))]
            exact = "%w0" if name == "truncf" else "%x"
            if name != "truncf":
                # LLVM moves no call past another, but would move the bare op.
                body = f"%r = arith.{name} %0, %1 : f64\nreturn %r : f64"
                lines += [
                    "func.call @set_rounding(%m) : (i64) -> ()",
                    "%x = " + self._call(name, ["%w0", "%w1"], ["f64"] * 2, ["f64"], body),
                    "func.call @set_rounding(%z) : (i64) -> ()",
                ]
            lines += [
                f"%y = func.call @rounded({exact}, %e, %f, %m) : (f64, i64, i64, i64) -> f64",
                _resized("%r", "%y", "f64", t),
                f"return %r : {t}",
            ]
            types = [source] * len(operands)
            return self._call(f"{name}_{op[3]}", operands, types, [t], "\n".join(lines))

        operands, modes = f"{_VALUE}(?:, {_VALUE})?", "|".join(_MODES)
        return re.sub(
            rf"arith\.(\w+) ({operands}) ({modes}) [^\n]*?(?<!\d ): (\w+)(?: to (\w+))?", call, text
        )

    def _with_streams(self, text):
        """Which memories are streams shows as the kernel runs, so calls need no analysis."""
        if "gaus.stream" not in text:
            return text

        def made(op):
            return f"{op[0]}\n{self._on_address('open_stream', op[1], op[2])}"

        def loaded(op):
            result, load, memory, memref, t = op.groups()
            body = f"""{_address(memref)}
              %w = {self._to_word("%1", t)}
              %p = func.call @pop(%address, %w) : (index, i128) -> i128
              %r = {self._from_word("%p", t)}
              return %r : {t}"""
            word = f"%loaded{op.start()}"
            popped = self._call("pop", [memory, word], [memref, t], [t], body)
            return f"{word} = {load}\n{result} = {popped}"

        def stored(op):
            value, memory, memref, t = op.groups()
            body = f"""{_address(memref)}
              %w = {self._to_word("%1", t)}
              func.call @push(%address, %w) : (index, i128) -> ()
              return"""
            return f"{op[0]}\n{self._call('push', [memory, value], [memref, t], [], body)}"

        marks = r"\{[^\n}]*gaus\.stream[^\n}]*\}"
        place = rf"({_VALUE})\[[^\]]*\] {_MARKS}: ({_MEMREF})"
        text = re.sub(rf"({_VALUE}) = memref\.alloc\(\) {marks} : ({_MEMREF})", made, text)
        text = re.sub(rf"({_VALUE}) = (\w+\.load {place})", loaded, text)
        return re.sub(rf"\w+\.store ({_VALUE}), {place}", stored, text)

    def _on_address(self, function, memory, memref):
        body = f"{_address(memref)}\nfunc.call @{function}(%address) : (index) -> ()\nreturn"
        return self._call(function, [memory], [memref], [], body)

    def _to_word(self, value, t):
        bits = f"i{width_of(t)}"
        body = [
            _as_bits("%b", "%0", t, bits),
            _resized("%w", "%b", bits, "i128"),
            "return %w : i128",
        ]
        return self._call("to_word", [value], [t], ["i128"], "\n".join(body))

    def _from_word(self, word, t):
        bits = f"i{width_of(t)}"
        body = [
            _resized("%b", "%0", "i128", bits),
            _as_bits("%r", "%b", bits, t),
            f"return %r : {t}",
        ]
        return self._call("from_word", [word], ["i128"], [t], "\n".join(body))

    def _take(self, t):
        body = f"%w = func.call @take() : () -> i128\n%r = {self._from_word('%w', t)}"
        return self._call("take", [], [], [t], f"{body}\nreturn %r : {t}")

    def _give(self, value, t):
        body = f"%w = {self._to_word('%0', t)}\nfunc.call @give(%w) : (i128) -> ()\nreturn"
        return self._call("give", [value], [t], [], body)

    def _filled(self, t):
        body = f"""%n = {self._take("index")}
          %m = memref.alloc(%n) : memref<?x{t}>
          affine.for %i = 0 to %n {{
            %v = {self._take(t)}
            affine.store %v, %m[%i] : memref<?x{t}>
          }}
          return %m, %n : memref<?x{t}>, index"""
        return self._call("filled", [], [], [f"memref<?x{t}>", "index"], body)

    def _dump(self, flat, count, t):
        body = f"""{self._give("%1", "index")}
          affine.for %i = 0 to %1 {{
            %v = affine.load %0[%i] : memref<?x{t}>
            {self._give("%v", t)}
          }}
          return"""
        return self._call("dump", [flat, count], [f"memref<?x{t}>", "index"], [], body)

    def _entry(self, number, signature):
        """It takes the memories, then gives the results of each call, and last the memories."""
        before, inside, after = [], [], []
        for n, memory in signature.memories.items():
            t, shape = memory.element, memory.shape
            if memory.is_stream:
                before.append(f"%a{n} = memref.alloc() : {memory.text}")
                before.append(self._on_address("fill_stream", f"%a{n}", memory.text))
                after.append(self._on_address("dump_stream", f"%a{n}", memory.text))
                continue
            strides = [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]
            sizes = ", ".join(f"%rows{n}" if size is None else str(size) for size in shape)
            before.append(f"%flat{n}, %count{n} = {self._filled(t)}")
            if None in shape:
                rows = f"affine_map<(d) -> (d floordiv {strides[0]})>(%count{n})"
                before.append(f"%rows{n} = affine.apply {rows}")
            before.append(
                f"%a{n} = memref.reinterpret_cast %flat{n} to offset: [0], sizes: [{sizes}], "
                f"strides: {strides} : memref<?x{t}> to {memory.text}"
            )
            after.append(self._dump(f"%flat{n}", f"%count{n}", t))
        inside += [f"%a{n} = {self._take(each.text)}" for n, each in signature.scalars.items()]
        arguments, results = signature.arguments, signature.results
        passed = signature.passed or range(len(arguments))
        inside.append(
            f"%r:{len(results)} = " * bool(results)
            + f"func.call @k{number}_{signature.name}"
            + f"({', '.join(f'%a{n}' for n in passed)}) : "
            + " -> ".join(f"({', '.join(t.text for t in each)})" for each in (arguments, results))
        )
        inside += [self._give(f"%r#{n}", each.text) for n, each in enumerate(results)]
        calls = [f"%calls = {self._take('index')}", "affine.for %i = 0 to %calls {", *inside, "}"]
        return "\n".join([f"\nfunc.func @entry{number}() {{", *before, *calls, *after, "return }"])


def _address(memref):
    return f"%address = memref.extract_aligned_pointer_as_index %0 : {memref} -> index"


def _as_bits(result, value, source, target):
    op = "index_cast" if "index" in (source, target) else "bitcast"
    return f"{result} = arith.{op} {value} : {source} to {target}"


def _resized(result, value, source, target):
    ops = ("truncf", "bitcast", "extf") if source in FLOATS else ("trunci", "bitcast", "extui")
    growth = width_of(target) - width_of(source)
    return f"{result} = arith.{ops[(growth > 0) + (growth >= 0)]} {value} : {source} to {target}"
