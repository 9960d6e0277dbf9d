"""Reruns lit tests through the plugin, and compares the IR and diagnostics with gaus-opt's.

Usage: parity.py FOLDER HOST-COMMAND...
It takes each RUN line that begins `gaus-opt %s` and has only our passes as flags.
"""

import difflib
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from gaus_pass.mlir.ir.source import Source
from gaus_pass.mlir.passes.pipeline import parse_pipeline
from gaus_pass.mlir.passes.registry import PASSES
from gaus_pass.tools.driver import Driver, Output

HARMLESS = {"split-input-file", "verify-diagnostics", "allow-unregistered-dialect"}
MARKER = b"// -----\n"


def pipelines(test):
    for line in re.findall(r"(?m)RUN: gaus-opt %s ([^|>\n]*?)(?:2?>.*|\|.*)?$", test.read_text()):
        flags = [word.lstrip("-").partition("=") for word in shlex.split(line.rstrip("\\"))]
        passes = [(name, options) for name, _, options in flags if name not in HARMLESS]
        if passes and all(name in PASSES for name, _ in passes):
            pipeline = ",".join(f"{name}{{{options}}}" for name, options in passes)
            if "%t" not in pipeline:
                yield pipeline.replace("%S", str(test.parent))


def form_of(text):
    """CIRCT cannot read back an ssp graph in generic form, nor a calyx.invoke in custom form."""
    return () if b"ssp.instance" in text else ("--mlir-print-op-generic",)


def compare(pipeline, form, parts, host):
    """Yields the differences. All parts go through one host process."""
    driver = Driver(parse_pipeline(pipeline), Output(generic=True), allow_unregistered=True)
    printer = Driver([], Output(), allow_unregistered=True)
    ran = subprocess.run(
        [*host, *form, "--split-input-file", f"--pass-pipeline=builtin.module({pipeline})"],
        input=MARKER.join(text for _, text in parts),
        capture_output=True,
    )
    found = re.findall(r"(?m)^(.*:\d+:\d+: (?:error|warning|remark): .*)$", ran.stderr.decode())
    wanted = []
    for (part, _), printed in zip(parts, ran.stdout.split(MARKER), strict=True):
        ours, diagnostics = driver.process(part)
        wanted += [part.render(each).partition("\n")[0] for each in diagnostics]
        # Printed again, since a version of MLIR has a syntax, and a parser has defaults.
        texts = (printer.process(Source("-", each))[0] for each in (ours or b"", printed))
        lines = (each.decode().splitlines() for each in texts)
        place = f"{part.path}:{part.first_line} under {pipeline}"
        yield from difflib.unified_diff(*lines, place, "the plugin", n=0, lineterm="")
    yield from (f"only from gaus-opt: {line}" for line in wanted if line not in found)
    yield from (f"only from the plugin: {line}" for line in found if line not in wanted)


def for_host(part, generic, host):
    """The part with its locations. Generic form differs between CIRCTs, so each reads its own."""
    if Path(host[0]).name != "circt-opt":
        return generic.replace(b'"-":', b'"%b":' % part.path.encode())
    command = [host[0], "--allow-unregistered-dialect", "--mlir-print-debuginfo"]
    padded = b"\n" * (part.first_line - 1) + part.data
    text = subprocess.check_output(
        [*command, *form_of(padded)], input=padded, stderr=subprocess.PIPE
    )
    return text.replace(b'"<stdin>":', b'"%b":' % part.path.encode())


def main(folder, *host):
    converter = Driver([], Output(generic=True, debug_info=True), allow_unregistered=True)
    parts = defaultdict(list)
    for test in sorted(Path(folder).resolve().glob("*.mlir")):
        wanted = dict.fromkeys(pipelines(test))
        for part in Source.read(str(test)).split() if wanted else ():
            # What the parser refuses never reaches a pass.
            if generic := converter.process(part)[0]:
                text = for_host(part, generic, host)
                for pipeline in wanted:
                    parts[pipeline, form_of(text)].append((part, text))
    differences = [line for key in parts for line in compare(*key, parts[key], host)]
    print(*differences, f"{sum(map(len, parts.values()))} inputs compared", sep="\n")
    return bool(differences) or not parts


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
