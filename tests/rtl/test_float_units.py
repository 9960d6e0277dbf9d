import random
import shutil

import pytest

from tests.rtl.float_units import FORMATS, edge_pairs, mismatches, random_pairs


@pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")
@pytest.mark.parametrize("kind", FORMATS)
def test_a_sample_agrees_with_softfloat(kind):
    pairs = random.Random(0).sample(edge_pairs(kind), 300) + random_pairs(kind, 200, 0)
    assert not list(mismatches(kind, pairs, "icarus"))
