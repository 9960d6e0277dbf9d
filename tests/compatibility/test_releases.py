"""What each release promised, and what it wrote. Each has a folder here, named by its commit.

The first line of each stored file has the options with which that release scheduled it.
"""

import json
from pathlib import Path

import jsonschema
import pytest

import gaus_pass
from tests.compatibility.surface import command_surface, python_surface

HERE = Path(__file__).parent
RELEASES = sorted(file.parent for file in HERE.glob("*/surface.json"))
by_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def accepts_old_calls(old, new):
    def positional(parameters):
        return [each[0] for each in parameters if each[1].startswith("POSITIONAL")]

    now = {name: default for name, _, default in new}
    kept = all(
        now.pop(name, None) in {default, *["optional"] * (default == "required")}
        for name, _, default in old
    )
    added = [default for name, kind, default in new if name in now and not kind.startswith("VAR")]
    return (
        kept
        and "required" not in added
        and positional(new)[: len(positional(old))] == positional(old)
    )


@by_release
def test_every_name_flag_and_option_still_works(release):
    promised, now = json.loads((release / "surface.json").read_text()), python_surface()
    for tool in ("gaus-opt", "gaus-sweep"):
        assert set(promised.pop(tool)) <= set(command_surface(tool))
    assert [name for name in promised if name not in now] == []
    assert [name for name, old in promised.items() if not accepts_old_calls(old, now[name])] == []


@pytest.mark.parametrize(
    "new",
    [
        [],
        [["b", "POSITIONAL_OR_KEYWORD", "1"]],
        [["a", "KEYWORD_ONLY", "1"]],
        [["a", "POSITIONAL_OR_KEYWORD", "2"]],
        [["a", "POSITIONAL_OR_KEYWORD", "1"], ["b", "KEYWORD_ONLY", "required"]],
    ],
)
def test_a_changed_signature_is_noticed(new):
    assert not accepts_old_calls([["a", "POSITIONAL_OR_KEYWORD", "1"]], new)


@pytest.mark.parametrize(
    "file", sorted(HERE.glob("*/*.mlir")), ids=lambda f: f"{f.parent.name}/{f.stem}"
)
def test_stored_schedules_verify_without_a_warning(file, gaus_opt, monkeypatch):
    monkeypatch.chdir(file.parent)
    text = file.read_text()
    options = text.partition("\n")[0].removeprefix("//").strip()
    verified = gaus_opt(text, f"--gaus-verify={options}", "--verify-diagnostics")
    assert verified.count("gaus.") == text.count("gaus.") > 0


def _keys(value, path=""):
    if isinstance(value, dict):
        return {path} | {key for name in value for key in _keys(value[name], f"{path}.{name}")}
    return (
        {path}.union(*(_keys(each, path) for each in value)) if isinstance(value, list) else {path}
    )


@by_release
def test_a_stored_report_is_valid_and_a_new_one_has_all_its_keys(release, gaus_opt, tmp_path):
    schema = json.loads((Path(gaus_pass.__file__).parent / "report/schema.json").read_text())
    stored, new = json.loads((release / "report.json").read_text()), tmp_path / "report.json"
    jsonschema.validate(stored, schema)
    gaus_opt((release / "smooth.mlir").read_text(), f"--gaus-schedule=report={new}")
    assert _keys(stored) <= _keys(json.loads(new.read_text()))
