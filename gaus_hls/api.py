"""`gaus_hls.compile`: the whole flow in one call, and a simulation on arrays."""

import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gaus_hls.codegen.functions import FunctionHardware
from gaus_hls.codegen.memories import Store
from gaus_hls.frontends.extras import need_torch_mlir
from gaus_hls.interfaces.axi.drivers import driver_class
from gaus_hls.passes.flow import flow_options
from gaus_hls.sim.axi.board import Board
from gaus_hls.sim.data import Stimulus
from gaus_hls.sim.reference.protocol import Parameter, Words
from gaus_hls.sim.session import Plan, board_for, build, run
from gaus_pass.mlir import Diagnostic
from gaus_pass.mlir.ir.frontends import InputOptions
from gaus_pass.mlir.ir.source import Source
from gaus_pass.model.errors import GausError, OptionError, ProblemError
from gaus_pass.options import counts_text
from gaus_pass.support.files import write_file
from gaus_pass.tools.driver import Driver, Output

T = TypeVar("T")


def compile(
    model: Any,
    example_inputs: Any = None,
    *,
    top: str | None = None,
    includes: Sequence[str | os.PathLike[str]] = (),
    defines: Sequence[str] = (),
    allow_unregistered_dialect: bool = False,
    **options: Any,
) -> "CompiledDesign":
    """Builds hardware as `gaus-opt --gaus-compile` does, whose options are the further keywords.

    `model` is an `nn.Module` with `example_inputs`, an `ExportedProgram`, the path of a `.mlir`,
    `.c` or `.pt2` file, or MLIR as text or as a module of any bindings.
    """
    text = " ".join(_option(name, value) for name, value in options.items() if value is not None)
    parsed, rewriting = flow_options(text)
    given = InputOptions(top, tuple(map(str, includes)), tuple(defines))
    source, dtypes = _source(model, example_inputs, given)
    plan = Plan(options=parsed, rewriting=rewriting, top=top, runs=1)
    return CompiledDesign(source, plan, dtypes, allow_unregistered_dialect)


class CompiledDesign:
    """The hardware of one function."""

    def __init__(
        self, source: Source, plan: Plan, dtypes: Sequence[Any], allow_unregistered: bool
    ) -> None:
        self._driver = driver = Driver([], Output(), allow_unregistered=allow_unregistered)
        self._source, self._plan, self._dtypes = driver.lowered(source), plan, dtypes
        driver.reports.prepare(plan.options)
        self._built = self._within(lambda parse, heard: build(parse, plan, heard, driver.reports))
        print(driver.reports.take_summary(), end="", file=sys.stderr)
        for path, data in driver.reports.rendered().items():
            write_file(path, data)
        #: The name of the top module.
        self.top: str = self._built.verilog_name
        self.verilog: str = self._built.verilog
        #: What the schedule promises for one run; None if that depends on the data.
        self.cycles: int | None = self._built.hardware.cycles
        #: From `ap_start` to `ap_done` in the latest simulation.
        self.simulated_cycles: int | None = None

    @property
    def area(self) -> dict[str, int]:
        """An estimate of dsp, bram, lut and ff."""
        return self._built.hardware.area.figures()

    def simulate(
        self,
        *inputs: Any,
        simulator: str | None = None,
        tolerance: float | None = None,
        verilog: Sequence[str | os.PathLike[str]] = (),
    ) -> Words | tuple[Words, ...]:
        """Runs the Verilog on these arguments, and checks it as `gaus-sim` does.

        Returns the arguments that it writes and then its results: one array, or a tuple. Those
        arguments may be left out at the end, and then start as zeros.
        """
        plan = replace(
            self._plan, simulator=simulator, tolerance=tolerance, sources=list(map(Path, verilog))
        )

        def work(*_: object) -> Any:
            data = self._data(self._built.reference(plan).parameters, inputs)
            return run(self._built, replace(plan, data=data), None)

        verdict = self._within(work)
        if verdict.fault:
            raise GausError(verdict.fault)
        self.simulated_cycles = verdict.cycles[0]
        arrays = self._outputs(verdict.data, verdict.outputs[0])
        for position, dtype in enumerate(self._dtypes):
            arrays[position] = arrays[position].view(dtype or arrays[position].dtype)
        return arrays[0] if len(arrays) == 1 else tuple(arrays)

    @property
    def driver(self) -> Any:
        """Under `interface="axi"`, the class that the option `driver` writes."""
        return driver_class(self._axi().module.name, self._axi().registers)

    @contextmanager
    def board(
        self,
        *,
        stalls: int = 0,
        seed: int = 0,
        simulator: str | None = None,
        verilog: Sequence[str | os.PathLike[str]] = (),
    ) -> Iterator[Board]:
        """A simulated board for a `driver`. Each channel pauses in `stalls` % of the cycles."""
        self._axi()
        if not 0 <= stalls < 100:
            raise OptionError("stalls must be from 0 to 99")
        sources = list(map(Path, verilog))
        plan = replace(self._plan, stalls=stalls, seed=seed, simulator=simulator, sources=sources)
        with board_for(self._built, plan) as board:
            yield board

    def _axi(self) -> FunctionHardware:
        if not self._built.hardware.placement:
            raise OptionError('a driver and a board need interface="axi"')
        return self._built.hardware

    def _data(self, parameters: Sequence[Parameter], inputs: Sequence[Any]) -> dict[int, Words]:
        own = [n for n, each in enumerate(parameters) if each.result is None]
        left_out = [parameters[n] for n in own[len(inputs) :]]
        if len(inputs) > len(own) or not all(map(self._is_written, left_out)):
            raise OptionError(f"'{self.top}' takes {len(own)} arguments, and not {len(inputs)}")
        data = dict(zip(own, map(_array, inputs), strict=False))
        for position, (_, kind, element, shape, _) in enumerate(parameters):
            if position not in data and None not in shape:
                sizes = [0] if kind == "stream" else [each or 0 for each in shape]
                data[position] = np.zeros(sizes, element.dtype)
        return data

    def _is_written(self, parameter: Parameter) -> bool:
        stores = (each for each in self._built.hardware.arguments if isinstance(each, Store))
        return any(t.data for each in stores if each.name == parameter.name for t in each.transfers)

    def _outputs(self, data: Stimulus, left: Mapping[str, Any]) -> list[Words]:
        written = [e for e in data.parameters if e.result is None and self._is_written(e)]
        results = [each for each in (*data.parameters, *data.results) if each.result is not None]
        results.sort(key=lambda each: each.result or 0)
        return [np.asarray(left[name]) for each in (*written, *results) for name in each.parts]

    def _within(self, work: Callable[[Callable[[], Any], list[Diagnostic]], T]) -> T:
        """Errors are raised with their places, warnings are Python's, and remarks are printed."""
        found, diagnostics = self._driver.within(self._source, work)
        errors = []
        for each in diagnostics:
            text = self._source.render(each).rstrip()
            if each.severity == "error":
                errors.append(text)
            elif each.severity == "warning":
                warnings.warn(text, stacklevel=4)
            else:
                print(text, file=sys.stderr)
        if found is None:
            raise ProblemError("\n".join(errors))
        return found


