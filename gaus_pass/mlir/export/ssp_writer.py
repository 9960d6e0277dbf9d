"""Prints a `Problem` in the syntax of CIRCT's `ssp` dialect."""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np

from gaus_pass.model.problem import NO_DEADLINE, Ints, Problem

MAX_UNSIGNED = 2**32 - 1  # of every integer property


class InstanceWriter:
    """One `ssp.instance`. With `chaining`, its operator types have delays."""

    def __init__(self, problem: Problem, chaining: bool) -> None:
        self._problem = problem
        self._chaining = chaining
        self._order = _definition_order(problem)
        limited = np.array([resource.limit > 0 for resource in problem.resources], bool)
        self._limited_ops = problem.holdings.operation[limited[problem.holdings.resource]]
        source, target, distance, carries_value = problem.dependences
        rank = np.argsort(self._order)
        # An operand must be defined above its user, and cannot be both chained and loop-carried.
        self._is_operand = carries_value & (rank[source] < rank[target])
        if self._problem_class() == "ChainingCyclicProblem":
            self._is_operand &= distance == 0
        separations = problem.separations
        self._is_dependence = separations.cycles == problem.latency[separations.source]
        # Two operations that must start together would make a cycle of distance 0.
        forward = rank[separations.source] < rank[separations.target]
        self._is_dependence &= forward | (separations.cycles > 0)

    def losses(self) -> Iterator[str]:
        """What the instance leaves out, or holds in a form that only this project reads."""
        problem, limited = self._problem, self._limited_ops
        if not self._is_dependence.all():
            yield f"separations between start times: {(~self._is_dependence).sum()} left out"
        if demoted := (problem.dependences.carries_value & ~self._is_operand).sum():
            yield (
                f"some loop-carried values: {demoted} written as auxiliary dependences, "
                "which neither chain nor cost storage"
            )
        if np.bincount(problem.holdings.operation).max(initial=0) > 1:
            yield (
                "operations with several resources for CIRCT's schedulers, which take one each; "
                "CIRCT's verifier and gaus-schedule read them all"
            )
        # An input that is pinned to cycle 0 constrains nothing else.
        windowed = (problem.release > 0) | (problem.deadline < NO_DEADLINE)
        inputs = problem.deadline == 0
        inputs[problem.dependences.target] = inputs[limited] = False
        extensions = {
            "release times and deadlines": (windowed & ~inputs).any(),
            "units that are not fully pipelined": (problem.occupancy[limited] > 1).any(),
            "resource limits on operations of latency 0": (problem.latency[limited] == 0).any(),
            "latencies of more than 32 bits": (problem.latency > MAX_UNSIGNED).any(),
            "chaining together with resource limits": self._chaining and len(limited) > 0,
        }
        for feature, present in extensions.items():
            if present:
                yield f"{feature}: gaus-schedule reads that from the export, but CIRCT does not"

    def lines(self, name: str, comments: Sequence[str | None], options: str = "") -> Iterator[str]:
        """The text, with a comment for each operation, and with `options` as `gaus.options`."""
        problem = self._problem
        operators: dict[str, str] = {}
        graph = list(self._graph(operators, comments))
        yield f'ssp.instance @{name} of "{self._problem_class()}" {{\n  library {{'
        yield from (f"    operator_type {symbol} {body}" for body, symbol in operators.items())
        yield "  }\n  resource {"
        for index, resource in enumerate(problem.resources):
            limit = f" [limit<{min(resource.limit, MAX_UNSIGNED)}>]" if resource.limit else ""
            cost = _attributes(cost=(resource.cost, 1))
            yield f"    resource_type {_symbol(resource.name, index)}{limit}{cost}"
        yield "  }\n  graph {"
        yield from graph
        stated = _attributes(target_ii=(problem.target_ii, None), options=(f'"{options}"', '""'))
        yield f"  }}\n}}{stated}"

    def _problem_class(self) -> str:
        problem = self._problem
        if len(self._limited_ops) and problem.latency[self._limited_ops].all():
            return "ModuloProblem" if problem.pipelined else "SharedOperatorsProblem"
        return f"{'Chaining' * self._chaining}{'Cyclic' * problem.pipelined}Problem"

    def _graph(self, operators: dict[str, str], comments: Sequence[str | None]) -> Iterator[str]:
        def operator(body: str) -> str:
            return operators.setdefault(body, f"@type{len(operators)}")

        problem = self._problem
        symbols = [_symbol(name, index) for index, name in enumerate(problem.names)]
        inputs = self._inputs(symbols)
        held: list[list[str]] = [[] for _ in symbols]
        for op, resource in zip(*problem.holdings, strict=True):
            held[op].append(_symbol(problem.resources[resource].name, resource))
        for op in self._order.tolist():
            delays = problem.incoming_delay[op], problem.outgoing_delay[op]
            latency = min(problem.latency[op], MAX_UNSIGNED)
            kind = operator(self._operator(latency, *delays, problem.occupancy[op]))
            uses = f" uses[{', '.join(held[op])}]" if held[op] else ""
            attributes = _attributes(
                latency=(problem.latency[op], latency),
                bits=(problem.bits[op], 1),
                release=(problem.release[op], 0),
                deadline=(problem.deadline[op], NO_DEADLINE),
            )
            call = f"operation<{kind}> {symbols[op]}({', '.join(inputs[op])})"
            comment = f" // {comments[op]}" if comments[op] else ""
            yield f"    %{op} = {call}{uses}{attributes}{comment}"
        # CIRCT's schedulers minimize the start of the last operation, so that must follow all.
        source, _, distance, _ = problem.dependences
        ends = ", ".join(symbols[op] for op in np.setdiff1d(self._order, source[distance == 0]))
        yield f"    operation<{operator(self._operator(0, 0.0, 0.0, 1))}> @last({ends})"

    def _operator(self, latency: int, incoming: float, outgoing: float, occupancy: int) -> str:
        delays = f", incDelay<{incoming:.7e}>, outDelay<{outgoing:.7e}>" if self._chaining else ""
        return f"[latency<{latency}>{delays}]{_attributes(occupancy=(occupancy, 1))}"

    def _inputs(self, symbols: list[str]) -> list[list[str]]:
        """For each operation its operands, and then its auxiliary dependences."""
        inputs: list[list[str]] = [[] for _ in symbols]
        source, target, distance, _ = self._problem.dependences
        for edge in np.argsort(~self._is_operand, kind="stable"):
            text = f"%{source[edge]}" if self._is_operand[edge] else symbols[source[edge]]
            carried = f" [dist<{distance[edge]}>]" if distance[edge] else ""
            inputs[target[edge]].append(text + carried)
        separations = self._problem.separations
        for edge in np.flatnonzero(self._is_dependence):
            inputs[separations.target[edge]].append(symbols[separations.source[edge]])
        return inputs


