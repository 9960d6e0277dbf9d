"""Launches the kernels of a round, and replays them as a CUDA graph."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
import triton
from numpy.typing import NDArray
from torch import Tensor

from gaus_pass.solver.relax.cuda import kernels
from gaus_pass.solver.relax.cuda.kernels import BLOCK, BLOCKWISE, WALKING, Round, Scratch, Sizes
from gaus_pass.solver.relax.families import TAPS_PER_SIGMA
from gaus_pass.solver.relax.system import LEAST_SIGMA, STEPS_PER_ROUND, State, System
from gaus_pass.solver.relax.tensor import FIXED_POINT, DeviceEngine


class TritonEngine(DeviceEngine):
    """On the device "cpu" it needs Triton's interpreter."""

    _index_type = np.int32

    def __init__(self, system: System, state: State, device: str) -> None:
        super().__init__(system, state, device)
        self._members, rows, cells = state.price.shape
        variables, edges, events = len(system.width), len(system.lag), len(system.event_profile)
        stairs = len(system.stair_end)
        self._sizes: Any = Sizes(variables, edges, events, stairs, rows, cells, 0)  # type: ignore[arg-type]
        self._given = self._on_device(self._sizes)
        self.system = self.system._replace(cells=self._given.cells)
        # The graph reads a round's figures from here. Even rows keep each on a 16-byte boundary.
        self._figures = self._zeros(torch.float64, len(Round._fields), -(-self._members // 2) * 2)
        self._scratch = Scratch(
            changes=self._zeros(torch.int64, self._members, rows, cells),
            load=self._zeros(torch.float64, self._members, rows, cells),
            total=self._zeros(torch.float64, self._members, rows),
            typical=self._zeros(torch.float64, self._members, rows),
            scale=self._zeros(torch.float64, self._members),
            through=self._zeros(torch.float64, self._members, rows, cells),
            smoothed=self._zeros(torch.float32, 0),
            gradient=self._zeros(torch.int64, self._members, variables),
            stairs=self._zeros(torch.int64, self._members, variables if stairs else 0),
        )
        self._graph: torch.cuda.CUDAGraph | None = None
        self._replays = self.device.type == "cuda"

    def run(self, rounds: NDArray[np.void]) -> None:
        self._make_room(min(rounds["spacing"].min(), LEAST_SIGMA / TAPS_PER_SIGMA))
        table = self.tensor(np.stack([rounds[name].T for name in Round._fields], axis=1))
        with self.on_device():
            for figures in table:
                self._figures[:, : self._members].copy_(figures)
                if self._graph is not None:
                    self._graph.replay()
                    continue
                # A capture runs nothing and may load nothing, so the first round goes before it.
                self._launch_round()
                if self._replays:
                    self._graph = self._captured_round()

    def loads(self, position: Tensor) -> Tensor:
        """The load by member, row and cell, for variables on whole cycles."""
        changes = torch.zeros_like(self._scratch.changes)
        with self.on_device():
            self._measure(position, torch.full_like(self._scratch.scale, -1), changes)
        return changes.cumsum(-1).double() / FIXED_POINT + self.system.base_load[:, None]

    def on_device(self) -> AbstractContextManager[None]:
        """Triton launches on the current device, wherever the tensors are."""
        return torch.cuda.device(self.device if self.device.type == "cuda" else -1)

    def _launch_round(self) -> None:
        arguments = self.system, self._given, self.tensors, Round(*self._figures), self._scratch
        (system, given, state, this, scratch), sizes = arguments, self._sizes
        lines = self._members * sizes.rows
        self._measure(state.mean, this.threshold, scratch.changes)
        kernels.weigh_peaks[(lines,)](*arguments, **WALKING)
        kernels.set_scale[(self._members,)](system, given, scratch, **BLOCKWISE)
        kernels.set_prices[(lines,)](*arguments, **WALKING)
        kernels.smooth[lines, _blocks(sizes.samples)](*arguments, **BLOCKWISE)
        by_edge_and_event = _blocks(max(sizes.edges, sizes.events)), self._members
        by_variable = _blocks(sizes.variables), self._members
        if sizes.stairs:
            kernels.clear_stairs[by_variable](given, scratch, **BLOCKWISE)
            kernels.add_stairs[_blocks(sizes.stairs), self._members](*arguments, **BLOCKWISE)
        for _ in range(STEPS_PER_ROUND):
            kernels.dual_step[by_edge_and_event](*arguments, **BLOCKWISE)
            kernels.primal_step[by_variable](*arguments, **BLOCKWISE)

    def _captured_round(self) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        # torch's own capture stream stays with the first device that it was used on.
        with torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
            self._launch_round()
        return graph

    def _measure(self, position: Tensor, threshold: Tensor, changes: Tensor) -> None:
        grid = _blocks(self._sizes.events), self._members
        kernels.measure[grid](self.system, self._given, position, threshold, changes, **BLOCKWISE)

    def _make_room(self, spacing: float) -> None:
        """For G at this spacing. A graph holds addresses, so it goes with the old table."""
        samples = _blocks(int(self._sizes.cells / spacing) + 4) * BLOCK.value
        if samples > self._sizes.samples:
            smoothed = self._zeros(torch.float32, self._members, self._sizes.rows, samples)
            self._sizes = self._sizes._replace(samples=samples)
            self._given = self._on_device(self._sizes)
            self._scratch, self._graph = self._scratch._replace(smoothed=smoothed), None

    def _on_device(self, sizes: Sizes) -> Sizes:
        return Sizes(*(self.tensor(np.array([each], np.int32)) for each in sizes))

    def _zeros(self, kind: torch.dtype, *shape: int) -> Tensor:
        return torch.zeros(shape, dtype=kind, device=self.device)


def _blocks(items: int) -> int:
    return triton.cdiv(items, BLOCK.value)
