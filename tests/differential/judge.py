"""Compiles a kernel as `gaus-opt` does, and judges the result by MLIR's native code.

The command is all that is imported from the flow, so the judge cannot share a mistake with it.
"""

import io
import json
import math
import re
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from gaus_pass.tools import opt
from tests.differential import bench
from tests.differential.native import Program
from tests.differential.signature import Signature, signature_of
from tests.differential.stimulus import any_word, runs_of, small_word
from tests.differential.words import distance


@dataclass
class Outcome:
    """What the hardware of a kernel did. Native code is compiled when it is first asked for."""

    text: str
    signature: Signature
    runs: list
    verilog: str | None = None  # None after a refusal
    diagnostics: str = ""
    promised: int | None = None  # gaus.cycles
    stalls: int = 0
    simulation: bench.Simulation | None = field(default=None, repr=False)
    violation: str | None = None  # of a protocol, which ended the simulation

    def simulate(self, folder, **settings):
        try:
            self.simulation = bench.simulate(
                self.verilog, self.signature, self.runs, folder, stalls=self.stalls, **settings
            )
        except bench.BenchError as error:
            self.violation = str(error)

    @cached_property
    def native(self):
        with TemporaryDirectory() as folder:
            return Program([self.text], folder, signatures=[self.signature]).run(0, self.runs)

    @property
    def words(self):
        """Those of each memory after the first run, and then a list for each result."""
        assert self.simulation, self.fault
        return self.simulation.words[0]

    @property
    def cycles(self):
        """From `ap_start` to `ap_done` in the first run."""
        assert self.simulation, self.fault
        return self.simulation.cycles[0]

    @property
    def ulps(self):
        """The largest distance from a word of the native code."""
        assert self.simulation, self.fault
        return max((apart for apart, _ in self._differences()), default=0)

    @property
    def right(self):
        return self.fault is None

    @property
    def fault(self):
        """The first thing that is wrong, or None."""
        if self.verilog is None:
            return f"refused: {self.diagnostics}"
        if self.violation:
            return f"violation: {self.violation}"
        for _, message in self._differences():
            return f"wrong: {message}"
        # A pipelined function takes a later call only in step with those before it.
        cycles = max(self.simulation.cycles[: 1 if self.signature.is_pipelined else None])
        if self.promised is not None and not self.stalls and cycles > self.promised + 2:
            return f"late: a run takes {cycles} cycles, and gaus.cycles is {self.promised}"
        return None

    def refused(self, pattern=""):
        """Whether the command ended in a located error that fits the pattern."""
        error = rf"^\S+:\d+:\d+: error: .*(?:{pattern})"
        return self.verilog is None and bool(re.search(error, self.diagnostics, re.M))

    def _differences(self):
        expected = [bench.cut(each, self.simulation.widths) for each in self.native]
        return differences(self.signature, self.simulation.words, expected)


def differences(signature, found, expected):
    """The distance and a message for each word that differs."""
    outputs = [(f"arg{n}", each) for n, each in signature.memories.items()]
    outputs += [(f"result {n}", each) for n, each in enumerate(signature.results)]
    for run, pair in enumerate(zip(found, expected, strict=True)):
        for (name, type_), ours, theirs in zip(outputs, *pair, strict=True):
            if len(ours) != len(theirs):
                yield math.inf, f"{name} passes {len(ours)} words in run {run}, not {len(theirs)}"
            for at, (one, other) in enumerate(zip(ours, theirs, strict=False)):
                if one != other and (apart := distance(one, other, type_.element)):
                    shown = "x" if one is None else hex(one)
                    yield apart, f"word {at} of {name} is {shown} in run {run}, not {other:#x}"


def native_difference(text, other, arguments=None, *, top=None):
    """The first word in which two forms of a kernel differ in native code, or None."""
    signature = signature_of(text, top)
    runs = runs_of(signature, arguments, draw=any_word)
    with TemporaryDirectory() as folder:
        program = Program([text, other], folder, signatures=[signature] * 2)
        expected, found = (program.run(number, runs) for number in (0, 1))
    return next((message for _, message in differences(signature, found, expected)), None)


def gaus_opt(text, passes, options, library, folder, flags=()):
    """The output or None, and the diagnostics. `library` is a text without its version."""
    source, output = Path(folder, "kernel.mlir"), Path(folder, "output")
    source.write_text(text)
    if library is not None:
        Path(folder, "library.toml").write_text(f"version = 1\n{library}")
        options += f' library="{folder}/library.toml"'
    flags = [*flags, *(f"--{each}={options}" for each in passes)]
    with redirect_stderr(io.StringIO()) as said:
        status = opt.main([str(source), *flags, "-o", str(output)])
    return None if status else output.read_text(), said.getvalue().replace(f"{folder}/", "")


def _with_banks(signature, verilog):
    """A budget may bank the arguments that state no banks, and a comment then tells the user."""
    arguments = list(signature.arguments)
    head = verilog[: verilog.index(f"\nmodule {signature.name}(")].rpartition("endmodule")[2]
    for n, text in re.findall(r"^// arg(\d+) has banks: (.*)", head, re.M):
        parts = re.findall(r"(\d+) (\w+) in dimension (\d+)", text)
        stated = tuple((int(dim), kind, int(count)) for count, kind, dim in parts)
        own = arguments[int(n)]
        arguments[int(n)] = own._replace(partitions=own.partitions or stated)
    return signature._replace(arguments=arguments)


def check_hardware(
    text,
    options="",
    library=None,
    arguments=None,
    *,
    top=None,
    seed=0,
    draw=small_word,
    stalls=0,
    flags=(),
    most_cycles=100_000,
):
    """Runs `--gaus-compile=OPTIONS`, and simulates the Verilog. See `runs_of` for `arguments`."""
    signature = signature_of(text, top)
    outcome = Outcome(text, signature, runs_of(signature, arguments, seed, draw), stalls=stalls)
    with TemporaryDirectory() as folder:
        options += f' report="{folder}/report.json"'
        outcome.verilog, outcome.diagnostics = gaus_opt(
            text, ["gaus-compile"], options, library, folder, flags
        )
        if outcome.verilog is not None:
            functions = json.loads(Path(folder, "report.json").read_text())["functions"]
            outcome.promised = {each["name"]: each["cycles"] for each in functions}[signature.name]
            if "budget" in options:
                outcome.signature = _with_banks(signature, outcome.verilog)
            outcome.simulate(folder, most_cycles=most_cycles)
    return outcome
