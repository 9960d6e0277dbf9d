"""Schedules the kernels of a made-up `dsp` dialect. Run it with `python custom_adapter.py`."""

from collections.abc import Iterator

from gaus_pass.mlir import IRError, PassContext, Region, RegionBuilder, bindings, ir, schedule

LATENCY = {"dsp.sample": 1, "dsp.mul": 3, "dsp.add": 1, "dsp.emit": 1}

KERNEL = """
"dsp.kernel"() ({
  %a = "dsp.sample"() : () -> i16
  %b = "dsp.sample"() : () -> i16
  %aa = "dsp.mul"(%a, %a) : (i16, i16) -> i32
  %bb = "dsp.mul"(%b, %b) : (i16, i16) -> i32
  %power = "dsp.add"(%aa, %bb) : (i32, i32) -> i32
  "dsp.emit"(%power) : (i32) -> ()
}) {multipliers = 1} : () -> ()
"""


class DspAdapter:
    """A kernel takes a new input every II cycles, and shares its multipliers."""

    operation_names = ("dsp.kernel",)

    def regions(self, kernel: bindings.Operation, context: PassContext) -> Iterator[Region]:
        builder = RegionBuilder(kernel, pipelined=True)
        multiplier = builder.add_resource("multiplier", limit=ir.integer(kernel, "multipliers"))
        for op in ir.operations(ir.blocks(kernel)[0]):
            if op.name not in LATENCY:
                raise IRError(op, f"no unit runs '{op.name}'")
            builder.add(
                op,
                latency=LATENCY[op.name],
                bits=sum(result.type.width for result in op.results),
                resources=[multiplier] if op.name == "dsp.mul" else [],
            )
        builder.connect_operands()
        yield builder.region()


# For gaus-opt and the plugin, name this in the entry-point group `gaus_pass.adapters`.
ADAPTERS = (DspAdapter(),)

if __name__ == "__main__":
    context = bindings.circt_context()
    context.allow_unregistered_dialects = True
    module = bindings.ir_of(context).Module.parse(KERNEL, context)
    schedule(module, adapters=ADAPTERS)
    print(module)