def _option(name: str, value: Any) -> str:
    if isinstance(value, Mapping):
        value = counts_text(value)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    quote = "'" if '"' in text else '"'
    return f"{name.replace('_', '-')}={quote}{text}{quote}"


def _source(model: Any, inputs: Any, options: InputOptions) -> tuple[Source, list[Any]]:
    """With the NumPy type of each result of a model that MLIR's own types cannot tell."""
    torch = sys.modules.get("torch")
    is_module = torch is not None and isinstance(model, torch.nn.Module)
    if is_module != (inputs is not None):
        raise OptionError("give example_inputs with an nn.Module, and with nothing else")
    if hasattr(model, "operation"):
        model = model.operation.get_asm(enable_debug_info=True)
    if isinstance(model, str) and re.search(r"[\n{]", model):
        return Source("<module>", model.encode(), options=options), []
    is_path = isinstance(model, str | os.PathLike)
    if is_path and Path(model).suffix.lower() != ".pt2":
        return Source.of_input(os.fspath(model), options), []
    if not (is_path or is_module or (torch and isinstance(model, torch.export.ExportedProgram))):
        raise OptionError(f"a model, a path or MLIR can be compiled, but no {type(model).__name__}")
    if options.includes or options.defines:
        raise OptionError("includes and defines are for a .c file")
    need_torch_mlir("a PyTorch model")
    from gaus_hls.frontends.pytorch.importing import exported, imported, loaded, unsigned_results

    name = os.fspath(model) if is_path else type(model).__name__
    if is_path:
        model = loaded(name, Path(name).read_bytes())
    elif is_module:
        model = exported(model, inputs if isinstance(inputs, tuple | list) else [inputs])
    source = Source(name, b"", translation=imported(model, name, options.top))
    return source, [np.uint8 if each else None for each in unsigned_results(model)]


def _array(value: Any) -> Words:
    if hasattr(value, "detach"):  # NumPy lacks some of PyTorch's floats.
        value = (value.double() if value.is_floating_point() else value).detach().cpu()
    return np.asarray(value)
