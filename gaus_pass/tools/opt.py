"""`gaus-opt`: reads MLIR, runs a pass pipeline, and prints the result."""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version

from gaus_pass.mlir.adapter.protocol import adapters_by_name
from gaus_pass.mlir.ir.source import SPLIT_MARKER
from gaus_pass.mlir.passes.pass_options import describe
from gaus_pass.mlir.passes.pipeline import Element, parse_pipeline
from gaus_pass.mlir.passes.registry import PASSES, load_pass
from gaus_pass.model.errors import OptionError
from gaus_pass.options import Options
from gaus_pass.support.extensions import load, registered
from gaus_pass.support.files import check_writable
from gaus_pass.support.spelling import did_you_mean
from gaus_pass.tools.command import (
    Parser,
    add_input_arguments,
    check_apart,
    read_input,
    run_command,
    write_output,
)
from gaus_pass.tools.driver import Driver, Output
from gaus_pass.tools.expectations import mismatches

_SWITCHES = {
    "split-input-file": "Treat the parts between '// -----' lines as separate inputs.",
    "verify-diagnostics": "Compare diagnostics with the expected-error comments in the input.",
    "allow-unregistered-dialect": "Accept ops, types and attributes of unknown dialects.",
    "mlir-print-op-generic": "Print the generic form.",
    "mlir-print-debuginfo": "Print locations.",
    "emit-bytecode": "Write bytecode.",
    "export-verilog": "Print Verilog in place of IR.",
    "version": "Show the version.",
    "help": "Show this page.",
}
_PASS_FLAGS = """passes, which run in the order given:
  --pass-pipeline=PIPELINE    As in 'builtin.module(cse,gaus-schedule{{ii=2}})'. The
                              anchor may be left out.
{ours}
  --gaus-compile[=OPTIONS]    Prepare, schedule with flatten, exclusive and dynamic,
                              lower, and print Verilog.
  --PASS[=OPTIONS]            Any pass of CIRCT, such as --canonicalize."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status. Given `arguments`, it starts no process."""
    if _serves_plugin(given := sys.argv[1:] if arguments is None else arguments):
        return run_command("gaus-opt", _serve, given)
    return run_command("gaus-opt", lambda words: _run(*_parse_arguments(words)), arguments)


def _serve(arguments: Sequence[str]) -> int:
    from gaus_pass.tools.plugin_server import serve

    serve(protocol=arguments[0].partition("=")[2])
    return 0


def _serves_plugin(arguments: Sequence[str]) -> bool:
    return len(arguments) == 1 and arguments[0].startswith("--serve-plugin=")


def _run(flags: argparse.Namespace, pipeline: list[Element]) -> int:
    if flags.help or flags.version:
        text = _help() if flags.help else f"gaus-opt {version('gaus-pass')}"
        write_output("-", f"{text}\n".encode())
        return 0
    output = Output(
        generic=flags.mlir_print_op_generic,
        debug_info=flags.mlir_print_debuginfo,
        bytecode=flags.emit_bytecode,
        verilog=flags.export_verilog,
        ssp_options=flags.export_ssp,
    )
    driver = Driver(pipeline, output, allow_unregistered=flags.allow_unregistered_dialect)
    if flags.o != "-":
        check_writable(flags.o)
    check_apart("report", driver.reports.paths, (flags.input, flags.o))
    source = read_input(flags)
    results, failed = [], False
    for part in map(driver.lowered, source.split() if flags.split_input_file else [source]):
        result, diagnostics = driver.process(part)
        if flags.verify_diagnostics:
            messages = mismatches(part, diagnostics)
            failed |= bool(messages)
        else:
            messages = [part.render(diagnostic) for diagnostic in diagnostics]
            failed |= result is None
        sys.stderr.write("".join(messages))
        results.append(result or b"")
    if not failed:
        sys.stderr.write(driver.reports.take_summary())
        write_output(flags.o, (SPLIT_MARKER + b"\n").join(results), driver.reports.rendered())
    return int(failed)


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        "gaus-opt",
        usage="gaus-opt [FILE] [PASSES] [FLAGS]",
        description="Schedules MLIR for high-level synthesis. Flags take one dash or two.",
        add_help=False,
    )
    add_input_arguments(parser)
    parser.add_argument("-o", default="-", metavar="FILE", help="Replaced only on success.")
    parser.add_argument(
        "--export-ssp",
        metavar="OPTIONS",
        nargs="?",
        help="Print each region's problem as an ssp.instance in place of IR.",
    )
    for name, meaning in _SWITCHES.items():
        parser.add_argument(f"--{name}", action="store_true", help=meaning)
    return parser


def _parse_arguments(arguments: Sequence[str]) -> tuple[argparse.Namespace, list[Element]]:
    """Takes out the passes, whose names are open and whose order counts, before `argparse`."""
    ordinary, pipeline = [], list[Element]()
    pending = iter(arguments)
    for argument in pending:
        flag = re.fullmatch(r"--?([^-=][^=]*)(=(.*))?", argument, re.DOTALL)
        name, value = (flag[1], flag[3]) if flag else ("", None)
        if (
            name in ("o", "top", "pass-pipeline")
            and value is None
            and (value := next(pending, None)) is None
        ):
            raise OptionError(f"'{argument}' needs a value")
        if argument == "--":
            ordinary += [argument, *pending]
        elif not flag or argument.startswith(("-I", "-D")):
            ordinary.append(argument)
        elif name in ("o", "top"):
            ordinary.append(f"-o={value}" if name == "o" else f"--top={value}")
        elif name == "export-ssp":
            ordinary.append(f"--{name}={value or ''}")
        elif name in _SWITCHES or name == "h":
            if value not in (None, "true", "1", "false", "0"):
                raise OptionError(f"'--{name}' takes true or false, not '{value}'")
            ordinary += (
                [] if value in ("false", "0") else ["--help" if name == "h" else f"--{name}"]
            )
        elif name == "gaus-compile" and (place := registered("flow").get("compile")):
            pipeline += load(place, "the flow")(value or "")
            ordinary.append("--export-verilog")
        elif name == "pass-pipeline":
            pipeline += parse_pipeline(value or "")
        else:
            pipeline.append(_pass_flag(name, value or ""))
    return _parser().parse_args(ordinary), pipeline


def _pass_flag(name: str, options: str) -> Element:
    element = Element(name, options) if name in PASSES else Driver.native_pass(name, options)
    if element is None:
        known = (*_SWITCHES, *PASSES, "gaus-compile", "pass-pipeline", "export-ssp")
        advice = did_you_mean(f"--{name}", [f"--{each}" for each in known])
        if hasattr(Options, name.replace("-", "_")):
            advice = f"; write --gaus-schedule='{name}={options or '...'}'"
        raise OptionError(f"unknown flag or pass '--{name}'{advice}")
    return element


def _help() -> str:
    passes = {name: load_pass(name) for name in PASSES}
    flags = (f"  {f'--{name}[=OPTIONS]':<27} {each.summary}" for name, each in passes.items())
    pages = [_parser().format_help().rstrip(), _PASS_FLAGS.format(ours="\n".join(flags))]
    pages.append(f"OPTIONS of our passes, separated by spaces:\n{describe(Options)}")
    for name, each in passes.items():
        if extra := each.option_classes(adapters_by_name()):
            pages.append(f"further OPTIONS of {name}:\n" + "\n".join(map(describe, extra)))
    return "\n\n".join(pages)
