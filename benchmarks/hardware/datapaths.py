"""The datapaths that are placed and routed, each with the number of stages for the race."""

from collections.abc import Callable, Sequence

from benchmarks.hardware import designs
from benchmarks.hardware.designs import Design, Net
from gaus_hls.rtl import floats, integers
from gaus_hls.rtl.floats import FORMATS
from gaus_hls.rtl.netlist import ZERO, Signal, compare, concat, mux, port
from gaus_hls.rtl.pipelining import in_order

_BATCHER = "01 23 45 67 02 13 46 57 12 56 04 15 26 37 24 35 12 34 56"


def from_logic(name: str, widths: Sequence[int], logic: Callable[..., Sequence[Signal]]) -> Design:
    design, inputs = Design(name), list(map(port, widths))
    nets: dict[Signal, Net] = {each: design.input(each.width) for each in inputs}

    def net(signal: Signal) -> Net:
        return (
            nets[signal] if signal.number is None else design.constant(signal.number, signal.width)
        )

    outputs = logic(*inputs)
    for node in (each for each in in_order(outputs) if each not in nets):
        operands = list(map(net, node.inputs))
        names, kinds = (
            ", ".join(e.name for e in operands),
            ", ".join(f"i{e.width}" for e in operands),
        )
        text, types = {
            "extract": (f"{names} from {node.parameter}", f"({kinds}) -> i{node.width}"),
            "replicate": (names, f"({kinds}) -> i{node.width}"),
            "concat": (names, kinds),
            "icmp": (f"{node.parameter} {names}", f"i{operands[0].width}"),
        }.get(node.op, (names, ""))
        nets[node] = design.op(f"comb.{node.op}", text, node.width, types)
    design.outputs = list(map(net, outputs))
    return design


def _sorted(*words: Signal) -> list[Signal]:
    """Batcher's network for eight."""
    ordered = list(words)
    for i, j in (map(int, pair) for pair in _BATCHER.split()):
        a, b = ordered[i], ordered[j]
        swaps = compare("ult", b, a)
        ordered[i], ordered[j] = mux(swaps, b, a), mux(swaps, a, b)
    return ordered


def _cordic(x: Signal, y: Signal) -> list[Signal]:
    """The length of a vector, by eight rotations."""
    for step in range(8):
        across, up = (each[step:].resized(each.width, is_signed=True) for each in (x, y))
        x, y = mux(y[-1], x - up, x + up), mux(y[-1], y + across, y - across)
    return [x]


def _chacha(a: Signal, b: Signal, c: Signal, d: Signal) -> list[Signal]:
    """A quarter round of ChaCha."""
    for count in (16, 12, 8, 7):
        a += b
        d ^= a
        a, b, c, d = c, concat(d[:-count], d[-count:]), a, b
    return [a, b, c, d]


def datapaths() -> list[tuple[Design, int]]:
    single, half = FORMATS["f32"], FORMATS["f16"]
    return [
        (designs.fir(8), 3),
        (designs.dot_product(4), 2),
        (designs.horner(3), 4),
        (designs.alpha_blend(), 2),
        (from_logic("sort-8", [12] * 8, _sorted), 4),
        (from_logic("cordic", [18, 18], _cordic), 4),
        (from_logic("chacha", [32] * 4, _chacha), 2),
        (
            from_logic("divide-12", [12, 12], lambda a, b: integers.divide(a, b, ZERO, ZERO, ZERO)),
            5,
        ),
        (from_logic("f32-add", [32, 32], lambda a, b: [floats.add(single, a, b)]), 4),
        (from_logic("f32-multiply", [32, 32], lambda a, b: [floats.multiply(single, a, b)]), 4),
        (from_logic("f16-divide", [16, 16], lambda a, b: [floats.divide(half, a, b)]), 6),
        (from_logic("f16-root", [16], lambda a: [floats.square_root(half, a)]), 5),
    ]
