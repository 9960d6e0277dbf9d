"""Gives drawn kernels other ports, and judges them by `gaus-sim`, which has the bus models."""

import io
import random
import re
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from gaus_hls.sim import command
from tests.differential.fuzzing import Verdict, guarded, refusal
from tests.differential.judge import gaus_opt

_ARGUMENT = re.compile(r"(%a\d+: memref<((?:\d+x)*)\w+>)(?: \{((?:[^{}]|\{[^{}]*\})*)\})?(?=[,)])")
_CALLS = 9


def as_a_system(kernels):
    return (guarded(_simulated, _with_ports(each)) for each in kernels)


def _with_ports(kernel):
    """AXI, or else memories that are slow or are wires. A dataflow function may stay as it is."""
    rng, features = random.Random(f"ports {kernel.seed}"), set(kernel.features)
    kind = rng.choices(["axi", "ap"], [1, 4] if "dataflow tasks" in features else [3, 1])[0]

    def marked(found):
        marks = [found[3]] if found[3] else []
        is_plain = "calls" not in features and "gaus.stream" not in found[0]
        if is_plain and kind == "ap" and found[2] in ("", "1x") and rng.random() < 0.7:
            marks.append("gaus.wires")
        elif is_plain and rng.random() < (0.5 if kind == "ap" else 0.05):
            marks.append(f"gaus.read_latency = {rng.choice([2, 2, 3, 5])}")
        features.update(f"ports: {e.split()[0]}" for e in marks[bool(found[3]) :])
        return found[1] + f" {{{', '.join(marks)}}}" * bool(marks)

    text, options = kernel.text, kernel.options
    if "func.call" not in text:
        head = re.search(r"func\.func @kernel.*", text)[0]
        text = text.replace(head, _ARGUMENT.sub(marked, head))
    stalls = rng.choice([0, 20, 60]) if kind == "axi" else kernel.stalls
    if kind == "axi":
        options += " interface=axi" + " weights=outside" * (rng.random() < 0.3)
    return kernel._replace(
        text=text,
        options=options,
        stalls=stalls,
        features=frozenset({*features, f"ports: {kind}"}),
        refusals=kernel.refusals | {"must copy it to a buffer", "does not fit in a port"},
    )


def _simulated(kernel):
    is_timed = "gaus.dataflow" in kernel.text and "axi" not in kernel.options and not kernel.stalls
    with TemporaryDirectory() as folder:
        (source := Path(folder, "kernel.mlir")).write_text(kernel.text)
        options = kernel.options
        if kernel.library is not None:
            (library := Path(folder, "own.toml")).write_text(f"version = 1\n{kernel.library}")
            options += f" library={library}"
        flags = {"options": options, "stalls": kernel.stalls, "seed": kernel.seed, "top": "kernel"}
        flags |= {"runs": _CALLS if is_timed else 2, "max-cycles": 200_000, "simulator": "icarus"}
        output = Path(folder, "output")
        with (
            output.open("w") as file,
            redirect_stdout(file),
            redirect_stderr(io.StringIO()) as said,
        ):
            status = command.main([str(source), *(f"--{n}={v}" for n, v in flags.items())])
        if not (told := output.read_text()):
            return refusal(kernel, said.getvalue())
        if status and "the run showed nothing" not in said.getvalue():
            return Verdict(kernel, f"wrong: {said.getvalue().rpartition('error: ')[2]}")
        return Verdict(kernel, _other_interval(kernel, told, folder) if is_timed else None)


def _other_interval(kernel, told, folder):
    """A loop that ends early, or stalls less often than it may, makes the figure a bound."""
    options = f"objective=area flatten exclusive dynamic {kernel.options}"
    options = " ".join({each.partition("=")[0]: each for each in options.split()}.values())
    prepared, _ = gaus_opt(kernel.text, ["gaus-prepare"], options, kernel.library, folder)
    options = re.sub(r"(budget|unroll)=\S+", "", options)
    text, _ = gaus_opt(prepared, ["gaus-schedule"], options, kernel.library, folder)
    if not (found := re.search(r"func\.func @kernel.*gaus\.interval = (\d+)", text)):
        return None
    simulated, reported = (
        int(re.search(r"a call every (\d+)", told.replace(",", ""))[1]),
        int(found[1]),
    )
    is_bound = re.search("ends_early|worst_ii|budget", text)
    if simulated > reported or (simulated < reported and not is_bound):
        return f"interval: it is {simulated}, but gaus.interval is {reported}"
    return None
