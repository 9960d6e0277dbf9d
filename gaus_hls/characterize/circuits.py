"""The circuits that are measured: an operator between registers, as `gaus-lower` builds it."""

import operator
from collections.abc import Callable, Sequence

from dialect_adapters.software.ir.operations import Opcode
from gaus_hls.characterize.measuring import TOP
from gaus_hls.rtl import operators
from gaus_hls.rtl.cores import Cores
from gaus_hls.rtl.floats import FORMATS
from gaus_hls.rtl.netlist import (
    ONE,
    Instance,
    Module,
    Ram,
    Signal,
    constant,
    register,
    select,
    tree,
)
from gaus_hls.rtl.printing import LOWERING_OPTIONS, Printer
from gaus_pass.mlir import bindings
from gaus_pass.mlir.export.verilog import export_verilog

Logic = Callable[..., Sequence[Signal]]


def verilog_of(module: Module) -> str:
    (printer := Printer()).add(module, module.name)
    text = "\n".join(printer.texts)
    context = bindings.circt_context(b"")
    with bindings.entered(context):
        head = f'module attributes {{circt.loweringOptions = "{LOWERING_OPTIONS}"}}'
        return export_verilog(bindings.ir_of(context).Module.parse(f"{head} {{\n{text}\n}}"))


def between_registers(widths: Sequence[int], logic: Logic) -> str:
    module = Module(TOP)
    inputs = [register(module.input(f"in{i}", width)) for i, width in enumerate(widths)]
    for position, output in enumerate(logic(*inputs)):
        module.output(f"out{position}", register(output))
    return verilog_of(module)


def operation(name: str, types: Sequence[str], cores: Cores | None = None, latency: int = 0) -> str:
    """The arith or math op `name`, whose `types` are those of its operands and of its result."""
    return between_registers(widths_of(types[:-1]), logic_of(name, types, cores, latency))


def widths_of(types: Sequence[str]) -> list[int]:
    return [FORMATS[each].width if each in FORMATS else int(each[1:]) for each in types]


def logic_of(
    name: str, types: Sequence[str], cores: Cores | None = None, latency: int = 0
) -> Logic:
    def logic(*operands: Signal) -> Sequence[Signal]:
        predicate = {"cmpf": "olt", "cmpi": "slt"}.get(name, "")
        request = operators.request(Opcode(name), operands, (types[0], types[-1]), predicate)
        assert request
        inputs = [*request.operands, *(constant(each, 1) for each in request.flags)]
        if cores is None or not latency:
            outputs = operators.build(request.core, inputs)
            return request.finish([outputs[each] for each in request.outputs])
        module = cores.of(request.core, inputs, len(request.flags), request.outputs, latency, False)
        return request.finish(Instance(module, "unit", [ONE, *request.operands]).outputs)

    return logic


def parity(width: int) -> str:
    return between_registers([width], lambda x: [tree(operator.xor, [x[i] for i in range(width)])])


def multiplexer(inputs: int) -> str:
    """As in front of a shared unit."""
    return between_registers(
        [inputs, *[32] * inputs],
        lambda hot, *words: [select((hot[i], w) for i, w in enumerate(words))],
    )


def block_ram() -> str:
    def logic(address: Signal, data: Signal, writes: Signal) -> list[Signal]:
        ram = Ram("ram", 1024, 32, writes=[(writes, address, data)])
        return [register(ram.read(address), ~writes)]

    return between_registers([10, 32, 1], logic)
