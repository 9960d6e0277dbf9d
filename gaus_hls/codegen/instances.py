"""Instances of operators that have their registers inside, for the pipelines of `gaus-apply`."""

from typing import Any

from dialect_adapters.software.ir.operations import Opcode
from dialect_adapters.software.ir.reading import Reader
from gaus_hls.codegen.hardware import cores_for
from gaus_hls.rtl import operators
from gaus_hls.rtl.netlist import Instance, Module, constant
from gaus_hls.rtl.pipelining import in_order
from gaus_hls.rtl.printing import Printer
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Value, ir_of
from gaus_pass.mlir.library import Library


class CoreInstances:
    """Registers behind an op would need retiming, which a measured library does not count on."""

    def __init__(self, library: Library) -> None:
        self._cores, self._library = cores_for(library), library
        self._modules: dict[Any, Any] = {}
        self._inner: dict[Any, Any] = {}
        self._symbols: dict[Any, str] = {}

    def module_for(self, op: Operation, stages: int, top: Operation) -> str | None:
        """The symbol of a module with the ports clk, ce, in0, in1 and out, if we have a core."""
        if (module := self._module(op, stages)) is None:
            return None
        if (key := (module, top.parent)) not in self._symbols:
            siblings = (each for each in ir.children(top.parent) if "sym_name" in each.attributes)
            printer = Printer(ir.string(each, "sym_name") or "" for each in siblings)
            self._symbols[key] = printer.add(module)
            parsed = ir_of(op).Module.parse("\n".join(printer.texts))
            for each in ir.children(parsed.operation):
                each.move_before(top)
        return self._symbols[key]

    def flip_flops(self, op: Operation, stages: int) -> int:
        """Those inside the core of `op`."""
        if (module := self._module(op, stages)) is None:
            return 0
        outputs = [signal for _, signal, is_output in self._inner[module].ports if is_output]
        return sum(each.mask.bit_count() for each in in_order(outputs, ()) if each.op == "register")

    def _module(self, op: Operation, stages: int) -> Any:
        if len(op.operands) != 2 or len(op.results) != 1 or not op.name.startswith("comb."):
            return None
        read = Reader(self._library).op(op)
        kind, predicate = (
            read.operands[0].type,
            read.predicate if read.opcode is Opcode.CMPI else "",
        )
        used = tuple(map(_significant, op.operands))
        if (key := (op.name, kind, stages, predicate, used)) not in self._modules:
            module = Module(f"gaus_{op.name[5:]}_{kind}_{stages}")
            enable, width = module.input("ce"), int(kind[1:])
            operands = [
                module.input(f"in{i}", width)[:n].resized(width) for i, n in enumerate(used)
            ]
            request = operators.request(read.opcode, operands, (kind, kind), predicate)
            if request is None:
                return None
            inputs = [*request.operands, *(constant(each, 1) for each in request.flags)]
            core = self._cores.of(
                request.core, inputs, len(request.flags), request.outputs, stages, False
            )
            module.output(
                "out", *request.finish(Instance(core, "core", [enable, *request.operands]).outputs)
            )
            self._modules[key], self._inner[module] = module, core
        return self._modules[key]


def _significant(value: Value) -> int:
    """Its width, without the zeros that a constant or a concatenation puts at its top."""
    op, width = ir.defining_op(value), int(str(value.type)[1:])
    if op is not None and op.name == "hw.constant":
        text = str(ir.attribute(op, "value")).partition(" ")[0]
        return (int({"true": "1", "false": "0"}.get(text, text)) % (1 << width)).bit_length()
    if op is not None and op.name == "comb.concat":
        top = op.operands[0]
        return width - int(str(top.type)[1:]) + _significant(top)
    return width
