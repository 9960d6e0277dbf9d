"""A sequence of rewrites is data: `explain` prints it, and `rewrites=` takes it back."""

import re
from pathlib import Path

import pytest

from gaus_hls.transforms.catalog import REWRITES
from tests.differential import judge

ROOT = Path(__file__).parents[2]


def test_each_rewrite_has_a_lit_test():
    assert {each.stem for each in (ROOT / "lit_tests/transforms").glob("*.mlir")} == set(REWRITES)


@pytest.mark.parametrize("name", ["examples/gemm", "benchmarks/hardware/kernels/tuning/seidel"])
def test_the_printed_sequence_gives_what_the_search_gave(name, tmp_path):
    def prepared(options):
        text = (ROOT / f"{name}.mlir").read_text()
        return judge.gaus_opt(text, ["gaus-prepare"], options, None, tmp_path)

    found, remarks = prepared("explain")
    [sequence] = re.findall(r'rewrites=".*"', remarks)
    assert prepared(sequence) == (found, "")


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        ("forwrd", "did you mean 'forward'"),
        ("unroll{by=2}", "'unroll' has no option 'by'"),
        ("unroll{factor=many}", "'factor' must be a number"),
        ("@other(forward)", "there is no function '@other'"),
        ("nests(3(forward))", "there is no nest 3"),
    ],
)
def test_a_bad_sequence_is_refused(gaus_opt, sequence, message):
    text = (ROOT / "examples/gemm.mlir").read_text()
    assert message in gaus_opt(text, f'--gaus-prepare=rewrites="{sequence}"', fails=True)


def test_a_rewrite_that_changes_nothing_is_reported(tmp_path):
    text = "func.func @f() { return }"
    _, said = judge.gaus_opt(text, ["gaus-prepare"], "rewrites=fuse", None, tmp_path)
    assert "the rewrite 'fuse' changes nothing" in said
