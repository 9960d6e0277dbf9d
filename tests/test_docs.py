import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs_tables import MARKED_TABLE, renewed, tables

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_examples_of_the_python_api_run():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.S)
    assert examples
    for example in examples:
        assert "assert" in example
        subprocess.run([sys.executable, "-c", example], check=True)  # It may register names.


@each_page
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@each_page
def test_commands_name_modules_that_exist(page):
    for name in re.findall(r"python -m ([\w.]*\w)", page.read_text()):
        path = ROOT / name.replace(".", "/")
        assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), name


def test_the_generated_tables_are_current():
    text = "".join(page.read_text() for page in PAGES)
    assert sorted(match[2] for match in MARKED_TABLE.finditer(text)) == sorted(tables())
    assert renewed(text) == text, "run python -m tests.docs_tables"
