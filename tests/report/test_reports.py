"""The JSON and HTML reports, and the files that they go to."""

import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from importlib.resources import files
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import gaus_hls
import gaus_pass.mlir
from gaus_pass import Options, ProblemBuilder, solve
from gaus_pass.explain.explanation import explain
from gaus_pass.report.document import json_report
from gaus_pass.report.entry import Entry, SourceLine, StepFunction
from gaus_pass.report.page import html_report
from tests.generated import random_dag
from tests.problems import layered_problem, live_bits

EXAMPLES = Path(__file__).parents[2] / "examples"
LOOP = (EXAMPLES / "smooth.mlir").read_text()
ODD_NAME = "<b a='1'>\"é漢&amp;{{7}}"
ODD_INSTANCE = """
ssp.instance @NAME of "ModuloProblem" {
  library { operator_type @Op [latency<1>] }
  resource { resource_type @NAME [limit<1>] }
  graph {
    %0 = operation<@Op> @NAME() uses[@NAME] // <script>
    operation<@Op>(%0) uses[@NAME] loc("<i>.c":3:1)
  }
}
""".replace("NAME", '"' + ODD_NAME.replace('"', "\\22") + '"')


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return {attributes[name] for _, attributes in self.tags if name in attributes}


def closed(schema):
    """The published schema allows new fields, but a field that we write must be in it."""
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | strict


def validated(text):
    schema = json.loads(files("gaus_pass.report").joinpath("schema.json").read_text())
    jsonschema.validate(document := json.loads(text), closed(schema))
    return document


def entry_for(problem, **options):
    options = Options(**options)
    explanation = explain(problem, solve(problem, options), options)
    return Entry("graph", explanation, None, lambda op: SourceLine("a.c", op + 1, 1, "x = y + z;"))


@pytest.fixture
def report(gaus_opt, tmp_path):
    def run(text, kind, *flags, options=""):
        path = tmp_path / f"report.{kind}"
        gaus_opt(text, f"--gaus-schedule=report={path} {options}", *flags)
        return path.read_text(encoding="utf-8")

    return run


@pytest.mark.parametrize("name", ["smooth", "gravity", "blend", "calyx-horner"])
def test_json_keeps_to_its_schema_after_a_rewrite(report, name):
    text = (EXAMPLES / f"{name}.mlir").read_text()
    document = validated(report(text, "json", "--gaus-apply=cycle-time=9", options="cycle-time=9"))
    assert any(op["location"] for region in document["regions"] for op in region["operations"])


def test_json_leads_from_a_finding_to_its_source_lines(report):
    loop, function = validated(report(LOOP, "json"))["regions"]
    assert (loop["name"], loop["ii"]["reached"], function["ii"]) == ("@smooth affine.for", 3, None)
    recurrence = [loop["operations"][op] for op in loop["findings"][0]["operations"]]
    lines = [LOOP.splitlines()[op["location"]["line"] - 1].split()[0] for op in recurrence]
    assert lines == ["%decayed", "%next"]
    assert loop["resources"][0]["use"] == [[0, 1]]
    assert loop["resources"][0]["asap_use"] == [[0, 3], [1, 0]]


@pytest.mark.parametrize("pipelined", [False, True])
def test_live_bits_are_those_of_the_definition(pipelined):
    problem = layered_problem(1, 20, pipelined=pipelined, limit=2)
    [region] = validated(json_report([entry_for(problem, scheduler="list")]))["regions"]
    ii = region["ii"] and region["ii"]["reached"]
    live = live_bits(problem, [op["start"] for op in region["operations"]], ii)
    steps, cycles = StepFunction(*np.array(region["live_bits"]).T), ii or region["length"]
    assert steps.peaks(np.arange(cycles + 1)).tolist() == [live[c] for c in range(cycles)]
    assert steps.peaks(np.array([0, cycles])) == max(live.values())


def test_every_part_of_a_split_input_is_reported(report):
    text = f"{LOOP}// -----\n{LOOP.replace('@smooth', '@other')}"
    page = Page(report(text, "html", "--split-input-file"))
    assert "@smooth affine.for" in page.text and "@other affine.for" in page.text
    assert f"input.mlir:{LOOP.count(chr(10)) + 12}    %decayed = " in page.text


