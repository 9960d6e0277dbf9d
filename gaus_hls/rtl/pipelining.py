"""Cuts combinational logic into stages: first for the shortest period, then for the fewest bits."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from gaus_hls.rtl.netlist import Module, Signal, binary, compare, concat, constant, mux, register
from gaus_pass.model.builder import ProblemBuilder
from gaus_pass.options import SolverOptions
from gaus_pass.solver.solve import solve

Delay = Callable[[Signal], float]
_STATE = ("read", "register", "wire")
_EFFORT = 0.2
_PRECISION = 0.01  # of the period, as a share


class Paths:
    """The delays of `nodes`, each of which comes after its inputs."""

    def __init__(self, nodes: Sequence[Signal], delay: Delay) -> None:
        self.delays = {each: delay(each) if _sources(each) else 0.0 for each in nodes}

    def stages_needed(self, period: float) -> int:
        ends: dict[Signal, tuple[int, float]] = {}
        for node, delay in self.delays.items():
            stage, time = max((ends[e] for e in _sources(node) if e in ends), default=(0, 0.0))
            ends[node] = (stage, time + delay) if time + delay <= period else (stage + 1, delay)
        return 1 + max(stage for stage, _ in ends.values())

    def least_period(self, stages: int) -> float:
        low, high = max(self.delays.values(), default=0.0), sum(self.delays.values())
        while high - low > _PRECISION * high:
            middle = (low + high) / 2
            low, high = (low, middle) if self.stages_needed(middle) <= stages else (middle, high)
        return high


def rebuilt(outputs: Sequence[Signal], replace: Callable[[Signal], Signal]) -> list[Signal]:
    """The same logic, with what `replace` gives in place of each node."""
    images: dict[Signal, Signal] = {}
    for node in in_order(outputs):
        images[node] = replace(_like(node, [images.get(each, each) for each in node.inputs]))
    return [images.get(each, each) for each in outputs]


def specialized(core: Module, constants: Sequence[int | None]) -> Module:
    """A pipeline, with what is left of it once those of its inputs are constant."""
    inputs = (signal for _, signal, is_output in core.ports if not is_output)
    pairs = zip(inputs, constants, strict=True)
    images = {each: constant(number, each.width) for each, number in pairs if number is not None}
    for node in in_order([signal for _, signal, is_output in core.ports if is_output], ()):
        given = [images.get(each, each) for each in node.inputs]
        if given != list(node.inputs):
            images[node] = _folded(node, given)
    return Module(
        core.name, [(name, images.get(e, e), is_output) for name, e, is_output in core.ports]
    )


def _folded(node: Signal, inputs: Sequence[Signal]) -> Signal:
    match node.op:
        case "extract":
            return inputs[0][node.parameter : node.parameter + node.width]
        case "replicate":
            return inputs[0].repeated(node.width)
        case "icmp":
            return compare(node.parameter, *inputs)
        case "add" | "and" | "mul" | "or" | "sub" | "xor":
            return binary(node.op, *inputs)
    make: Any = {"concat": concat, "mux": mux, "register": register}.get(node.op)
    return make(*inputs) if make else _like(node, inputs)


def pipelined(
    outputs: Sequence[Signal], latency: int, enable: Signal, delay: Delay, has_last_register: bool
) -> list[Signal]:
    """`outputs` in `latency` stages, each of which ends in a register, but maybe for the last."""
    nodes = in_order(outputs)
    stage = _stages(Paths(nodes, delay), outputs, latency)
    chains: dict[Signal, list[Signal]] = {}

    def at(node: Signal, wanted: int) -> Signal:
        if node.op == "constant":
            return node
        chain = chains[node]
        while len(chain) <= wanted - stage[node]:
            chain.append(register(chain[-1], enable, name=f"stage{stage[node] + len(chain)}"))
        return chain[wanted - stage[node]]

    for node in nodes:
        chains[node] = [_like(node, [at(each, stage[node]) for each in _sources(node)])]
    return [at(each, latency - (not has_last_register)) for each in outputs]


def _like(node: Signal, inputs: Sequence[Signal]) -> Signal:
    copy = Signal(node.op, node.width, inputs, node.parameter) if inputs else node
    copy.mask = node.mask
    return copy


def _sources(node: Signal, leaves: Collection[str] = _STATE) -> Sequence[Signal]:
    return () if node.op in leaves else node.inputs


def in_order(outputs: Sequence[Signal], leaves: Collection[str] = _STATE) -> list[Signal]:
    """All but the constants, each after its inputs. It does not look behind `leaves`."""
    done: dict[Signal, None] = {}
    pending = [each for each in outputs if each.op != "constant"]
    while pending:
        inputs = _sources(pending[-1], leaves)
        if missing := [each for each in inputs if each not in done and each.op != "constant"]:
            pending += missing
        else:
            done[pending.pop()] = None
    return list(done)


def _stages(paths: Paths, outputs: Sequence[Signal], count: int) -> dict[Signal, int]:
    nodes = list(paths.delays)
    if count == 1 or not (period := paths.least_period(count)):
        return dict.fromkeys(nodes, 0)
    builder, index = ProblemBuilder(), dict[Signal, int]()
    for node in nodes:
        index[node] = builder.add_operation(
            latency=0,
            bits=node.mask.bit_count() if node.op != "replicate" else 2,
            deadline=None if _sources(node) else 0,
            incoming_delay=paths.delays[node],
        )
        for source in dict.fromkeys(each for each in _sources(node) if each in index):
            builder.add_dependence(index[source], index[node])
    end = builder.add_operation(latency=0, bits=0, release=count - 1)
    for output in dict.fromkeys(each for each in outputs if each in index):
        builder.add_dependence(index[output], end)
    options = SolverOptions(
        cycle_time=period * 1.0001, max_latency=count - 1, effort=_EFFORT, device="cpu"
    )
    return dict(zip(nodes, solve(builder.build(), options).start.tolist(), strict=False))
