"""Combinational datapaths, written as an `hw.module` or as a `pipeline.unscheduled`."""

import random
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from benchmarks.corpus.aiger import Circuit


class Net(NamedTuple):
    name: str
    width: int


class Design:
    """A datapath under construction. Its ports are in0, in1, ... and out0, out1, ..."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.inputs: list[Net] = []
        self.outputs: list[Net] = []
        #: The name, the text before the attributes and the text after them, of each op.
        self.ops: list[tuple[str, str, str]] = []

    def input(self, width: int) -> Net:
        self.inputs.append(Net(f"%in{len(self.inputs)}", width))
        return self.inputs[-1]

    def op(self, name: str, operands: str, width: int, types: str = "") -> Net:
        net = Net(f"%v{len(self.ops)}", width)
        self.ops.append((name, f"{net.name} = {name} {operands}", types or f"i{width}"))
        return net

    def constant(self, value: int, width: int) -> Net:
        return self.op("hw.constant", str(value % 2**width), width)

    def bits(self, net: Net, low: int, width: int) -> Net:
        return self.op(
            "comb.extract", f"{net.name} from {low}", width, f"(i{net.width}) -> i{width}"
        )

    def resize(self, net: Net, width: int) -> Net:
        """Truncates, or extends with zeros."""
        if width <= net.width:
            return net if width == net.width else self.bits(net, 0, width)
        zeros = self.constant(0, width - net.width)
        types = f"i{zeros.width}, i{net.width}"
        return self.op("comb.concat", f"{zeros.name}, {net.name}", width, types)

    def binary(self, kind: str, left: Net, right: Net, width: int) -> Net:
        left, right = self.resize(left, width), self.resize(right, width)
        return self.op(f"comb.{kind}", f"{left.name}, {right.name}", width)

    def product(self, left: Net, right: Net) -> Net:
        return self.binary("mul", left, right, left.width + right.width)

    def total(self, nets: Sequence[Net]) -> Net:
        """A balanced tree of adders that never overflow."""
        if len(nets) == 1:
            return nets[0]
        left, right = self.total(nets[: len(nets) // 2]), self.total(nets[len(nets) // 2 :])
        return self.binary("add", left, right, max(left.width, right.width) + 1)

    def less(self, left: Net, right: Net) -> Net:
        right = self.resize(right, left.width)
        return self.op("comb.icmp", f"ult {left.name}, {right.name}", 1, f"i{left.width}")

    def select(self, condition: Net, left: Net, right: Net) -> Net:
        right = self.resize(right, left.width)
        return self.op("comb.mux", f"{condition.name}, {left.name}, {right.name}", left.width)

    def module(self, name: str = "dut") -> str:
        body = self._body(typed=False) + self._end("hw.output")
        return f"hw.module @{name}({', '.join(self._ports())}) {{\n{body}}}\n"

    def pipeline(self, *, stall: bool = False, latencies: Mapping[str, int] | None = None) -> str:
        """With the ports that `gaus-apply` gives a module. `latencies` makes an `ssp.library`."""
        controls = ["in %clk : !seq.clock", "in %rst : i1", "in %go : i1"]
        controls += ["in %stall : i1"] * stall + ["out done : i1"]
        ports = ", ".join([*self._ports("port_"), *controls])
        inputs = (f"{net.name} : i{net.width} = %port_{net.name[1:]}" for net in self.inputs)
        outputs = (f"out{index} : i{net.width}" for index, net in enumerate(self.outputs))
        results = [f"%p#{index}" for index in range(len(self.outputs) + 1)]
        types = [f"i{net.width}" for net in self.outputs] + ["i1"]
        return (
            ("" if latencies is None else self._library(latencies))
            + f"hw.module @dut({ports}) {{\n"
            + f"%p:{len(results)} = pipeline.unscheduled({', '.join(inputs)}) "
            + f"{'stall(%stall) ' * stall}clock(%clk) reset(%rst) go(%go) entryEn(%enable) "
            + ("" if latencies is None else "{operator_lib = @lib} ")
            + f"-> ({', '.join(outputs)}) {{\n"
            + self._body(typed=latencies is not None)
            + self._end("pipeline.return")
            + f"}}\nhw.output {', '.join(results)} : {', '.join(types)}\n}}\n"
        )

    def _ports(self, prefix: str = "") -> list[str]:
        inputs = [f"in %{prefix}{net.name[1:]} : i{net.width}" for net in self.inputs]
        return inputs + [f"out out{i} : i{net.width}" for i, net in enumerate(self.outputs)]

    def _library(self, latencies: Mapping[str, int]) -> str:
        names = sorted({name for name, _, _ in self.ops})
        types = (f"operator_type @{name} [latency<{latencies.get(name, 0)}>]\n" for name in names)
        return f"ssp.library @lib {{\n{''.join(types)}}}\n"

    def _body(self, *, typed: bool) -> str:
        lines = []
        for name, head, types in self.ops:
            attributes = f" {{ssp.operator_type = @{name}}}" if typed else ""
            lines.append(f"  {head}{attributes * (name != 'hw.constant')} : {types}\n")
        return "".join(lines)

    def _end(self, terminator: str) -> str:
        names = ", ".join(net.name for net in self.outputs)
        return f"  {terminator} {names} : {', '.join(f'i{net.width}' for net in self.outputs)}\n"


def random_datapath(seed: int, steps: int) -> Design:
    """Arithmetic on mixed widths, whose outputs are the values that nothing else uses."""
    rng, design = random.Random(seed), Design(f"random-{steps}-{seed}")
    widths = (4, 8, 12, 16, 24, 32)
    nets = [design.input(rng.choice(widths)) for _ in range(2 + steps // 8)]
    unused = list(nets)
    for _ in range(steps):
        left, right, third = rng.choice(unused), rng.choice(nets), rng.choice(nets)
        kind = rng.choice(("add", "add", "sub", "mul", "xor", "or", "select", "shru"))
        if kind == "select":
            net = design.select(design.less(left, right), third, right)
        elif kind == "shru":
            net = design.binary(kind, left, design.resize(right, 2), left.width)
        else:
            net = design.binary(kind, left, right, rng.choice(widths))
        unused = [other for other in unused if other != left or rng.random() < 0.15] + [net]
        nets.append(net)
    design.outputs = unused
    return design


def comb_soup(size: int) -> Design:
    """`size` two-input `comb` ops, each on two of the thousand values before it."""
    rng, design = random.Random(size), Design(f"soup-{size}")
    nets = [design.input(32) for _ in range(64)]
    for _ in range(size):
        left, right = (nets[-rng.randint(1, min(len(nets), 1000))] for _ in range(2))
        nets.append(design.binary(rng.choice(("add", "sub", "and", "or", "xor")), left, right, 32))
    design.outputs = nets[-64:]
    return design


def fir(taps: int) -> Design:
    """A window of 12-bit samples times 8-bit coefficients, summed in a chain as in direct form."""
    rng, design = random.Random(taps), Design(f"fir-{taps}")
    products = [
        design.product(design.input(12), design.constant(rng.randrange(1, 256), 8))
        for _ in range(taps)
    ]
    width = 20 + (taps - 1).bit_length()
    design.outputs = [reduce(lambda so_far, p: design.binary("add", so_far, p, width), products)]
    return design


def dot_product(length: int) -> Design:
    """Of two 8-bit vectors, plus a 32-bit bias."""
    design = Design(f"dot-{length}")
    total = design.total([design.product(design.input(8), design.input(8)) for _ in range(length)])
    design.outputs = [design.binary("add", total, design.input(32), 32)]
    return design


def horner(degree: int) -> Design:
    """A fixed-point polynomial of an 8-bit argument, with 12-bit coefficients as inputs."""
    design = Design(f"horner-{degree}")
    argument, value = design.input(8), design.input(12)
    for _ in range(degree):
        scaled = design.bits(design.product(value, argument), 8, value.width)
        value = design.binary("add", scaled, design.input(12), 16)
    design.outputs = [value]
    return design


def alpha_blend() -> Design:
    """Two RGB pixels mixed by an 8-bit opacity."""
    design = Design("alpha-blend")
    alpha = design.input(8)
    rest = design.binary("sub", design.constant(255, 8), alpha, 8)
    for _ in range(3):
        mixed = design.total([design.product(design.input(8), share) for share in (alpha, rest)])
        design.outputs.append(design.bits(mixed, 8, 8))
    return design


def and_inverter_graph(name: str, circuit: Circuit) -> Design:
    design = Design(name)
    nets = [design.constant(0, 1), *(design.input(1) for _ in range(circuit.inputs))]

    def gate(*literals: int) -> Net:
        operands = (f"{'not ' * (literal % 2)}{nets[literal // 2].name}" for literal in literals)
        return design.op("synth.aig.and_inv", ", ".join(operands), 1)

    for literals in circuit.gates:
        nets.append(gate(*literals))
    design.outputs = [gate(out) if out % 2 else nets[out // 2] for out in circuit.outputs]
    return design