def test_the_page_has_every_chart_and_links_only_into_itself(report):
    page = Page(report(LOOP, "html"))
    for part in ("Schedule", "reservation table", "Live bits", "ASAP", "Convergence", "against"):
        assert part in page.text
    assert "2 ports on '%A'" in page.text and "%arg0" not in page.text
    assert len(page.values("href")) > 10
    assert page.values("href") <= {f"#{anchor}" for anchor in page.values("id")}
    assert not page.values("src")


def test_odd_names_stay_text(report):
    [region] = validated(report(ODD_INSTANCE, "json"))["regions"]
    assert region["operations"][0]["name"] == f"@{ODD_NAME}"
    assert region["resources"][0]["name"] == ODD_NAME
    odd = Page(report(ODD_INSTANCE, "html"))
    assert f"@{ODD_NAME} ssp.instance" in odd.text
    assert f"1 unit of '{ODD_NAME}'" in odd.text
    assert "// <script>" in odd.text and "<i>.c:3" in odd.text
    assert not odd.values("a") and not {"script", "i"} & {tag for tag, _ in odd.tags}


MIXING = """void mix(int gain, const int dry[24], int wet[4][24]) {
  int echo[24];
  copy: for (int i = 0; i < 24; i++) echo[i] = dry[23 - i];
  for (int c = 0; c < 4; c++) {
    int level = c;
    for (int i = 0; i < 24; i++) {
#pragma HLS pipeline
      wet[c][i] = level = level * gain + echo[i];
    }
  }
}
"""


@pytest.fixture
def designed(tmp_path, capfd):
    def run(text, kind, **options):
        (source := tmp_path / "mix.c").write_text(text)
        design = gaus_hls.compile(source, report=(path := tmp_path / f"r.{kind}"), **options)
        return design, path.read_text(encoding="utf-8"), capfd.readouterr().err

    return run


def test_a_design_is_reported_under_the_names_and_lines_of_its_source(designed):
    design, text, _ = designed(MIXING, "json", interface="axi")
    document = validated(text)
    [function], [module] = document["functions"], document["modules"]
    loops = function["loops"]
    assert (loops[0]["location"]["line"], loops[0]["trips"], loops[0]["ii"]) == (3, 24, 1)
    assert loops[-1]["depth"] == 1 and loops[-1]["share"] > 0.8
    outer = [each for each in loops if not each["depth"]]
    assert [round(e["share"] * design.cycles) for e in outer] == [e["cycles"] for e in outer]
    assert [each["name"] for each in module["memories"]][:3] == ["dry", "wet", "echo"]
    assert document["registers"] == {"gain": 0x10, "dry": 0x18, "wet": 0x24}


def test_the_page_and_the_summary_open_with_the_same_design(designed):
    options = {"library": "ecp5", "cycle_time": 12.5, "budget": {"dsp": 9}, "summary": True}
    design, html, summary = designed(MIXING, "html", **options)
    first = Page(html.partition("<h2>Schedules")[0].partition("</style>")[2]).text
    for part in (f"{design.cycles:,}", "80 MHz", "of 9", "mix.c:3", "recurrence", "ap_memory"):
        assert part in first and part in summary
    assert "copy: for (int i = 0; i < 24; i++)mix.c:3" in first
    assert not re.search(r"ram\d|%alloc|%arg", Page(html).text)


def test_the_page_of_ten_thousand_ops_stays_small(report):
    lines = (f"%v{n + 1} = arith.xori %v{n}, %v{n // 2} : i32" for n in range(10_000))
    text = f"""func.func @f(%a: memref<8xi32>) {{ affine.for %i = 0 to 8 {{
      %v0 = affine.load %a[%i] : memref<8xi32>\n{chr(10).join(lines)}
      affine.store %v10000, %a[%i] : memref<8xi32> }}\n return }}"""
    page = report(text, "html", options="scheduler=list")
    assert "The bottleneck" in page and len(page) < 100_000


