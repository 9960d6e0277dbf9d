"""Simulates Verilog in Icarus, in a bench that grants no more than the ports' protocols do.

Read data is `x` except in the cycle after a read, and where that cycle wrote the word. Scalars and
read data are `x` once `ap_ready` was seen. A run starts in the cycle after the last one's end.
"""

import math
import re
import subprocess
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import NamedTuple

from tests.differential.words import width_of

TOOLS = ("iverilog", "vvp")
_SECONDS = 120
_BENCH = """
module hostile_bench;
  {declarations}
  reg [127:0] words [0:{last_word}];
  integer cycle = 0, running = 0, seed = 1;
  reg is_held = 0, was_ready = 0;
  \\{name} kernel({connections});
  always #1 ap_clk = ap_clk !== 1;

  task fail(input [511:0] message);
    begin $display("fault in cycle %0d, %0s", cycle, message); $finish; end
  endtask

  task tick;
    begin
      @(posedge ap_clk);
      cycle = cycle + 1;
      if (cycle > {most_cycles}) fail("the run has not ended");
      if (^{{ap_ready, ap_done, ap_idle}} === 1'bx) fail("ap_ready, ap_done or ap_idle is unknown");
      if (cycle == 1 && !ap_idle) fail("ap_idle is low after the reset");
      {accesses}
      if (ap_done) begin
        if (!running) fail("ap_done is high with no call under way");
        running = running - 1;
        $display("done %0d{result_formats}", cycle{results});
      end
      was_ready = ap_ready;
    end
  endtask

  task call;
    begin
      ap_start <= 1;
      running = running + 1;
      is_held = 1;
      $display("start %0d", cycle + 1);
      tick;
      while (!was_ready) tick;
      ap_start <= 0;
      is_held = 0;
      {release}
    end
  endtask

  initial begin
    $readmemh("before.hex", words);
    {{ap_rst, ap_start}} = 2;
    repeat (2) @(posedge ap_clk);
    ap_rst <= 0;
    {idle_streams}
    repeat (2) tick;
    {runs}
    repeat (8) tick;
    $writememh("after.hex", words);
    $finish;
  end
endmodule
"""


class BenchError(Exception):
    """The Verilog cannot be simulated, or it breaks a protocol."""


class Simulation(NamedTuple):
    """`words` are as `Program.run` gives them, with None for `x`. `widths` are their ports'."""

    words: list
    widths: list
    cycles: list  # of each call


def simulate(verilog, signature, runs, folder, *, stalls=0, most_cycles=100_000):
    """`stalls` is the percentage of cycles in which a stream is empty or full."""
    bench = _Bench(verilog, signature, runs, stalls)
    Path(folder, "kernel.sv").write_text(verilog)
    Path(folder, "bench.sv").write_text(bench.text(most_cycles))
    lines = ("x" * 32 if word is None else f"{word:x}" for word in bench.words)
    Path(folder, "before.hex").write_text("\n".join(lines))
    _output(folder, "iverilog -g2012 -s hostile_bench -o bench.vvp bench.sv kernel.sv")
    said = _output(folder, "vvp -n bench.vvp")
    if fault := re.search("^fault (.*)", said, re.M):
        raise BenchError(fault[1])
    after = re.findall(r"^\w+", Path(folder, "after.hex").read_text(), re.M)
    return bench.simulation(said, list(map(_word, after)))


def _output(folder, command):
    try:
        done = subprocess.run(
            command.split(), cwd=folder, capture_output=True, text=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"{command.split()[0]} does not end") from None
    if done.returncode:
        raise BenchError(f"Icarus says: {(done.stderr + done.stdout)[:1000]}")
    return done.stdout


def _word(digits):
    return None if re.search("[xzXZ]", digits) else int(digits, 16)


def _ports(verilog, name):
    """The top module's name, and whether each port is an input, with its width."""
    heads = dict(
        re.findall(r"^module (\S+?)\s*\((.*?)\);", re.sub("//.*", "", verilog), re.M | re.S)
    )
    tops = [each for each, head in heads.items() if "ap_start" in head]
    if not tops:
        raise BenchError("no module has the port ap_start")
    name, ports = name if name in tops else tops[-1], {}
    for text in heads[name].split(","):
        *kind, port = text.split()
        if kind:
            last = re.search(r"\[(\d+):0\]", text)
            is_input, width = kind[0] == "input", int(last[1]) + 1 if last else 1
        ports[port] = is_input, width
    return name, ports


