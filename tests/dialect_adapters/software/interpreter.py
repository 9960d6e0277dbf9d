"""Runs a function op by op. It shares no code with the adapter that it checks."""

import operator
import re
import zlib
from collections import ChainMap, Counter, defaultdict
from functools import cache
from typing import NamedTuple

from gaus_pass.mlir import ir


class ReplayError(Exception):
    """A value was read before it was ready, or a memory ran out of ports."""


class View(NamedTuple):
    """Subscript k of axis d is element offsets[d] + strides[d] * k of `buffer`."""

    buffer: str
    offsets: tuple = (0, 0, 0)
    strides: tuple = (1, 1, 1)

    def address(self, subscripts):
        axes = zip(self.offsets, self.strides, subscripts, strict=False)
        return (self.buffer, *(offset + stride * at for offset, stride, at in axes))


BINARY = {
    "arith.addf": operator.add,
    "arith.addi": operator.add,
    "arith.andi": operator.and_,
    "arith.ceildivsi": lambda a, b: -(-a // b),
    "arith.divsi": lambda a, b: abs(a) // abs(b) * (-1 if a * b < 0 else 1),
    "arith.floordivsi": operator.floordiv,
    "arith.maxsi": max,
    "arith.minsi": min,
    "arith.mulf": operator.mul,
    "arith.muli": operator.mul,
    "arith.ori": operator.or_,
    "arith.remsi": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "arith.subi": operator.sub,
    "arith.xori": operator.xor,
}
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
COMPARISONS += [lambda a, b: a % 2**64 < b % 2**64]
BRANCHES = ("affine.if", "scf.if", "scf.index_switch")
LOOPS = ("affine.for", "scf.for")


@cache
def _affine_function(text):
    inputs, results = re.fullmatch(r"affine_\w+<(.*?) (?:->|:) \((.*)\)>", text).groups()
    results = re.sub(r"ceildiv (\w+)", r"// -\1 * -1", results)
    results = results.replace("floordiv", "//").replace("mod", "%")
    names = re.findall(r"\w+", inputs)
    return len(names), eval(f"lambda {', '.join(names)}: [{results}]")


def affine(op, name, operands):
    """The results of the map or set `name`, and the operands that are left over."""
    count, function = _affine_function(str(op.attributes[name]))
    return function(*operands[:count]), operands[count:]


def wrap(number, value):
    width = re.fullmatch(r"i(\d+)", str(value.type))
    if not width:
        return number
    half = 2 ** (int(width[1]) - 1)
    return (number + half) % (2 * half) - half


class Interpreter:
    """An environment maps each value to its number and to the cycle in which that is ready."""

    def __init__(self, latencies=None, ports=None, bank=lambda address: address[0]):
        self._bank = bank
        self.latencies, self.ports = latencies or {}, ports
        self.now = 0
        #: For each address, all that was ever written to it, in order.
        self.memory = defaultdict(list)
        self._writes = []
        self._accesses = Counter()

    def call(self, function, arguments):
        """Returns the results and the memory."""
        results = self.block(ir.blocks(function)[0], ChainMap(), arguments)
        return results, self.memory

    def block(self, block, outer, arguments=()):
        env = self.scope(block, outer, arguments)
        *ops, terminator = ir.operations(block)
        for op in ops:
            self.define(op, env, self.run(op, env))
        return self.read(terminator.operands, env)

    def scope(self, block, outer, arguments):
        return outer.new_child(dict(zip(block.arguments, ((a, 0) for a in arguments), strict=True)))

    def run(self, op, env):
        operands = self.read(op.operands, env)
        if op.name in BRANCHES:
            blocks = list(op.regions[self.side(op, env)])
            return self.block(blocks[0], env) if blocks else []
        if op.name in LOOPS:
            indices, carried = self.iterations(op, operands)
            for index in indices:
                carried = self.block(ir.blocks(op)[0], env, [index, *carried])
            return carried
        if op.name == "scf.while":
            before, after = ir.blocks(op)
            while (checked := self.block(before, env, operands))[0]:
                operands = self.block(after, env, checked[1:])
            return checked[1:]
        return self.compute(op, operands)

    def read(self, values, env):
        numbers = []
        for value in values:
            entry = env.get(value)
            while callable(entry):
                entry = entry()
            if entry is None or entry[1] > self.now:
                raise ReplayError(f"{value} is not ready in cycle {self.now}")
            numbers.append(entry[0])
        return numbers

    def define(self, op, env, numbers):
        ready = self.now + self.latency(op)
        for result, number in zip(op.results, numbers, strict=True):
            env[result] = wrap(number, result), ready

    def latency(self, op):
        return self.latencies.get(op.name, 0)

    def tick(self):
        self.now += 1
        for due, address, number in self._writes:
            if due == self.now:
                self.memory[address].append(number)
        self._writes = [write for write in self._writes if write[0] > self.now]
        self._accesses.clear()

    def drain(self):
        while self._writes:
            self.tick()

    def side(self, branch, env):
        operands = self.read(branch.operands, env)
        if branch.name == "scf.index_switch":
            cases = list(branch.attributes["cases"])
            return cases.index(operands[0]) + 1 if operands[0] in cases else 0
        tests = affine(branch, "condition", operands)[0] if branch.name == "affine.if" else operands
        return 0 if all(tests) else 1

    def iterations(self, loop, operands):
        if loop.name == "scf.for":
            return range(*operands[:3]), operands[3:]
        lower, operands = affine(loop, "lowerBoundMap", operands)
        upper, operands = affine(loop, "upperBoundMap", operands)
        return range(max(lower), min(upper), ir.integer(loop, "step")), operands

    def compute(self, op, operands):
        match op.name:
            case name if name in BINARY:
                return [BINARY[name](*operands)]
            case "arith.constant":
                return [op.attributes["value"].value]
            case "arith.cmpi":
                return [COMPARISONS[ir.integer(op, "predicate")](*operands)]
            case "arith.select":
                return [operands[1] if operands[0] else operands[2]]
            case "arith.index_cast" | "memref.cast":
                return operands
            case "affine.apply" | "affine.min":
                return [min(affine(op, "map", operands)[0])]
            case "memref.alloca":
                return [View(str(op.location))]
            case "memref.subview":
                offsets = [at if at >= 0 else operands[1] for at in op.attributes["static_offsets"]]
                return [View(operands[0].buffer, offsets, list(op.attributes["static_strides"]))]
            case "affine.load" | "memref.load":
                return [self._load(self._address(op, *operands))]
            case "affine.store" | "memref.store":
                self._store(op, self._address(op, *operands[1:]), operands[0])
                return []
            case "func.call":  # Every callee exchanges a value with element 1 of a memref.
                address = operands[0].address([1])
                previous = self._load(address)
                self._store(op, address, operands[1])
                return [previous]
        raise NotImplementedError(op.name)

    def _address(self, op, view, *indices):
        address = view.address(affine(op, "map", indices)[0] if "map" in op.attributes else indices)
        self._accesses[bank := self._bank(address)] += 1
        if self.ports and self._accesses[bank] > self.ports:
            raise ReplayError(f"{bank} is out of ports in cycle {self.now}")
        return address

    def _load(self, address):
        return self.memory.get(address, [zlib.crc32(repr(address).encode()) % 1000])[-1]

    def _store(self, op, address, number):
        if latency := self.latency(op):
            self._writes.append((self.now + latency, address, number))
        else:
            self.memory[address].append(number)
