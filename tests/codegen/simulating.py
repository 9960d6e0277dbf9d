"""Simulates the text of a kernel, for the tests."""

from pathlib import Path
from tempfile import TemporaryDirectory

from gaus_hls.passes.flow import flow_options
from gaus_hls.sim.session import Plan, simulate
from gaus_pass.mlir import bindings
from gaus_pass.mlir.ir.source import Source


def simulated(text, options="", *, prepares=False, folder=None, **plan):
    """The verdict, and the Verilog."""
    parsed, rewriting = flow_options(options)
    source, context = Source("-", text.encode()), bindings.circt_context(text.encode())
    context.allow_unregistered_dialects = True
    plan = Plan(
        options=parsed, rewriting=rewriting if prepares else None, **{"simulator": "icarus"} | plan
    )
    with bindings.entered(context), TemporaryDirectory() as temporary:
        folder = folder or Path(temporary)
        verdict = simulate(lambda: source.parse(context), plan, folder, [])
        return verdict, (folder / "kernel.sv").read_text()


def runs_right(text, options="", **plan):
    verdict, verilog = simulated(text, options, **plan)
    assert verdict.fault is None
    return verdict, verilog
