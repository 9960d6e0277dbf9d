"""Compiles a function with LLVM, and calls it on arrays."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import llvmlite.binding as llvm
import numpy as np

from gaus_hls.sim.reference import memories
from gaus_hls.sim.reference.aliases import fifo_shape
from gaus_hls.sim.reference.elements import ElementType, element_of, is_reference, shape_of
from gaus_hls.sim.reference.protocol import CallOutcome, DataError, Parameter, StarvedError, Words
from gaus_hls.sim.reference.runtime import HEAD, INEXACT, QUEUE_SIZE, SHADOW_SIZE, SINK, words_at
from gaus_hls.sim.reference.translation import FunctionTranslator, ModuleTranslator, Regrouped
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Value
from gaus_pass.mlir.ir.diagnostics import IRError


class NativeReference:
    """A `Reference` for a `func.func`. An `index` has `index_bits` only in its ports."""

    def __init__(
        self,
        function: Operation,
        *,
        index_bits: int = 64,
        stream_roles: Mapping[str, str] | None = None,
        regrouped: Regrouped = "none",
        most_iterations: int = 100_000_000,
    ) -> None:
        self._function, self._index_bits = function, min(index_bits, 64)
        self._most_iterations = most_iterations
        #: The argument that each queue of the current call belongs to.
        self._positions: dict[int, int] = {}
        self._module = ModuleTranslator(next(ir.ancestors(function)), stream_roles or {}, regrouped)
        self._runtime, self._values = self._module.runtime, list(ir.blocks(function)[0].arguments)
        parameters, results = [self._parameter(n, v) for n, v in enumerate(self._values)], []
        taken = {each.result for each in parameters}
        numbers = (each for each in itertools.count() if each not in taken)
        for position, kind in enumerate(function.attributes["function_type"].value.results):
            n, element = (
                next(numbers),
                self._in_port(element_of(function, kind), "otypes", position),
            )
            if not is_reference(kind):
                results.append(Parameter(f"result{n}", "scalar", element, (), n))
            elif None in (shape := shape_of(kind)):
                raise IRError(function, "a result of dynamic size cannot be simulated")
            else:
                parameters.append(Parameter(f"arg{len(parameters)}", "memory", element, shape, n))
        self.parameters: Sequence[Parameter] = parameters
        self.results: Sequence[Parameter] = results
        name = FunctionTranslator(self._module).entry(function)
        #: Half the bits of the significand must agree.
        self.tolerance = float(f"{2 ** ((1 - self._module.precision) / 2):.0e}")
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        # Without optimization it compiles quickly, and still runs 10⁷ iterations in a second.
        machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
        module = llvm.parse_assembly("\n".join(self._runtime.text.values()))
        module.verify()
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        self._entry = self._engine.get_function_address(name.removeprefix("@"))

    @property
    def function(self) -> Operation:
        return self._function

    def run(self, calls: Sequence[Sequence[Words]]) -> list[CallOutcome]:
        for arrays in self._module.globals.values():
            for array, initial in arrays:
                array[...] = initial
        return [self._call(arguments) for arguments in calls]

    def _parameter(self, position: int, value: Value) -> Parameter:
        aliases = self._module.aliases
        element = self._in_port(aliases.word_of(self._function, value), "itypes", position)
        if value in aliases.streams:
            return Parameter(f"arg{position}", "stream", element, fifo_shape(value))
        kind: Literal["memory", "scalar"] = "memory" if is_reference(value.type) else "scalar"
        described = ir.attribute(self._function, "arg_attrs")
        is_result = described is not None and "gaus.result" in described[position]
        result = described[position]["gaus.result"].value if is_result else None
        return Parameter(f"arg{position}", kind, element, shape_of(value.type), result)

    def _in_port(self, element: ElementType, signs: str, position: int) -> ElementType:
        """Allo's `signs` have a letter for each argument or result."""
        if element.name == "index":
            return element._replace(width=self._index_bits)
        is_unsigned = (ir.string(self._function, signs) or "")[position:].startswith("u")
        is_integer = element.name.startswith("i")
        return element._replace(name=f"u{element.name}") if is_unsigned and is_integer else element

    def _call(self, arguments: Sequence[Words]) -> CallOutcome:
        runtime, parameters = self._runtime, [*self.parameters, *self.results]
        runtime.reset()
        runtime.fuel[0] = self._most_iterations
        for flags in self._module.loops.values():
            flags[:] = 0
        passed = [*arguments, *(np.zeros((), int) for _ in self.results)]
        readers, frame = [], []
        for position, (parameter, words) in enumerate(zip(parameters, passed, strict=True)):
            cell, reader = self._pass(position, parameter, words)
            frame.append(runtime.hold(cell))
            readers.append(reader)
        runtime.execute(self._entry, runtime.hold(np.array([*frame, 0], np.int64)))
        if runtime.failure:
            raise self._error(*runtime.failure)
        outputs, inexact, consumed = {}, {}, {}
        for position, (parameter, reader) in enumerate(zip(parameters, readers, strict=True)):
            is_result, element = position >= len(arguments), _inside(parameter.element)
            for name, (rows, shadows, left) in zip(parameter.parts, reader(), strict=True):
                if (shadow := int(shadows.max(initial=0))) > INEXACT:
                    raise self._undefined(shadow, "a result" if is_result else name)
                shape = -1 if parameter.kind == "stream" else passed[position].shape
                if parameter.kind == "stream":
                    consumed[name] = passed[position].shape[-1] - left
                if is_result or parameter.kind != "scalar":
                    outputs[name] = element.unpack(rows).reshape(shape)
                    inexact[name] = (shadows == INEXACT).reshape(shape)
                if is_result:
                    self._check_port(parameter, outputs[name])
        loops = [(op.location, int(flags.sum())) for op, flags in self._module.loops.items()]
        spent = self._most_iterations - int(runtime.fuel[0])
        return CallOutcome(outputs, consumed, inexact, spent, loops)

    def _pass(self, position: int, parameter: Parameter, words: Words) -> tuple[Words, Any]:
        """An argument's cell, and a function that gives the words and the shadows afterwards."""
        runtime, element = self._runtime, _inside(parameter.element)
        self._check_port(parameter, words)
        rows, size = element.pack(words), element.size
        if parameter.kind == "scalar":
            cell = np.pad(rows[0], (8, 0))
            return cell, lambda: [(cell[None, 8:], cell[:SHADOW_SIZE].view(np.uint32), 0)]
        if parameter.kind == "memory":
            shadows = np.zeros((len(rows), self._module.grains(element)), np.uint32)
            count, *strides = memories.row_major(words.shape)
            fields = [runtime.hold(rows), runtime.hold(shadows), count, 64 - self._index_bits, 0]
            cell = np.array([*fields, *words.shape, *strides], np.int64)
            return cell, lambda: [(rows, shadows.max(1), 0)]
        value, step = self._values[position], size + SHADOW_SIZE
        count = math.prod(fifo_shape(value))
        first = runtime.queues(2 * count)
        sources = range(first, first + count * QUEUE_SIZE, QUEUE_SIZE)
        given = np.pad(rows, ((0, 0), (0, SHADOW_SIZE))).reshape(count, words.shape[-1] * step)
        for queue, contents in zip(sources, given, strict=True):
            runtime.refill(queue, contents)
            self._positions[queue] = position
            words_at(queue, SINK + 1)[SINK] += count * QUEUE_SIZE

        def read(queue: int) -> tuple[Words, Words, int]:
            written = runtime.contents(queue + count * QUEUE_SIZE).reshape(-1, step)
            head, tail = words_at(queue + 8 * HEAD, 2)
            return (
                written[:, :size],
                written[:, size:].copy().view(np.uint32),
                (tail - head) // step,
            )

        fields = memories.stream_fields(first, shape_of(value.type), fifo_shape(value))
        fields[3] = 64 - self._index_bits
        return np.array(fields, np.int64), lambda: map(read, sources)

    def _check_port(self, parameter: Parameter, words: Words) -> None:
        half = 1 << self._index_bits - 1
        if parameter.element.name == "index" and words.size:
            for number in (int(words.min()), int(words.max())):
                if not -half <= number < half:
                    message = memories.INDEX_TOO_WIDE.format(number, self._index_bits)
                    raise DataError(self._function, f"for {parameter.name}, {message}")

    def _error(self, site: int, *shown: int) -> IRError:
        op, message = self._runtime.sites[site]
        if message.startswith("!"):
            return self._undefined(shown[0], message[1:], [(op, "here")])
        if message != memories.STARVED:
            return DataError(op, message.format(*shown))
        error = StarvedError(op, message)
        error.position = self._positions[shown[0]]
        return error

    def _undefined(self, site: int, place: str, notes: Any = ()) -> IRError:
        """Data that hides an unwritten word is no cure, unless this data left a loop idle."""
        op, message = self._runtime.sites[site]
        is_idle = any(flags.sum() == 1 for flags in self._module.loops.values())
        kind = IRError if message == memories.NEVER_WRITTEN and not is_idle else DataError
        return kind(op, f"{message}, and the value reaches {place}", notes)


def _inside(element: ElementType) -> ElementType:
    return element._replace(width=64) if element.name == "index" else element
