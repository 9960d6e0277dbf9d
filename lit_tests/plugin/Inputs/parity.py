"""Reruns lit tests through the plugin, and compares attributes and diagnostics with gaus-opt's.

Usage: parity.py FOLDER HOST-COMMAND...
It takes each RUN line that begins `gaus-opt %s` and has only gaus-schedule and gaus-verify flags.
"""

import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from gaus_pass.mlir import bindings, ir
from gaus_pass.mlir.ir.source import Source
from gaus_pass.mlir.passes.pipeline import parse_pipeline
from gaus_pass.tools.driver import Driver, Output

HARMLESS = {"split-input-file", "verify-diagnostics", "allow-unregistered-dialect"}
GENERIC = Output(generic=True, debug_info=True)


def pipelines(test):
    for line in re.findall(r"(?m)RUN: gaus-opt %s ([^|>\n]*?)(?:2?>.*|\|.*)?$", test.read_text()):
        flags = [word.lstrip("-").partition("=") for word in shlex.split(line.rstrip("\\"))]
        passes = [(name, options) for name, _, options in flags if name not in HARMLESS]
        if passes and all(name in ("gaus-schedule", "gaus-verify") for name, _ in passes):
            pipeline = ",".join(f"{name}{{{options}}}" for name, options in passes)
            if "%t" not in pipeline:
                yield pipeline.replace("%S", str(test.parent))


def schedule_attributes(text, context):
    with bindings.entered(context):
        module = Source("-", text).parse(context)
        return [
            {
                name: str(value)
                for name, value in op.attributes.items()
                if name.startswith(("gaus.", "sspProperties"))
            }
            for op in ir.walk(module.operation)
        ]


def compare(pipeline, parts, host):
    """Yields the differences. All parts go through one host process."""
    driver = Driver(parse_pipeline(pipeline), GENERIC, allow_unregistered=True)
    flags = ["--split-input-file", "--mlir-print-op-generic"]
    ran = subprocess.run(
        [*host, *flags, f"--pass-pipeline=builtin.module({pipeline})"],
        input=b"// -----\n".join(generic for _, generic in parts),
        capture_output=True,
    )
    found = re.findall(r"(?m)^(.*:\d+:\d+: (?:error|warning|remark): .*)$", ran.stderr.decode())
    wanted = []
    context = bindings.circt_context()
    context.allow_unregistered_dialects = True
    for (part, generic), theirs in zip(parts, ran.stdout.split(b"// -----\n"), strict=True):
        ours, diagnostics = driver.process(Source(part.path, generic))
        wanted += [part.render(each).partition("\n")[0] for each in diagnostics]
        if schedule_attributes(ours or b"", context) != schedule_attributes(theirs, context):
            yield f"{part.path}:{part.first_line}: other attributes under {pipeline}"
    yield from (f"only from gaus-opt: {line}" for line in wanted if line not in found)
    yield from (f"only from the plugin: {line}" for line in found if line not in wanted)


def main(folder, *host):
    converter = Driver([], GENERIC, allow_unregistered=True)
    parts = defaultdict(list)
    for test in sorted(Path(folder).resolve().glob("*.mlir")):
        for pipeline in dict.fromkeys(pipelines(test)):
            for part in Source.read(str(test)).split():
                # What the parser refuses never reaches a pass.
                if generic := converter.process(part)[0]:
                    parts[pipeline].append((part, generic.replace(b'"-":', b'"%b":' % bytes(test))))
    differences = [line for pipeline in parts for line in compare(pipeline, parts[pipeline], host)]
    print(*differences, f"{sum(map(len, parts.values()))} inputs compared", sep="\n")
    return bool(differences) or not parts


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
