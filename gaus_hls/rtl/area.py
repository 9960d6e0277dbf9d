"""Estimates what a netlist takes of a chip with 4-input LUTs, 18 × 18 multipliers and 18 Kb RAMs.

It follows what Yosys does for an ECP5: equal logic is built once, and a bit that is constant, or
that nothing reads, is not built.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gaus_hls.rtl.integers import MULTIPLIER_BITS
from gaus_hls.rtl.netlist import Equals, Instance, Module, Ram, Signal, driver
from gaus_hls.rtl.pipelining import specialized

#: The LUTs for each bit. They are fitted to Yosys, which packs several gates into one.
GATE, MULTIPLEXER, EQUALITY, SHIFT_LEVEL = 0.5, 1.2, 0.8, 2.0
#: The bits of a word and the words of a block RAM. The widest has a port for each direction.
_BLOCK_SHAPES = ((1, 16384), (2, 8192), (4, 4096), (9, 2048), (18, 1024), (36, 512))
#: What Yosys weighs: a block RAM, 16 × 4 bits in LUTs, a bit of a table, and of a multiplexer.
_BLOCK_COST, _LUT_RAM_COST, _TABLE_COST, _CHOICE_COST = 128, 4, 1 / 16, 0.5


class Area(NamedTuple):
    dsp: float = 0
    bram: float = 0
    lut: float = 0
    ff: float = 0

    @staticmethod
    def sum(parts: Iterable[Area]) -> Area:
        return Area(*map(sum, zip(*parts, strict=True)))

    def times(self, count: float) -> Area:
        return Area(*(each * count for each in self))

    def figures(self) -> dict[str, int]:
        return dict(zip(self._fields, map(round, self), strict=True))

    def __str__(self) -> str:
        return "{:,.0f} DSPs, {:,.0f} block RAMs, {:,.0f} LUTs and {:,.0f} flip-flops".format(*self)


def area_of(module: Module) -> Area:
    return Area(*map(round, _Census(module).area))


@lru_cache(maxsize=4096)
def ram_area(depth: int, width: int, reads: int, writes: int, ports: int = 0) -> Area:
    """The cheapest way to build it, with a register behind each read. `ports` do both jobs."""
    bits, ports = depth * width, ports or reads + writes
    choice = reads * width * (depth - 1) * 2 / 3
    if not writes:
        ways = [(bits * _TABLE_COST, Area(lut=reads * width * depth / 12, ff=reads * width))]
    else:
        ways = [(bits, Area(lut=choice + depth + bits * (writes - 1), ff=bits + reads * width))]

    def add(cost: float, slices: int, area: Area) -> None:
        choices = reads * width * (slices - 1) + (slices if writes and slices > 1 else 0)
        ways.append((cost + _CHOICE_COST * choices, area._replace(lut=area.lut + choices)))

    if writes == 1:
        cells = reads * -(-width // 4) * (slices := -(-depth // 16))
        add(cells * _LUT_RAM_COST, slices, Area(lut=4 * cells, ff=reads * width))
    for size, words in _BLOCK_SHAPES if writes <= 1 or ports <= 2 else ():
        byte, slices = min(size, 9) if writes else 1, -(-depth // words)
        copies = reads if size == 36 else 1 if ports <= 2 else -(-reads // (2 - writes))
        count = copies * -(-(-(-width // byte) * byte * slices) // size)
        if writes <= 1 or size < 36:
            add(count * _BLOCK_COST + 2, slices, Area(bram=count))
    return min(ways, key=lambda way: way[0])[1]


@lru_cache(maxsize=1024)
def _of_core(module: Module, constants: tuple[int | None, ...], used: tuple[int, ...]) -> Area:
    return _Census(specialized(module, constants), used).area


class _Census:
    def __init__(self, module: Module, used: Sequence[int] | None = None) -> None:
        """`used` has the bits of each output that anything reads."""
        self._one = Equals().first
        #: The bits of each signal, and of the words of each array, that anything reads.
        self._read = defaultdict[Signal | Ram, int](int)
        self._instances: dict[Instance, None] = dict.fromkeys(module.kept)
        self._readers = defaultdict[Ram, list[Signal]](list)
        outputs = [signal for _, signal, is_output in module.ports if is_output]
        pending = list(zip(outputs, used or [-1] * len(outputs), strict=True))
        pending += ((each, -1) for instance in module.kept for each in instance.inputs)
        while pending:
            signal, bits = pending.pop()
            if (bits := bits & (signal := self._one(signal)).mask) & ~self._read[signal]:
                if signal.op == "read" and not self._read[signal]:
                    self._readers[signal.parameter].append(signal)
                self._read[signal] |= bits
                pending += self._needs(signal, self._read[signal])
        signals = (each for each in list(self._read) if isinstance(each, Signal))
        parts = [self._of_signal(each, module.stated_dsps) for each in signals if self._read[each]]
        parts += (*map(self._of_instance, self._instances), *map(self._of_ram, self._readers))
        self.area = Area.sum([Area(), *parts])

    def _needs(self, signal: Signal, bits: int) -> Iterator[tuple[Signal, int]]:
        """The bits of other signals on which these of `signal` depend."""
        inputs, op = signal.inputs, signal.op
        if op == "extract":
            yield inputs[0], bits << signal.parameter
        elif op == "concat":
            for part in reversed(inputs):
                yield part, bits
                bits >>= part.width
        elif op in ("and", "or", "xor", "mux", "register"):
            masks = {"mux": (1, bits, bits), "register": (bits, 1)}.get(op, (bits, bits))
            yield from zip(inputs, masks, strict=True)
        else:
            is_modular = op in ("add", "sub", "mul")
            yield from ((e, (1 << bits.bit_length()) - 1 if is_modular else -1) for e in inputs)
        if op == "read":
            self._read[ram := signal.parameter] |= bits
            for write in ram.writes:
                yield from zip(write, (1, -1, self._read[ram]), strict=True)
        elif op == "result" and (instance := signal.parameter[0]) not in self._instances:
            self._instances[instance] = None
            yield from ((each, -1) for each in instance.inputs)

    def _of_signal(self, signal: Signal, stated_dsps: Mapping[Signal, int]) -> Area:
        bits, inputs, op = self._read[signal], list(map(driver, signal.inputs)), signal.op
        variable = [each for each in inputs if each.number is None]
        if stated_dsps.get(signal) is not None and (stated_dsps[signal] or "mul" in op):
            return Area(dsp=stated_dsps[signal])
        match op:
            case "register" if inputs[0].op != "read" and inputs[0].number is None:
                return Area(ff=bits.bit_count())
            case "and" | "or" | "xor" if len(variable) == 2:
                return Area(lut=GATE * (bits & inputs[0].mask & inputs[1].mask).bit_count())
            case "mux":
                both = (bits & inputs[1].mask & inputs[2].mask).bit_count() * (len(variable) == 3)
                return Area(lut=MULTIPLEXER * both + GATE * (bits.bit_count() - both))
            case "add" | "sub":
                lowest = max(map(_trailing_zeros, inputs[op == "sub" :]))
                return Area(lut=max(bits.bit_length() - lowest, 0) + 1)
            case "icmp":
                width = max(each.mask.bit_length() for each in inputs)
                is_chain = signal.parameter.endswith("lt")
                return Area(lut=width + 2 if is_chain else EQUALITY * width * len(variable) / 2)
            case "shl" | "shrs" | "shru":
                levels = min(inputs[1].mask.bit_length(), (signal.width - 1).bit_length())
                return Area(lut=SHIFT_LEVEL * levels * bits.bit_count())
            case "mul" | "muls":
                return _product(inputs, bits.bit_length(), op == "muls")
            case "table":
                return Area(lut=bits.bit_count() * math.ceil(len(signal.parameter) / 16))
        return Area()

    def _of_instance(self, instance: Instance) -> Area:
        constants = tuple(driver(each).number for each in instance.inputs)
        used = tuple(self._read[self._one(each)] for each in instance.outputs)
        is_known = not instance.module.is_external
        found = _of_core(instance.module, constants, used) if is_known else Area()
        return found._replace(**instance.stated)

    def _of_ram(self, ram: Ram) -> Area:
        """A column that holds the same bit in all words is not built."""
        varying = 0
        if ram.initial is not None:
            varying = np.bitwise_or.reduce(ram.initial.ravel() ^ ram.initial.flat[0])
            varying |= ram.initial.flat[0] * bool(ram.writes)
        for _, _, data in ram.writes:
            varying |= driver(data).mask
        reads = [self._one(each.inputs[0]) for each in self._readers[ram]]
        ports = len({*reads, *(self._one(address) for _, address, _ in ram.writes)})
        width, read = int(varying).bit_count(), int(varying & self._read[ram]).bit_count()
        if not read:
            return Area()
        # Yosys chooses the kind of RAM for all columns, and then drops what nothing reads.
        whole, part = (
            ram_area(ram.depth, n, len(reads), len(ram.writes), ports) for n in (width, read)
        )
        return whole._replace(bram=math.ceil(whole.bram * read / width)) if whole.bram else part


def _trailing_zeros(signal: Signal) -> int:
    return (signal.mask & -signal.mask).bit_length() - 1


def _product(factors: Sequence[Signal], width: int, is_signed: bool) -> Area:
    """The partial products of hard multipliers, and their sum. One of a single bit is gates."""
    zeros = [_trailing_zeros(e) if e.number else 0 for e in factors]
    width -= sum(zeros)
    tops = (
        e.width if is_signed else e.mask.bit_length() - n
        for e, n in zip(factors, zeros, strict=True)
    )
    left, right = (
        [(low, min(top - low, MULTIPLIER_BITS)) for low in range(0, top, MULTIPLIER_BITS)]
        for top in (min(each, width) for each in tops)
    )
    parts = [(i + j, min(a, b)) for i, a in left for j, b in right if i + j < width]
    return Area(dsp=sum(n > 1 for _, n in parts), lut=sum(width - low for low, _ in parts if low))
