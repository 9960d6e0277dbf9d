"""Files as other projects' tools print them."""

import pytest

from gaus_pass.mlir.design.reporting import Reports
from gaus_pass.mlir.passes.pipeline import Element
from gaus_pass.tools.plugin_server import _answer
from tests.dialect_adapters.software.snippets import function, loop

COPY = loop("%x = A[i];B[i] = %x")


@pytest.mark.parametrize(
    "memory",
    [
        "memref<16x!allo.Fixed<12, 4>>",
        "memref<16x!hls.ap<7>, 2>",
        'memref<16xi32, "stream:4;S">',
        "memref<16xi32, #hls.partition<[cyclic], [2]>, #hls.mem<uram_t2p>>",
    ],
)
def test_a_frontends_memref_comes_back_as_it_went_in(scheduled, memory):
    found = scheduled(function(COPY, A=memory, B=memory))
    assert found.ii == [1]
    assert found.text.count(memory) == 4


def test_a_fixed_point_word_costs_its_width(scheduled):
    memory = "memref<16x!allo.Fixed<12, 4>>"
    assert scheduled(function("%x = A[0];B[0] = %x", A=memory, B=memory)).figures("cost") == [12]


@pytest.mark.parametrize("name", ["alloc", "alloca"])
def test_an_alignment_in_the_attribute_dictionary_is_kept(scheduled, name):
    text = function(f"%m = memref.{name}() {{alignment = 32 : i64}} : memref<4xi8>")
    assert "alignment = 32" in scheduled(text).text


@pytest.mark.parametrize(
    ("text", "way_out"),
    [
        (function("%y = vendor.negate %k : i32"), "--mlir-print-op-generic"),
        ("func @old() {\n  return\n}", "write func.func"),
        (function("").encode("utf-16"), "input.mlir:1: the file is in another encoding; save it"),
        (b"\n\n// gr\xf6\xdfe", "input.mlir:3: the file is in another encoding; save it as UTF-8"),
    ],
)
def test_what_cannot_be_read_gets_the_way_out(gaus_opt, text, way_out):
    assert way_out in gaus_opt(text, "--allow-unregistered-dialect", "--gaus-schedule", fails=True)


def test_the_plugins_server_reads_a_hosts_own_types(gaus_opt):
    memory = "memref<16x!allo.Fixed<12, 4>, #hls.partition<[cyclic], [2]>>"
    text = function(loop("%x = A[2 * i];%y = A[2 * i + 1]"), A=memory)
    generic = gaus_opt(text, "--allow-unregistered-dialect", "--mlir-print-op-generic")
    records = _answer(Element("gaus-schedule", ""), generic.encode(), Reports())
    assert [value for _, _, name, value in records if name == "gaus.ii"] == ["1 : i64"]


def test_a_library_in_another_encoding_gets_the_way_out(gaus_opt, tmp_path):
    (library := tmp_path / "parts.toml").write_text("version = 1", encoding="utf-16")
    message = gaus_opt(function(""), f"--gaus-schedule=library={library}", fails=True)
    assert "parts.toml': the file is in another encoding; save it as UTF-8" in message
