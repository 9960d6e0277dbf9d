"""How we and the frontends spell directives. A frontend may add its own to these tables."""

from typing import Literal, NamedTuple

from gaus_pass.library.schema import Ports

Holder = Literal["loop", "function"]
Frontend = Literal["allo", "scalehls", ""]


class Spelling(NamedTuple):
    """The `attribute` of a loop or a function sets the field `meaning` of `Directives`.

    If `parameter` is given, the value is that of `parameter = ...` inside the attribute. If
    `meaning` is None, nothing carries the directive out, and `advice` says what to do about that.
    """

    holder: Holder
    attribute: str
    meaning: str | None
    parameter: str | None = None
    advice: str = ""


_MAP_IN_THE_FRONTEND = "let the frontend build the processing elements before it prints the IR"

#: Where two set the same field, the earlier one prevails.
SPELLINGS = [
    Spelling("loop", "gaus.pipeline", "pipeline"),
    Spelling("loop", "gaus.target_ii", "target_ii"),
    Spelling("loop", "gaus.flatten", "flatten"),
    Spelling("loop", "gaus.unroll", "unroll"),
    Spelling("loop", "gaus.distance", "distance"),
    Spelling("loop", "gaus.independent", "independent"),
    Spelling("loop", "gaus.wait", "wait"),
    Spelling("function", "gaus.target_ii", "target_ii"),
    Spelling("function", "gaus.dataflow", "dataflow"),
    # Allo. Its `parallel`, like that of ScaleHLS, promises nothing to its own back end.
    Spelling("loop", "pipeline_ii", "target_ii"),
    Spelling("loop", "flatten", "flatten"),
    Spelling("loop", "unroll", "unroll"),
    Spelling("loop", "dataflow", "dataflow"),
    Spelling(
        "loop",
        "rewind",
        None,
        advice="the pipeline drains after each run; 'gaus.flatten' on the loop around avoids that",
    ),
    Spelling("loop", "spatial", None, advice=_MAP_IN_THE_FRONTEND),
    Spelling("loop", "dep_distance", None, advice="'gaus.distance' promises a distance"),
    Spelling("function", "dataflow", "dataflow"),
    Spelling("function", "systolic", None, advice=_MAP_IN_THE_FRONTEND),
    Spelling("function", "inline", None, advice="run the pass 'inline' first"),
    # ScaleHLS, HIDA, POM and Stream-HLS
    Spelling("loop", "loop_directive", "pipeline", "pipeline"),
    Spelling("loop", "loop_directive", "target_ii", "target_ii"),
    Spelling("loop", "loop_directive", "target_ii", "targetII"),
    Spelling("loop", "loop_directive", "flatten", "flatten"),
    Spelling("loop", "loop_directive", "dataflow", "dataflow"),
    Spelling("function", "func_directive", "pipeline", "pipeline"),
    Spelling("function", "func_directive", "target_ii", "target_interval"),
    Spelling("function", "func_directive", "target_ii", "targetInterval"),
    Spelling("function", "func_directive", "dataflow", "dataflow"),
]

#: The ports of each kind of memory, by the end of its name in `#hls.mem<bram_2p>`.
MEMORY_KINDS = {
    "1p": Ports(total=1),
    "2p": Ports(total=2, writes=1),
    "s2p": Ports(reads=1, writes=1),
    "t2p": Ports(total=2),
    "1wnr": Ports(reads=0, writes=1),  # one write port, and as many read ports as it takes
    "np": Ports(total=0),
}

#: Allo's memory space is 16 · (the kind of cell) + one of these codes. The last three are ROMs.
ALLO_STORAGE = dict(enumerate(("1p", "2p", "t2p", "1wnr", "s2p", "1p", "t2p", "np"), 1))
#: ScaleHLS numbers the kinds of LUT RAM, of block RAM and of UltraRAM, and then DRAM.
SCALEHLS_STORAGE = dict(enumerate(("1p", "2p", "s2p", *("1p", "2p", "s2p", "t2p") * 2, "dram"), 1))
#: An attribute of some function of the module that tells its frontend.
FRONTEND_MARKS: dict[str, Frontend] = {
    "itypes": "allo",
    "top_func": "scalehls",
    "func_directive": "scalehls",
}
