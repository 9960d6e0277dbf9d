"""Output files, which are replaced in one step or not at all."""

import os
import shutil
import tempfile
from pathlib import Path

from gaus_pass.model.errors import GausError
from gaus_pass.support.guard import unwinding


def check_writable(path: str) -> None:
    """Finds a mistyped path before a long run, and not after it."""
    target = Path(os.path.realpath(path))
    if os.path.isdir(target):
        raise GausError(f"cannot write '{path}': it is a directory")
    if _is_stream(path):
        return
    if not os.path.isdir(target.parent):
        raise GausError(f"cannot write '{path}': its directory does not exist")
    if not os.access(target.parent, os.W_OK):
        raise GausError(f"cannot write '{path}': its directory is read-only")


def write_file(path: str, data: bytes) -> None:
    """A reader sees the old file or the new one, and never a part."""
    if _is_stream(path):
        Path(path).write_bytes(data)
        return
    try:
        _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise GausError(f"cannot write '{path}': {error.strerror}") from error


def _is_stream(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


def _replace(target: Path, data: bytes) -> None:
    with (
        unwinding(),
        tempfile.TemporaryDirectory(prefix=".gaus-opt-", dir=target.parent) as scratch,
    ):
        draft = Path(scratch, "output")
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
