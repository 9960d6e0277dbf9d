"""What a frontend is given and gives back. It registers in `gaus_pass.frontends`, by its suffix."""

from collections.abc import Callable
from typing import NamedTuple

from gaus_pass.mlir.ir.diagnostics import Severity


class Position(NamedTuple):
    """A place in a file; lines and columns count from 1."""

    file: str
    line: int
    column: int


class InputOptions(NamedTuple):
    """`--top`, `-I` and `-D`."""

    top: str | None = None
    includes: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()


class SourceMessage(NamedTuple):
    severity: Severity
    text: str
    position: Position | None


class Translation(NamedTuple):
    """MLIR whose locations name the user's files. After an error it is empty."""

    text: bytes
    messages: tuple[SourceMessage, ...] = ()
    has_unregistered_ops: bool = False


#: It takes the path of a file, and its bytes.
Frontend = Callable[[str, bytes, InputOptions], Translation]
