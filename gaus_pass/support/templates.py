"""The templates of generated code."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2


def code_templates(package: str) -> "jinja2.Environment":
    """Those in the folder of `package`. They escape nothing, so they are not for a page."""
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
