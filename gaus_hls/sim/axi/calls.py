"""Makes the calls of a simulation through the design's own driver."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gaus_hls.interfaces.axi.arguments import AxiArgument
from gaus_hls.sim.axi.board import Board, BoardBuffer
from gaus_hls.sim.bench import Outputs
from gaus_hls.sim.data import Stimulus
from gaus_hls.sim.reference.elements import ElementType
from gaus_hls.sim.reference.protocol import Parameter, Words
from gaus_pass.model.errors import GausError


class CallRecord(NamedTuple):
    outputs: Outputs
    cycles: int
    #: For how many cycles each probe was high.
    stalls: list[int]


class BoardCaller:
    def __init__(
        self, board: Board, driver: Any, arguments: Sequence[AxiArgument], probes: Sequence[str]
    ) -> None:
        self._board, self._driver, self._probes = board, driver(board, board.pause), probes
        self._arguments = [e for e in arguments if e.kind != "result" and e.weights is None]
        self._driver.enable_interrupt()
        self._driver.load_weights(board.allocate)

    def call(self, data: Stimulus, run: int, ports: Sequence[str]) -> CallRecord:
        board, outcome = self._board, data.outcomes[run]
        buffers, packets = dict[str, tuple[Parameter, BoardBuffer, Words]](), dict[str, Any]()
        for parameter, own, words in zip(
            data.parameters, self._arguments, data.calls[run], strict=True
        ):
            element = parameter.element
            if parameter.kind == "scalar":
                self._driver.set(**{own.name: np.asarray(words).item()})
            elif parameter.kind == "memory":
                buffer = board.allocate((max(words.size, 1), own.size), np.uint8, own.size)
                buffer[: words.size, : element.size] = element.pack(words)
                self._driver.set(**{own.name: buffer})
                buffers[parameter.name] = parameter, buffer, words
            for row, fifo in enumerate(parameter.parts if parameter.kind == "stream" else ()):
                name = own.name + fifo.removeprefix(parameter.name)
                if count := outcome.consumed.get(fifo):
                    rows = element.pack(words[row, :count])
                    board.send(name, [int.from_bytes(each.tobytes(), "little") for each in rows])
                if fifo in outcome.outputs:
                    packets[fifo] = element, name if f"{name}_TDATA" in ports else None
        before = board.look(*self._probes)
        try:
            self._driver.start()
            self._driver.wait()
        except RuntimeError:
            raise GausError(f"a bus error ended the run: {board.refusals[0]}") from None
        outputs: Outputs = {}
        for name, (parameter, buffer, words) in buffers.items():
            rows = np.array(buffer[: words.size, : parameter.element.size])
            outputs[name] = _words(parameter.element, rows).reshape(words.shape)
        for fifo, (element, name) in packets.items():
            first, *others = (name and outcome.outputs[fifo].size and board.receive(name)) or [[]]
            if others:
                raise GausError(f"{name}_TLAST comes before the last word of a call")
            joined = b"".join(
                (each % 256**element.size).to_bytes(element.size, "little") for each in first
            )
            outputs[fifo] = _words(
                element, np.frombuffer(joined, np.uint8).reshape(-1, element.size)
            )
        for parameter, number in zip(data.results, self._driver.results(), strict=True):
            rows = parameter.element.pack(
                np.array([number], float if parameter.element.precision else object)
            )
            outputs[parameter.name] = _words(parameter.element, rows).reshape(())
        stalls = [now - then for now, then in zip(board.look(*self._probes), before, strict=True)]
        return CallRecord(
            {n: e for n, e in outputs.items() if n in outcome.outputs}, board.cycles, stalls
        )


def _words(element: ElementType, rows: Words) -> Any:
    """The bits above a word's width say nothing."""
    mask = np.frombuffer(((1 << element.width) - 1).to_bytes(element.size, "little"), np.uint8)
    return np.ma.array(element.unpack(rows & mask))
