import pytest

from gaus_pass.library.widths import width


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ("i0", 0),
        ("si12", 12),
        ("bf16", 16),
        ("f8E4M3FN", 8),
        ("index", 20),
        ("complex<f32>", 64),
        ("vector<2x3xindex>", 120),
        ("tuple<i1, tuple<>, vector<2xi4>>", 9),
        ("memref<8xi32>", 0),
        ("!seq.clock", 0),
        ("!hw.array<2xarray<3xi4>>", 24),
        ('!hw.struct<"a, b: <": i8, c: !hw.struct<d: i1, e: i2>>', 11),
        ("!hw.union<a: i8, b: i3 offset 2>", 8),
        ("!hw.enum<A, B, C, D, E>", 3),
        ("!hw.typealias<@scope::@word, i24>", 24),
        ("!acme.token", 1),
    ],
)
def test_a_width_is_the_bits_that_hold_the_type(text, bits):
    assert width(text, index_bits=20) == bits
