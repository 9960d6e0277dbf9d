"""Lowers a Calyx component to Verilog with CIRCT's passes, and runs it under Icarus Verilog."""

import io
import subprocess

from gaus_pass.mlir import bindings, ir
from tests.dialect_adapters.calyx.interpreter import inside

LOWERING = (
    "canonicalize,calyx.component(lower-calyx-to-fsm),"
    "canonicalize,calyx.component(materialize-calyx-to-fsm),"
    "canonicalize,calyx.component(calyx-remove-groups-fsm),"
    "canonicalize,lower-calyx-to-hw,canonicalize,convert-fsm-to-core,"
    "canonicalize,lower-seq-to-sv,canonicalize"
)
BENCH = """
module bench;
  reg clk = 0, reset = 1, go = 0;
  wire done;
  wire [31:0] {outputs};
  integer cycles = 0;
  main dut({connections}, .clk(clk), .reset(reset), .go(go), .done(done));
  always #1 clk = !clk;
  initial begin
    #4 reset = 0; go = 1;
    while (done !== 1 && cycles < 20000) #2 cycles = cycles + 1;
    $display(done, " ", cycles, " ", {shown});
    $finish;
  end
endmodule
"""


def run_passes(module, pipeline):
    manager = bindings.submodule(module, "passmanager").PassManager
    manager.parse(f"builtin.module({pipeline})", module.context).run(module.operation)


def simulate(module, inputs, folder):
    """Consumes `module`, whose ports are in0.. and out0.., and returns (outputs, cycles)."""
    (component,) = inside(module.operation)
    names = [name.value for name in component.attributes["portNames"]]
    outputs = [name for name in names if name.startswith("out")]
    _prepare(component, dict(zip(names, ir.blocks(component)[0].arguments, strict=True)))
    run_passes(module, LOWERING)
    design = io.StringIO()
    bindings.circt().export_verilog(module, design)
    connections = [f".in{i}(32'd{value})" for i, value in enumerate(inputs)]
    bench = BENCH.format(
        outputs=", ".join(outputs),
        connections=", ".join(connections + [f".{name}({name})" for name in outputs]),
        shown=', " ", '.join(outputs),
    )
    (folder / "bench.sv").write_text(design.getvalue() + bench)
    subprocess.run(["iverilog", "-g2012", "-o", "bench", "bench.sv"], cwd=folder, check=True)
    printed = subprocess.check_output(["vvp", "-n", "bench"], cwd=folder, text=True)
    done, cycles, *values = map(int, printed.splitlines()[0].split())
    assert done, "the component never finishes"
    return values, cycles


def _prepare(component, ports):
    """Stands in for the passes that the wheels lack: wires clocks, inlines conditions, ends par."""
    mlir = bindings.ir_of(component)
    wires = next(op for op in inside(component) if op.name == "calyx.wires")
    end = mlir.InsertionPoint(ir.blocks(wires)[0])
    for op in inside(component):
        if op.name == "calyx.register" or op.name.endswith("_pipe"):
            first = 2 if op.name == "calyx.register" else 0
            for port, name in zip(op.results[first : first + 2], ("clk", "reset"), strict=True):
                mlir.Operation.create("calyx.assign", operands=[port, ports[name]], ip=end)
    _inline_conditions(wires)
    for op in ir.walk(component):
        if op.name in ("calyx.if", "calyx.while"):
            ir.remove(op, "groupName")
        elif op.name == "calyx.par":
            sequence = mlir.Operation.create("calyx.seq", regions=1, ip=mlir.InsertionPoint(op))
            block = sequence.regions[0].blocks.append()
            for arm in inside(op):
                block.append(arm)
            op.erase()


def _inline_conditions(wires):
    """Makes combinational groups continuous, and drops the copies that other groups hold."""
    continuous = set()
    for group in sorted(inside(wires), key=lambda op: op.name != "calyx.comb_group"):
        is_condition = group.name == "calyx.comb_group"
        for op in inside(group):
            if op.name == "calyx.assign" and tuple(op.operands) in continuous:
                op.erase()
            elif is_condition:
                continuous.add(tuple(op.operands))
                op.move_before(group)
        if is_condition:
            group.erase()