def _places(memory, count):
    """The bank and the address of each element, and the words of a bank."""
    rest = math.prod(filter(None, memory.shape))
    shape = [count // rest if size is None else size for size in memory.shape]
    dims = [(1, size, True) for size in shape]
    for dim, kind, factor in memory.partitions:
        banks = shape[dim] if kind == "complete" else min(factor, shape[dim])
        depth = math.ceil(shape[dim] / banks)
        dims[dim] = (
            (math.ceil(shape[dim] / depth) if kind == "block" else banks),
            depth,
            kind != "block",
        )
    places = []
    for subscripts in product(*map(range, shape)):
        bank = address = 0
        for at, (banks, depth, is_cyclic) in zip(subscripts, dims, strict=True):
            bank = bank * banks + (at % banks if is_cyclic else at // depth)
            address = address * depth + (at // banks if is_cyclic else at % depth)
        places.append((bank, address))
    return places, math.prod(depth for _, depth, _ in dims)


class _Bench:
    """The words of all runs lie in one array, and `argN_base` says where this run's begin."""

    def __init__(self, verilog, signature, runs, stalls):
        self.name, self.ports = _ports(verilog, signature.name)
        self.signature, self.runs, self.stalls = signature, runs, stalls
        count = len(signature.results)
        self.results = ["ap_return"] if count == 1 else [f"ap_return_{n}" for n in range(count)]
        self.words, self.bases, self.places, self.depths = [0], defaultdict(list), {}, {}
        for n, memory in signature.memories.items():
            count = len(runs[0].memories[n])
            in_order = [(0, at) for at in range(count)], count
            places, self.depths[n] = in_order if memory.is_stream else _places(memory, count)
            self.places[n] = [bank * self.depths[n] + address for bank, address in places]
            for run in runs:
                self.bases[n].append(len(self.words))
                laid = dict(zip(self.places[n], run.memories[n], strict=True))
                self.words += map(laid.get, range((max(places)[0] + 1) * self.depths[n]))
        self.widths = [
            *(
                self._width(rf"arg{n}(_\d+)?_([dq]\d+|dout|din)", t)
                for n, t in signature.memories.items()
            ),
            *map(self._width, self.results, signature.results),
        ]

    def _width(self, pattern, type_):
        widths = {width for port, (_, width) in self.ports.items() if re.fullmatch(pattern, port)}
        if type_.element != "index" and widths - {width_of(type_.element)}:
            raise BenchError(f"a port of {type_.text} has {max(widths)} bits")
        return min(widths, default=width_of(type_.element))

    def text(self, most_cycles):
        declarations = [
            f"{'reg' if is_input else 'wire'} [{width - 1}:0] {port};"
            for port, (is_input, width) in self.ports.items()
        ]
        accesses, offers = [], []
        for n, memory in self.signature.memories.items():
            declarations.append(f"integer arg{n}_base = 0, arg{n}_count = 0;")
            accesses += self._transfers(n) if memory.is_stream else self._accesses(n)
            offers += self._offers(n) if memory.is_stream else []
        return _BENCH.format(
            name=self.name,
            declarations="\n".join(declarations),
            connections=", ".join(f".{port}({port})" for port in self.ports),
            last_word=len(self.words) - 1,
            most_cycles=most_cycles,
            accesses="\n".join([*accesses, *offers]),
            result_formats=" %h" * len(self.results),
            results="".join(f", {each}" for each in self.results),
            release=" ".join(f"arg{n} <= 'x;" for n in self.signature.scalars),
            idle_streams="\n".join(offers),
            runs="\n".join(self._runs(offers)),
        )

    def _runs(self, offers):
        for number, run in enumerate(self.runs):
            yield from (
                f"arg{n}_base = {self.bases[n][number]}; arg{n}_count = 0;" for n in run.memories
            )
            yield '$display("run");'
            yield from offers
            for call in run.calls:
                yield from (f"arg{n} <= 128'h{word:x};" for n, word in call.items())
                yield "call;"
            yield "while (running) tick;"

    def _accesses(self, n):
        banks = defaultdict(list)
        for port in self.ports:
            if found := re.fullmatch(rf"(arg{n}(?:_(\d+))?)_ce(\d+)", port):
                banks[int(found[2] or 0)].append(f"{found[1]}_{{}}{found[3]}".format)
        for bank, ports in banks.items():
            yield from self._bank(f"arg{n}_base + {bank * self.depths[n]}", self.depths[n], ports)

    def _bank(self, base, depth, ports):
        def signal(port, name):
            return port(name) if port(name) in self.ports else "1'b0"

        def is_written(port, others):
            address = signal(port, "address")
            tests = (
                f"{each('ce')} && {signal(each, 'we')} && {signal(each, 'address')} == {address}"
                for each in others
            )
            return " || ".join(["1'b0", *tests])

        for port in ports:
            ce, we, address = (signal(port, name) for name in ("ce", "we", "address"))
            yield f"if (({ce} && ^{{{we}, {address}}} === 1'bx) !== 0)"
            yield f'  fail("{ce} or its address is unknown");'
            yield f'if ({ce} && {address} >= {depth}) fail("{address} is out of bounds");'
            yield f'if ({ce} && {we} && !running) fail("{we} is high between runs");'
            if port("q") in self.ports:
                is_valid = f"{ce} && is_held && !({is_written(port, ports)})"
                yield f"{port('q')} <= {is_valid} ? words[{base} + {address}] : 'x;"
        for port in (each for each in ports if each("d") in self.ports):
            clashes = is_written(port, [each for each in ports if each is not port])
            yield f"if ({port('ce')} && {port('we')})"
            yield f"  words[{base} + {signal(port, 'address')}] = {clashes} ? 'x : {port('d')};"

    def _transfers(self, n):
        for asks, grants, data in (("read", "empty_n", "dout"), ("write", "full_n", "din")):
            if (asks := f"arg{n}_{asks}") in self.ports:
                yield f'if (^{asks} === 1\'bx) fail("{asks} is unknown");'
                yield f"if ({asks} && arg{n}_{grants}) begin"
                yield f'  if (!running) fail("{asks} is high between runs");'
                yield f'  $display("arg{n} %h", arg{n}_{data});'
                yield f"  arg{n}_count = arg{n}_count + 1;\nend"

    def _offers(self, n):
        goes = f"$unsigned($random(seed)) % 100 >= {self.stalls}"
        if f"arg{n}_full_n" in self.ports:
            yield f"arg{n}_full_n <= {goes};"
        if f"arg{n}_empty_n" in self.ports:
            ports = f"{{arg{n}_empty_n, arg{n}_dout}}"
            width = self.ports[f"arg{n}_dout"][1]
            yield f"if ({goes} && arg{n}_count < {self.depths[n]})"
            yield f"  {ports} <= {{1'b1, words[arg{n}_base + arg{n}_count][{width - 1}:0]}};"
            yield f"else {ports} <= {{1'b0, {width}'bx}};"

    def simulation(self, said, after):
        outcomes = []
        for number, part in enumerate(said.split("run\n")[1:]):
            words = [
                list(map(_word, re.findall(rf"^arg{n} (\w+)", part, re.M)))
                if memory.is_stream
                else [after[self.bases[n][number] + place] for place in self.places[n]]
                for n, memory in self.signature.memories.items()
            ]
            by_call = [each.split() for each in re.findall(r"^done \d+(.*)", part, re.M)]
            words += [list(map(_word, each)) for each in zip(*by_call, strict=True)]
            outcomes.append(cut(words, self.widths))
        starts, ends = (re.findall(rf"^{each} (\d+)", said, re.M) for each in ("start", "done"))
        cycles = [int(end) - int(start) for start, end in zip(starts, ends, strict=True)]
        return Simulation(outcomes, self.widths, cycles)


def cut(words, widths):
    """An `index` has only the bits of its port."""
    return [
        [None if word is None else word % (1 << width) for word in each]
        for each, width in zip(words, widths, strict=True)
    ]
