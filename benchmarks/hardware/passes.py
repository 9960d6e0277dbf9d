"""Runs passes on text, in this process."""

import re

from gaus_pass.mlir.ir.source import Source
from gaus_pass.mlir.passes.pipeline import parse_pipeline
from gaus_pass.tools.driver import Driver, Output


def run_passes(text: str, pipeline: str, *, verilog: bool = False) -> str:
    """What `gaus-opt` prints, without starting it."""
    source = Source("design.mlir", text.encode())
    driver = Driver(parse_pipeline(f"builtin.module({pipeline})"), Output(verilog=verilog))
    output, diagnostics = driver.process(source)
    if output is None:
        raise RuntimeError("".join(map(source.render, diagnostics)))
    return output.decode()


def summary(scheduled: str, name: str) -> int:
    """The attribute `gaus.<name>` of the one region in `scheduled`."""
    (value,) = re.findall(rf"gaus\.{name} = (\d+)", scheduled)
    return int(value)
