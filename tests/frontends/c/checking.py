"""Compares what the frontend makes of a C file with what the system's compiler does."""

import numpy as np

from gaus_hls.passes.flow import flow_options
from gaus_hls.sim.comparison import compare
from gaus_hls.sim.data import choose_data
from gaus_hls.sim.originals import original_of
from gaus_hls.sim.reference.native import NativeReference
from gaus_hls.sim.session import Plan, simulate
from gaus_pass.mlir import ir
from gaus_pass.mlir.ir.frontends import InputOptions
from gaus_pass.mlir.ir.source import Source
from gaus_pass.tools.driver import Driver, Output


def _within(path, top, work):
    source = Source.of_input(str(path), InputOptions(top))
    found, heard = Driver([], Output()).within(source, lambda *given: work(source, *given))
    assert found, "".join(map(source.render, heard))
    return found[0]


def native_fault(path, top=None, seed=0):
    """The first word that the frontend's MLIR, as native code, gets wrong. No hardware is built."""

    def work(source, parse, _):
        module = parse()
        function = list(ir.children(module.operation))[-1]
        translated = NativeReference(function)
        data = choose_data(function, original_of(source)(translated), {}, seed, 4)
        found = [
            {name: np.ma.array(words) for name, words in each.outputs.items()}
            for each in translated.run(data.calls)
        ]
        return [compare(found, data, translated.tolerance)[0]]

    return _within(path, top, work)


def simulated(path, top=None, options="", **plan):
    """The verdict of `gaus-sim`."""

    def work(source, parse, heard):
        chosen, rewriting = flow_options(options)
        stated = Plan(options=chosen, rewriting=rewriting, original=original_of(source), **plan)
        return [simulate(parse, stated, None, heard)]

    return _within(path, top, work)