def test_the_page_stays_small_for_a_large_graph():
    assert len(html_report([entry_for(random_dag(200_000, 0), scheduler="list")])) < 100_000


@pytest.mark.parametrize("pipelined", [False, True])
def test_reports_stay_small_for_huge_latencies(pipelined):
    builder = ProblemBuilder(pipelined=pipelined)
    unit = builder.add_resource("unit", limit=2)
    first, second = (builder.add_operation(latency=10**9, resources=[unit]) for _ in range(2))
    builder.add_dependence(first, second)
    if pipelined:
        builder.add_dependence(second, first, distance=1)
    entry = entry_for(builder.build())
    assert len(html_report([entry])) < 20_000 and len(json_report([entry])) < 5_000


def test_the_page_stays_small_for_many_regions():
    page = html_report([entry_for(layered_problem(0, 10), scheduler="list")] * 5_000)
    assert "Of 5,000 regions" in page and len(page) < 400_000


@pytest.mark.parametrize("pipelined", [False, True])
def test_an_empty_region_is_reported(pipelined):
    entry = entry_for(ProblemBuilder(pipelined=pipelined).build())
    assert validated(json_report([entry]))["regions"][0]["operations"] == []
    assert "length 0" in html_report([entry])


@pytest.mark.parametrize("flags", [("ii=1",), ("", "--gaus-verify=max-latency=1")])
def test_a_failure_keeps_the_old_report(gaus_opt, tmp_path, flags):
    (path := tmp_path / "report.json").write_text("old")
    gaus_opt(LOOP, f"--gaus-schedule=report={path} {flags[0]}", *flags[1:], fails=True)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("report.txt", "must end in .json or .html"),
        ("missing/report.html", "its directory does not exist"),
        ("folder.json", "it is a directory"),
        ("link.json", "which is the input or output"),
    ],
)
def test_a_bad_path_is_refused_before_solving(gaus_opt, tmp_path, name, message):
    (tmp_path / "folder.json").mkdir()
    (tmp_path / "link.json").symlink_to("input.mlir")
    errors = gaus_opt(LOOP, f"--gaus-schedule=ii=1 report={tmp_path / name}", fails=True)
    assert message in errors and "ii=1" not in errors


def test_an_embedding_call_returns_all_and_prints_nothing(parse, tmp_path, capfd):
    path = tmp_path / "report.json"
    options = Options(explain=True, summary=True, report=str(path))
    result = gaus_pass.mlir.schedule(parse(LOOP), options)
    assert "is set by a recurrence" in result.diagnostics[1].message
    assert result.summary.splitlines()[1].startswith("@smooth affine.for")
    assert len(validated(path.read_text())["regions"]) == 2
    assert capfd.readouterr() == ("", "")


def test_a_plain_run_loads_nothing_that_explains(tmp_path):
    script = (
        "import sys, gaus_pass.tools.opt as c; assert not c.main(sys.argv[1:]); print(*sys.modules)"
    )
    flags = [EXAMPLES / "smooth.mlir", "--gaus-schedule", "-o", tmp_path / "out.mlir"]
    loaded = subprocess.check_output([sys.executable, "-c", script, *flags], text=True).split()
    assert not {"gaus_pass.explain", "gaus_pass.report", "jinja2"} & set(loaded)


def test_a_source_file_in_another_encoding_only_loses_its_lines(gaus_opt, tmp_path):
    (tmp_path / "old.c").write_bytes(b"y = x * x; // gr\xf6\xdfe")
    (tmp_path / "new.c").write_text("z = y + x; // größe", encoding="utf-8")
    text = f"""func.func @f(%x: i32) -> i32 {{
      %y = arith.muli %x, %x : i32 loc("{tmp_path}/old.c":1:5)
      %z = arith.addi %y, %x : i32 loc("{tmp_path}/new.c":1:5)
      return %z : i32
    }}"""
    gaus_opt(text, f"--gaus-schedule=report={tmp_path}/r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "old.c:1<td>\n" in page and "new.c:1<td>z = y + x; // größe" in page