def _definition_order(problem: Problem) -> Ints:
    """The given order, changed only to put values above their users. Cycles come last."""
    source, target, distance, _ = problem.dependences.values()
    users: list[list[int]] = [[] for _ in range(len(problem))]
    for producer, user in zip(source[distance == 0], target[distance == 0].tolist(), strict=True):
        users[producer].append(user)
    waiting = np.bincount(target[distance == 0], minlength=len(problem))
    ready, order = np.flatnonzero(waiting == 0).tolist(), []
    while ready:
        order.append(heapq.heappop(ready))
        for user in users[order[-1]]:
            waiting[user] -= 1
            if not waiting[user]:
                heapq.heappush(ready, user)
    return np.array(order + np.flatnonzero(waiting).tolist(), np.int64)


def _symbol(name: str, index: int) -> str:
    """A unique symbol. Every byte that MLIR's strings do not take as it is gets escaped."""
    data = f"{name.removeprefix('@') or 'op'}_{index}".encode(errors="replace")
    plain = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in data
    )
    return f'@"{"".join(plain)}"'


def _attributes(**values: tuple[object, object]) -> str:
    """The `gaus.*` attributes whose value, the first of each pair, is not the default."""
    given = [
        f"gaus.{key} = {value}" for key, (value, default) in values.items() if value != default
    ]
    return f" {{{', '.join(given)}}}" if given else ""
