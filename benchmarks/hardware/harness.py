"""Puts a design between registers, and block RAMs, so that routing times all of its paths."""

import re
from collections.abc import Mapping
from itertools import pairwise

from benchmarks.hardware.designs import Design
from gaus_hls.characterize.measuring import TOP

_ENDS = """\
module ends #(parameter W = 1) (input clk, input [W-1:0] d, output reg [W-1:0] q);
  (* keep *) always @(posedge clk) q <= d;
endmodule"""
#: Further bits of an address, as of a memory of dynamic size, end in a register.
_ADDRESS_BITS = 11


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
{_ENDS}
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
    inputs, outputs = _ports(verilog, top)
    del inputs["ap_clk"]
    widths = inputs | outputs
    memories: dict[str, dict[str, str]] = {}
    pins = ["input clk"]
    lines = [f"wire [{width - 1}:0] {name};" for name, width in widths.items()]
    for name, width in widths.items():
        if found := re.fullmatch(r"(.*)_(address|ce|we|d|q)(\d+)", name):
            memories.setdefault(f"{found[1]}_port{found[3]}", {})[found[2]] = name
        elif name in inputs:
            pins.append(f"input [{width - 1}:0] {name}_pin")
            lines.append(f"ends #({width}) {name}_end(clk, {name}_pin, {name});")
        else:
            pins.append(f"output [{width - 1}:0] {name}_pin")
            lines.append(f"ends #({width}) {name}_end(clk, {name}, {name}_pin);")
    for name, signals in memories.items():
        more_pins, more_lines = _block_ram(name, signals, widths)
        pins += more_pins
        lines += more_lines
    lines.append(f"{top} kernel(.ap_clk(clk), {', '.join(f'.{each}({each})' for each in widths)});")
    body = "".join(f"  {line}\n" for line in lines)
    return f"{verilog}\n{_ENDS}\nmodule {TOP}({', '.join(pins)});\n{body}endmodule\n"


def _ports(verilog: str, top: str) -> tuple[dict[str, int], dict[str, int]]:
    """The widths of the inputs, and those of the outputs."""
    head = re.search(rf"module {top}\((.*?)\);", re.sub("//.*", "", verilog), re.DOTALL)
    assert head
    ports: dict[str, dict[str, int]] = {"input": {}, "output": {}}
    direction, width = "", 0
    for declared, highest, name in re.findall(
        r"(input|output)?\s*(?:\[(\d+):0\])?\s*(\w+)\s*(?:,|$)", head[1].strip()
    ):
        if declared:
            direction, width = declared, int(highest or 0) + 1
        ports[direction][name] = width
    return ports["input"], ports["output"]


def _block_ram(
    name: str, signals: Mapping[str, str], widths: Mapping[str, int]
) -> tuple[list[str], list[str]]:
    """The pins and the lines that serve one port of a memory."""
    address, enable = signals["address"], signals["ce"]
    width = widths[signals.get("q") or signals["d"]]
    bits = min(widths[address], _ADDRESS_BITS)
    word, cell = f"[{width - 1}:0]", f"{name}_ram[{address}[{bits - 1}:0]]"
    pins = [f"output reg {word} {name}_word"]
    if "we" in signals:
        writes, data = f"{enable} && {signals['we']}", signals["d"]
    else:
        writes, data = f"{name}_fills", f"{name}_filling"
        pins += (f"input {writes}", f"input {word} {data}")
    lines = [
        f'(* ram_style = "block", no_rw_check *) reg {word} {name}_ram [0:{2**bits - 1}];',
        # Without both values in each bit, synthesis folds a bit that is only written a constant.
        f"initial begin {name}_ram[0] = {width}'d0; {name}_ram[1] = ~{width}'d0; end",
        f"always @(posedge clk) if ({writes}) {cell} <= {data};",
        f"always @(posedge clk) if ({enable}) {name}_word <= {cell};",
    ]
    if "q" in signals:
        lines.append(f"assign {signals['q']} = {name}_word;")
    if rest := widths[address] - bits:
        pins.append(f"output [{rest - 1}:0] {name}_page")
        lines.append(f"ends #({rest}) {name}_end(clk, {address}[{bits} +: {rest}], {name}_page);")
    return pins, lines
