"""Banks and kinds of ports, in every spelling."""

import pytest

from tests.dialect_adapters.software.snippets import WORDS, function, loop, partition


def reads(*subscripts):
    return loop(";".join(f"%x{n} = A[{at}]" for n, at in enumerate(subscripts)) + ";B[i] = %x0")


FOUR_CYCLIC = [
    f"{WORDS} {{{partition('cyclic', 4)}}}",
    "memref<128xi32, affine_map<(d) -> (d mod 4, d floordiv 4)>>",
    "memref<128xi32, #hls.partition<[cyclic], [4]>>",
]
FOUR_BLOCKS = [
    f"{WORDS} {{{partition('block', 4)}}}",
    "memref<128xi32, affine_map<(d) -> (d floordiv 32, d mod 32)>>",
    "memref<128xi32, #hls.partition<[block], [32]>, #hls.mem<lutram_1p>>",
]


@pytest.mark.parametrize("memory", FOUR_CYCLIC)
@pytest.mark.parametrize(
    ("subscripts", "ii"),
    [
        (("4 * i", "4 * i + 1", "4 * i + 2", "4 * i + 3"), 1),
        (("4 * i", "4 * i + 4", "4 * i + 1"), 2),
        (("i", "i + 1", "i + 2", "i + 3"), 1),
        (("i", "i + 4"), 2),
        (("i", "2 * i"), 2),
    ],
)
def test_cyclic_banks(scheduled, memory, subscripts, ii):
    assert scheduled(function(reads(*subscripts), A=memory)).ii == [ii]


@pytest.mark.parametrize("memory", FOUR_BLOCKS)
@pytest.mark.parametrize(("offsets", "ii"), [((0, 32, 64, 96), 1), ((0, 1), 2), ((0, 20), 2)])
def test_block_banks(scheduled, memory, offsets, ii):
    assert scheduled(function(reads(*(f"i + {n}" for n in offsets)), A=memory)).ii == [ii]


@pytest.mark.parametrize(("dim", "ii"), [(0, 3), (1, 1)])
def test_a_complete_partition_helps_in_its_own_dimension_only(scheduled, dim, ii):
    memory = f"memref<16x3xi32> {{{partition('complete', dim=dim)}}}"
    assert scheduled(function(reads("i, 0", "i, 1", "i, 2"), A=memory)).ii == [ii]


@pytest.mark.parametrize("memory", FOUR_CYCLIC[1:])
def test_a_layout_of_banks_adds_no_dependence(scheduled, memory):
    body = "%x = A[4 * i];%y = %x * %k;A[4 * i + 1] = %y"
    assert scheduled(function(loop(body), A=memory)).ii == [1]


@pytest.mark.parametrize(
    ("memory", "intervals"),
    [
        (f"{WORDS} {{gaus.read_ports = 1, gaus.write_ports = 1}}", [1, 2, 2]),
        (f"{WORDS} {{gaus.read_ports = 2, gaus.write_ports = 1}}", [1, 1, 2]),
        ("memref<128xi32, #hls.mem<bram_1p>>", [2, 2, 2]),
        ("memref<128xi32, #hls.mem<bram_s2p>>", [1, 2, 2]),
        ("memref<128xi32, #hls.mem<bram_2p>>", [1, 1, 2]),
        ("memref<128xi32, #hls.mem<bram_t2p>>", [1, 1, 1]),
        ("memref<128xi32, 19>", [1, 1, 1]),
    ],
)
def test_kinds_of_ports(scheduled, memory, intervals):
    update, two_stores = loop("%x = A[i];A[i + 64] = %x"), loop("A[i] = %k;A[i + 64] = %k")
    assert scheduled(function(update + reads("i", "i + 1") + two_stores, A=memory)).ii == intervals


def test_a_library_gives_read_and_write_ports(scheduled):
    library = '[memories]\n"*" = { read_ports = 3, write_ports = 1 }'
    assert scheduled(function(reads("i", "i + 1", "i + 2")), library=library).ii == [1]


@pytest.mark.parametrize(("ports", "cycles"), [(1, 34), (2, 17)])
def test_readers_of_a_global_run_side_by_side_if_its_ports_suffice(scheduled, ports, cycles):
    table = f"memref.global constant @t : {WORDS} = dense<1> {{gaus.ports = {ports}}}\n"
    copies = (loop(f"%x = affine.load %t[%i] : {WORDS};{to}[i] = %x") for to in "AB")
    text = table + function(f"%t = memref.get_global @t : {WORDS};" + "".join(copies))
    assert scheduled(text).cycles == cycles


def test_a_long_ring_buffer_is_bound_by_its_ports_alone(scheduled):
    step = (
        "%x{n} = A[(48 * i + {n}) mod 1021];%y{n} = %x{n} * %k;A[(48 * i + {n}) mod 1021] = %y{n}"
    )
    body = loop(";".join(step.format(n=n) for n in range(48)), "0 to 1000")
    found = scheduled(function(body, A="memref<1021xi32> {gaus.ports = 2}"))
    assert (found.ii, found.diagnostics) == ([48], "")


def test_explain_advises_the_fewest_banks_that_help(scheduled):
    found = scheduled(function(reads("i", "i + 1", "i + 2")), "explain=true")
    advice = (
        "{dim = 0, kind = \"cyclic\", factor = 3} in the 'gaus.partition' of '%arg0' gives II 1"
    )
    assert advice in found.diagnostics


def test_explain_advises_no_banks_for_one_element(scheduled):
    assert "partition" not in scheduled(function(reads("i", "i")), "explain=true").diagnostics
