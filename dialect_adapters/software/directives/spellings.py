"""How we and the frontends spell directives. A frontend may add its own to these tables."""

from typing import Literal, NamedTuple

from gaus_pass.library.schema import Ports

Holder = Literal["loop", "function"]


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
    Spelling("function", "gaus.target_ii", "target_ii"),
    Spelling("function", "gaus.dataflow", "dataflow"),
    # Allo
    Spelling("loop", "pipeline_ii", "target_ii"),
    Spelling("loop", "flatten", "flatten"),
    Spelling("loop", "unroll", "unroll"),
    Spelling("loop", "parallel", "independent"),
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
}

#: Allo's memory space is 16 · (the kind of cell) + one of these storage codes.
ALLO_STORAGE = {
    1: MEMORY_KINDS["1p"],
    2: MEMORY_KINDS["2p"],
    3: MEMORY_KINDS["t2p"],
    4: Ports(reads=0, writes=1),  # one write port, and as many read ports as it takes
    5: MEMORY_KINDS["s2p"],
    6: Ports(total=1),  # ROMs
    7: Ports(total=2),
    8: Ports(total=0),
}
