import random
import re
from pathlib import Path

import pytest

from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.library import OperatorBuilder, load_library
from gaus_pass.model.errors import OptionError
from gaus_pass.model.problem import Resource

MANUAL = Path(__file__).parents[3] / "docs" / "libraries.md"


@pytest.fixture
def library_of(tmp_path):
    def load(text, header="version = 1\n"):
        path = tmp_path / "library.toml"
        path.write_bytes((header + text).encode())
        return load_library(str(path))

    return load


@pytest.fixture
def first_op(parse):
    modules = []

    def first(arguments, body):
        modules.append(module := parse(f"func.func @f({arguments}) {{\n{body}\nreturn\n}}"))
        return ir.walk(module.operation)[0]

    return first


def test_each_field_comes_from_the_most_specific_entry(library_of):
    library = library_of("""[operators]
        "arith.*" = { latency = 9, occupancy = 4, delay = 0.25 }
        "arith.muli" = { latency = 7, occupancy = 2 }
        "arith.muli:i8" = { latency = 5 }""")
    unit = Resource("multiplier", 0, 8)
    assert library.describe("arith.muli", "i8") == (5, 0.25, 0, unit, 2, False)
    assert library.describe("arith.muli", "vector<4xi8>").latency == 5
    assert library.describe("arith.muli", "i16").latency == 7
    assert library.describe("arith.addi", "i8").latency == 9
    assert library.describe("acme.crc", "i8") is None


def test_a_figure_is_that_of_the_least_width_that_fits(library_of):
    library = library_of('[operators]\n"acme.crc" = { latency = { 32 = 2, 8 = 1 } }')
    assert [library.describe("acme.crc", f"i{n}").latency for n in (8, 9, 99)] == [1, 2, 2]


def test_a_comparison_is_as_wide_as_its_operands(first_op):
    library = load_library()
    narrow, wide = (
        library.operator(first_op(f"%a: {kind}", f"%0 = arith.cmpi eq, %a, %a : {kind}"))
        for kind in ("i8", "i64")
    )
    assert narrow.delay < wide.delay


def test_many_operands_take_the_delay_of_a_tree(first_op):
    library = load_library()
    two, five = (
        library.operator(first_op("%a: i8", f"%0 = comb.add {', '.join(['%a'] * n)} : i8"))
        for n in (2, 5)
    )
    assert five.delay == pytest.approx(3 * two.delay)


def test_no_entry_makes_a_constant_cost_anything(library_of, first_op):
    library = library_of('[operators]\n"arith.*" = { latency = 2, unit = "adder" }')
    constant = first_op("", "%0 = arith.constant 1 : i64")
    builder = OperatorBuilder(constant, library)
    builder.add_op(constant)
    problem = builder.build()
    assert (problem.latency[0], problem.bits[0], problem.resources) == (0, 0, ())


def test_ports_go_by_name_then_type_then_default(library_of):
    library = library_of("""[memories]
        "*" = { ports = 2, cost = 7 }
        "memref<4xi8>" = { ports = 3 }
        "@table" = { ports = 4 }""")
    memories = [("@table", "memref<4xi8>"), ("%a", "memref<4xi8>"), ("%b", "memref<9xi8>")]
    assert [library.memory(*memory)[1:3] for memory in memories] == [(4, 7), (3, 7), (2, 7)]


def test_the_line_that_the_error_shows_describes_the_op(library_of, first_op):
    op = first_op("%a: memref<4xi8>", "memref.copy %a, %a : memref<4xi8> to memref<4xi8>")
    with pytest.raises(IRError) as error:
        load_library().operator(op)
    line = str(error.value).partition("): ")[2]
    assert library_of(f"[operators]\n{line}").operator(op).latency == 1


def test_a_file_saved_on_windows_reads_the_same(library_of):
    library = library_of('[operators]\r\n"a.b".latency = 4 # slow\r\n', "\ufeffversion = 1\r\n")
    assert library.describe("a.b").latency == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[operator]", "operator is not a key; did you mean 'operators'?"),
        ("operators = 3", "operators must be a table, not 3"),
        ("[operators.arith.addi]\nlatency = 1", 'operators.arith.addi needs quotes: "arith.addi"'),
        ("[operators]\naddi = {}", 'operators.addi must be "dialect.op"'),
        ('[operators]\n"a.b".latency = -1', 'operators."a.b".latency must be an integer from 0'),
        ('[operators]\n"a.b".latency = true', "not True"),
        ('[operators]\n"a.b".delay = nan', 'operators."a.b".delay must be a number'),
        ('[operators]\n"a.b".delay.wide = 1', '"a.b".delay.wide must be a width in bits'),
        ('[operators]\n"a.b".unit = "ader"', "which [units] lacks; did you mean 'adder'?"),
        ('[operators]\n"a.b:i8" = {}\n"a.b : i8" = {}', '"a.b : i8" is given twice'),
        ("[units]\nmul.limit = 1.5", "units.mul.limit must be an integer"),
        ('[memories]\n"*".port = 2', 'memories."*".port is not a key'),
        ("[units]\nmul = ", "library.toml': Invalid value"),
        ("x = " + "[" * 5000, "library.toml'"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_names_the_key(library_of, text, message):
    with pytest.raises(OptionError, match=re.escape(message)):
        library_of(text)


@pytest.mark.parametrize(
    ("header", "message"), [("", "version is missing"), ("version = 2", "version must be 1, not 2")]
)
def test_the_version_is_checked_first(library_of, header, message):
    with pytest.raises(OptionError, match=message):
        library_of("\n[from_a_later_version]", header)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(OptionError, match=r"cannot read library '.*absent\.toml': No such file"):
        load_library(str(tmp_path / "absent.toml"))


def test_the_manuals_example_loads_and_its_mutants_load_or_are_refused(library_of):
    example = re.search(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    assert library_of(example, header="").describe("arith.mulf", "f64").latency == 8
    rng, refused = random.Random(0), 0
    tokens = re.findall(r"\w+|\W", example)
    for _ in range(300):
        mutant = list(tokens)
        mutant[rng.randrange(len(tokens))] = rng.choice([*tokens, "", "-1", "{}", "[]", "1e99"])
        try:
            library_of("".join(mutant), header="").describe("arith.mulf", "f64")
        except OptionError:
            refused += 1
    assert 0 < refused < 300
