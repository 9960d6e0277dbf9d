"""Edits that turn what older tools print into what today's parser reads."""

import re
from collections.abc import Iterator

from gaus_pass.mlir.ir.syntax import COMMENT, STRING, Edit, end_of_body

_TRANSPOSED = {b"a": (b"k, m", b"k, n"), b"b": (b"m, k", b"n, k")}
_DATED = re.compile(
    rb"%b|%b" % (STRING, COMMENT)
    + rb"|\b(?:tensor|memref)\.expand_shape\s+%[\w$.#-]+\s*\[[][\d,\s]*\](?P<expand>)"
    + rb"(?=\s*(?:\{[^{}]*\}\s*)?:[^=]*?\binto\s+\w+<(?P<shape>(?:\d+x)*)[^?])"
    + rb"|\barith\.(?:max|min)(?P<extreme>)f\b"
    + rb"|(?P<empty>\blinalg\.init_tensor\s*\[[\d, ]*\])"
    + rb"|\blinalg\.(?P<batch>batch_)?matmul(?P<transpose>_transpose_[ab])\b"
    + rb"|(?P<layout>\bdlti\.dl_spec\s*=\s*#dlti\.dl_spec)"
)


def upgrades(text: bytes) -> Iterator[Edit]:
    """None of them moves a line."""
    for match in _DATED.finditer(text):
        if match["expand"] is not None:
            sizes = b", ".join(match["shape"].split(b"x")[:-1])
            yield Edit(*match.span("expand"), b" output_shape [%b]" % sizes)
        elif match["extreme"] is not None:
            yield Edit(*match.span("extreme"), b"imum")
        elif match["empty"]:
            yield Edit(*match.span(), b"tensor.empty()")
        elif match["transpose"]:
            batch = b"b, " * bool(match["batch"])
            maps = (
                b"affine_map<(%bm, n, k) -> (%b%b)>" % (batch, batch, each)
                for each in (*_TRANSPOSED[match["transpose"][-1:]], b"m, n")
            )
            yield Edit(*match.span("transpose"), b" indexing_maps = [%b]" % b", ".join(maps))
        elif match["layout"]:  # It describes a processor, and CIRCT lacks its dialect.
            end = end_of_body(text, match.end())
            end = re.compile(rb"(?:\s*,)?").match(text, end).end()  # type: ignore[union-attr]
            begin = match.start()
            if text[end - 1 : end] != b",":
                begin = len(text[:begin].rstrip().removesuffix(b","))
            yield Edit(begin, end, b"\n" * text.count(b"\n", begin, end))
