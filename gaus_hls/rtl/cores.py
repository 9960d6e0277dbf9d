"""The module of each operator that takes cycles, with its registers inside."""

import operator
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from gaus_hls.rtl import integers, operators
from gaus_hls.rtl.netlist import Module, Signal, binary, concat, constant, port, tree
from gaus_hls.rtl.operators import Core
from gaus_hls.rtl.pipelining import Delay, pipelined, rebuilt


class External(NamedTuple):
    """A module that the user supplies, with the widths of its results."""

    name: str
    results: tuple[int, ...]


class Cores:
    """With `multiplier_bits`, a wider product is made of several, so that stages can part them."""

    def __init__(self, delay: Delay, multiplier_bits: int | None = None) -> None:
        self.delay, self._multiplier_bits = delay, multiplier_bits
        self._modules: dict[Hashable, Module] = {}

    def of(
        self,
        core: Core,
        inputs: Sequence[Signal],
        flags: int,
        used: Sequence[int],
        latency: int,
        has_last_register: bool = True,
    ) -> Module:
        """Of the last `flags` inputs, those that are constant get no port."""
        fixed = {i: each.number for i, each in enumerate(inputs) if i >= len(inputs) - flags}
        widths = [(e.width, e.width, False) for e in inputs]
        if core.name == "multiply":
            widths = [(e.width, *integers.significant(e)) for e in inputs]
        key = core, *widths, *fixed.items(), tuple(used), latency, has_last_register
        if key not in self._modules:
            kind = "_".join(core.types) or f"i{inputs[0].width}"
            kind += f"_{core.rounding.name.lower()}" if core.rounding else ""
            module = self._modules[key] = Module(f"gaus_{core.name}_{kind}_{latency}")
            enable = module.input("ce")
            ports = [
                inputs[i]
                if fixed.get(i) is not None
                else module.input(f"in{i}", width)[:bits].resized(width, is_signed)
                for i, (width, bits, is_signed) in enumerate(widths)
            ]
            outputs = operators.build(core, ports)
            outputs = rebuilt([outputs[each] for each in used], self.in_parts)
            staged = pipelined(outputs, latency, enable, self.delay, has_last_register)
            for position, signal in zip(used, staged, strict=True):
                module.output(f"out{position}", signal)
        return self._modules[key]

    def external(self, external: External, inputs: Sequence[Signal]) -> Module:
        key = external, tuple(each.width for each in inputs)
        if key not in self._modules:
            module = self._modules[key] = Module(external.name, is_external=True)
            for name in ("ce", "valid"):
                module.input(name)
            for position, signal in enumerate(inputs):
                module.input(f"in{position}", signal.width)
            for position, width in enumerate(external.results):
                module.output(f"out{position}", port(width))
        return self._modules[key]

    def in_parts(self, node: Signal) -> Signal:
        if node.op != "mul" or not (size := self._multiplier_bits):
            return node
        left, right = (
            [(low, each[low : min(low + size, top)]) for low in range(0, top, size)]
            for each, top in ((each, each.mask.bit_length()) for each in node.inputs)
        )
        products = []
        for (i, a), (j, b) in ((one, other) for one in left for other in right):
            if (width := min(a.width + b.width, node.width - i - j)) > 0:
                product = binary("mul", a.resized(width), b.resized(width))
                products.append((i + j, concat(product, constant(0, i + j)).resized(node.width)))
        # The lowest and the highest often do not overlap, and then their sum is free.
        ordered = [each for _, each in sorted(products, key=lambda pair: pair[0])]
        return tree(operator.add, [*ordered[1:], *ordered[:1]] or [constant(0, node.width)])
