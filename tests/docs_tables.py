"""Writes the manual's tables of options and rewrites from the code: python -m tests.docs_tables."""

import inspect
import re
from dataclasses import fields
from pathlib import Path
from typing import Literal, get_args, get_origin

from gaus_hls.transforms.catalog import REWRITES
from gaus_pass.mlir.adapter.protocol import adapters_by_name
from gaus_pass.mlir.passes.registry import load_pass
from gaus_pass.options import Options

DOCS = Path(__file__).parents[1] / "docs"
MARKED_TABLE = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(heads, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [heads, ["---"] * len(heads), *rows])


def _option_row(option):
    meaning, _, default = option.metadata["help"].partition(" Default: ")
    default = default.rstrip(".") or "none"
    if option.default is not None:
        default = f"`{str(option.default).lower()}`"
    is_literal = get_origin(option.type) is Literal
    if choices := get_args(option.type) if is_literal else option.metadata.get("choices"):
        meaning += f" One of {', '.join(f'`{each}`' for each in choices)}."
    return f"`{option.name.replace('_', '-')}`", default, meaning


def _options(classes):
    rows = [_option_row(option) for each in classes for option in fields(each)]
    return _table(["Option", "Default", "Meaning"], rows)


def _rewrite_row(name, rewrite):
    # The first two parameters are the function and its environment.
    _, _, *options = inspect.signature(rewrite).parameters.values()
    words = (
        each.name if each.default in (None, ()) else f"{each.name}={str(each.default).lower()}"
        for each in options
    )
    spelled = f"{name}{{{' '.join(words)}}}" if options else name
    return f"`{spelled}`", " ".join(rewrite.__doc__.split())


def tables():
    """Each table, by the name in its marker."""
    adapters = adapters_by_name(())
    rewrites = [_rewrite_row(*each) for each in sorted(REWRITES.items())]
    return {
        "options": _options([Options]),
        "apply": _options(load_pass("gaus-apply").option_classes(adapters)),
        "prepare": _options(load_pass("gaus-prepare").option_classes(adapters)),
        "rewrites": _table(["Rewrite, with its defaults", "Effect"], rewrites),
    }


def renewed(text):
    found = tables()
    return MARKED_TABLE.sub(lambda match: match[1] + found[match[2]] + match[3], text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(renewed(page.read_text()))
