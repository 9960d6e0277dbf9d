"""Puts a design between registers, and block RAMs, so that routing times all of its paths."""

import re
from itertools import pairwise

from benchmarks.hardware.designs import Design
from gaus_pass.characterize.measuring import TOP


def around_datapath(design: Design, verilog: str, trailing_stages: int = 0) -> tuple[str, int]:
    """The circuit, and the flip-flops that are the harness's own."""
    head = re.search(r"module dut\s*\((.*?)\);", verilog, re.DOTALL)
    assert head
    names, connections = re.findall(r"\w+", head[1]), []
    widths = {"in": 0, "out": 0}
    for kind, bus, nets in (("in", "given", design.inputs), ("out", "made", design.outputs)):
        for position, net in enumerate(nets):
            port = next((n for n in names if n.removeprefix("port_") == f"{kind}{position}"), None)
            connections += [f".{port}({bus}[{widths[kind]} +: {net.width}])"] if port else []
            widths[kind] += net.width
    controls = {"out": "made", "clk": "clk", "rst": "1'b0", "go": "1'b1"}
    connections += (f".{name}({signal})" for name, signal in controls.items() if name in names)
    inputs, outputs = (f"[{each - 1}:0]" for each in widths.values())
    stages = ["made", *(f"stage{each}" for each in range(trailing_stages))]
    trailing = "".join(
        f"  reg {outputs} {later}; always @(posedge clk) {later} <= {earlier};\n"
        for earlier, later in pairwise(stages)
    )
    circuit = f"""{verilog}
module ends #(parameter W = 1) (input clk, input [W-1:0] d, output reg [W-1:0] q);
  (* keep *) always @(posedge clk) q <= d;
endmodule
module {TOP}(input clk, input {inputs} pins_in, output {outputs} pins_out);
  wire {inputs} given;
  wire {outputs} made;
  ends #({widths["in"]}) first(clk, pins_in, given);
  dut inside_({", ".join(connections)});
{trailing}  ends #({widths["out"]}) last(clk, {stages[-1]}, pins_out);
endmodule
"""
    return circuit, sum(widths.values())


def around_kernel(verilog: str, top: str) -> str:
    """Each `ap_memory` port gets a block RAM of its own, and any other port a register."""
    head = re.search(rf"module {top}\((.*?)\);", verilog, re.DOTALL)
    assert head
    ports, direction, width = {}, "", ""
    for declared, bits, name in re.findall(
        r"(input|output)?\s*(\[\d+:0\])?\s*(\w+)\s*(?:,|$)", head[1].strip()
    ):
        direction, width = (declared, bits) if declared else (direction, width)
        ports[name] = direction, width
    del ports["ap_clk"]
    pins, lines = ["input clk", "input fills", "input [31:0] filling"], list[str]()
    lines += (f"wire {width} {name};" for name, (_, width) in ports.items())
    for name, (direction, width) in ports.items():
        if found := re.fullmatch(r"(.*)_address(\d+)", name):
            ce, we, d, q = (f"{found[1]}_{each}{found[2]}" for each in ("ce", "we", "d", "q"))
            writes, data = (f"{ce} && {we}", d) if we in ports else ("fills", "filling")
            pins.append(f"output reg [31:0] {name}_word")
            lines += (
                f'(* ram_style = "block", no_rw_check *) reg [31:0] {name}_ram [0:511];',
                f"always @(posedge clk) if ({writes}) {name}_ram[{name}] <= {data};",
                f"always @(posedge clk) if ({ce}) {name}_word <= {name}_ram[{name}];",
                f"assign {q} = {name}_word;" * (q in ports),
            )
        elif not re.fullmatch(r".*_(ce|we|d|q)\d+", name):
            pins.append(f"{direction} {width} {name}_pin")
            source, target = (
                (f"{name}_pin", name) if direction == "input" else (name, f"{name}_pin")
            )
            lines.append(f"reg {width} {name}_r; always @(posedge clk) {name}_r <= {source};")
            lines.append(f"assign {target} = {name}_r;")
    lines.append(f"{top} kernel(.ap_clk(clk), {', '.join(f'.{each}({each})' for each in ports)});")
    return f"{verilog}\nmodule {TOP}({', '.join(pins)});\n" + "\n".join(lines) + "\nendmodule\n"
