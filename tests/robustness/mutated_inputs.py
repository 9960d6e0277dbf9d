"""Mutates the IR, library or command of a lit test, and holds `gaus-opt` to its promises."""

import io
import json
import os
import random
import re
import subprocess
import sys
from contextlib import redirect_stderr, suppress
from functools import cache
from pathlib import Path

from gaus_pass.mlir import bindings
from gaus_pass.mlir.ir.source import Source
from gaus_pass.tools import opt as cli
from tests.robustness.mutations import mutate_module, mutate_text, rename

ROOT = Path(__file__).resolve().parents[2]
FAMILIES = ("ssp", "software", "hardware", "calyx", "library", "design")
INPUT, OUTPUT, LIBRARY = Path("input.mlir"), Path("output.mlir"), Path("library.toml")
COMMAND, GAUS_OPT = Path("command.json"), Path(sys.executable).with_name("gaus-opt")
# CIRCT cannot parse its own print of some ops, such as an invoke, except in generic form.
GENERIC = "--mlir-print-op-generic"
OPTIONS = ["objective=memory", "objective=resources", "objective=latency", "cycle-time=2.0"]
OPTIONS += ["cycle-time=5.0", "ii=8", "max-latency=40", "scheduler=gaus", "scheduler=list"]
OPTIONS += ["polish=false", "seed=3", "resource-weight=7", "family='cauchy'"]
OPTIONS += ["gap=0.1", "time-limit=9", "units=multiplier:1", "pool=multiplier:4,mul:4"]
OPTIONS += ["explain", "summary", "report=report.json", "report=report.html"]


def run(seed, show):
    """Runs one mutated case. Returns what was mutated, and how far it came."""
    rng = random.Random(seed)
    test, data = rng.choice(_samples(rng.choice(FAMILIES)))
    target = rng.choice(["IR"] * 11 + ["scheduled IR"] * 5 + ["library"] * 2 + ["command"] * 2)
    options = " ".join(["effort=0.01", *_distinct_options(rng)])
    libraries = sorted(test.parent.glob("Inputs/*.toml"))
    if target == "library":
        LIBRARY.write_bytes(_repeat(rng, mutate_text, rng.choice(_libraries()).read_bytes()))
    elif libraries:
        LIBRARY.write_bytes(rng.choice(libraries).read_bytes())
    if target == "library" or libraries:
        options += f" library={LIBRARY}"
    if target == "scheduled IR":
        data = _gaus_opt(data, f"--gaus-schedule={options}") or data
    if target.endswith("IR"):
        data = _mutate_ir(rng, data)
    flags = _flags(rng, options, scheduled=target == "scheduled IR")
    if target == "command":
        flags = _mutate_command(rng, options)
    show(f"// gaus-opt {flags}\n{data.decode(errors='backslashreplace')}")
    output = _gaus_opt(data, *flags)
    if output is not None and target != "command":
        _check_output(output, flags, options)
    return f"{target} {'refused' if output is None else 'accepted'}"


def after_crash(folder):
    """CIRCT crashes on some malformed IR. The real command must turn that into an error."""
    command = [GAUS_OPT, *json.loads(Path(folder, COMMAND).read_text())]
    result = subprocess.run(command, cwd=folder, capture_output=True)
    step = re.search(rb"error: CIRCT crashed \(.*?\) (\w+ \w+)", result.stderr)
    reported = result.returncode == 1 and step and not Path(folder, OUTPUT).exists()
    return f"reported as a crash of CIRCT {step[1].decode()}" if reported else None


def _gaus_opt(data, *flags, fails=True):
    """The output, or None after a proper refusal."""
    INPUT.write_bytes(data)
    OUTPUT.unlink(missing_ok=True)
    arguments = [str(INPUT), "--allow-unregistered-dialect", *flags, "-o", str(OUTPUT)]
    COMMAND.write_text(json.dumps(arguments))
    with redirect_stderr(io.StringIO()) as log:
        status = cli.main(arguments)
    assert status == 0 or (fails and status == 1), log.getvalue()
    assert OUTPUT.exists() == (status == 0), "there must be an output exactly on success"
    assert status == 0 or "error: " in log.getvalue(), "a failure must give its cause"
    return OUTPUT.read_bytes() if status == 0 else None


def _check_output(output, flags, options):
    """A printed schedule must verify, and any other printed IR must parse."""
    last = flags[-1].partition("=")[0]
    if last == "--gaus-schedule":
        _gaus_opt(output, f"--gaus-verify={options}", GENERIC, fails=False)
    elif last in ("--gaus-apply", "--gaus-prepare", "--export-ssp"):
        _gaus_opt(output, GENERIC, fails=False)


def _flags(rng, options, *, scheduled):
    schedule, verify, apply = (
        f"--gaus-{name}={options}" for name in ("schedule", "verify", "apply")
    )
    apply += rng.choice(["", "", " stall=true calyx-par=false", " wrap=false"])
    first = [] if scheduled else [schedule]
    return rng.choice(
        [
            [GENERIC, verify if scheduled else schedule],
            [GENERIC, schedule],
            [GENERIC, *first, apply],
            [GENERIC, *first, apply],
            [*first, apply, "--export-verilog"],
            [f"--export-ssp={options}"],
            [GENERIC, f"--gaus-prepare={options}"],
            [*first, f"--gaus-lower={options}", "--export-verilog"],
        ]
    )


def _mutate_command(rng, options):
    # Mutated, these would only ask for a longer run, or for some other file.
    options = re.sub(r"(effort|library|report)=\S+", "", options)
    passes = f"gaus-schedule{{time-limit=0 {options}}},gaus-verify{{{options}}}"
    text = rng.choice([passes, f"builtin.module(cse,{passes})", f"any(func.func({passes}))"])
    mutated = _repeat(rng, mutate_text, text.encode()).replace(b"\0", b"")
    return [f"--pass-pipeline={os.fsdecode(mutated)}"]


def _mutate_ir(rng, data):
    if rng.random() < 0.4:
        return _repeat(rng, rng.choice([mutate_text, mutate_text, rename]), data)
    context = _context()
    with bindings.entered(context), suppress(bindings.ir_of(context).MLIRError):
        module = Source("sample", data).parse(context)
        for _ in range(rng.choice([1, 1, 2, 3])):
            mutate_module(rng, module)
        return module.operation.get_asm(binary=True, print_generic_op_form=True)
    return mutate_text(rng, data)


def _repeat(rng, mutation, data):
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        data = mutation(rng, data)
    return data


def _distinct_options(rng):
    chosen = rng.sample(OPTIONS, rng.randint(0, 3))
    return {option.partition("=")[0]: option for option in chosen}.values()


@cache
def _context():
    context = bindings.circt_context()
    context.allow_unregistered_dialects = True
    return context


@cache
def _libraries():
    return sorted([*ROOT.glob("lit_tests/*/Inputs/*.toml"), *ROOT.glob("examples/*.toml")])


@cache
def _samples(family):
    """(test, part) for the parts of a family's lit tests. Those that should pass count thrice."""
    samples = []
    for test in sorted(ROOT.glob(f"lit_tests/{family}/*.mlir")):
        parts = [re.sub(rb"//.*\n?", b"", part.data) for part in Source.read(str(test)).split()]
        functions = [each for part in parts for each in re.split(rb"\n\n+(?=func\.func @)", part)]
        samples += [(test, each) for each in functions] * (1 if "errors" in test.name else 3)
    return samples
