"""Files. An input is in UTF-8, and an output is replaced in one step or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gaus_pass.model.errors import GausError
from gaus_pass.support.guard import unwinding

NOT_UTF_8 = "the file is in another encoding; save it as UTF-8"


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
    with replacing({path: data}):
        pass


@contextmanager
def replacing(files: Mapping[str, bytes]) -> Iterator[None]:
    """Writes drafts of `files`, and puts them in place only if that and the body succeed."""
    with unwinding(), ExitStack() as scratches:
        drafts = {}
        for path in sorted(files, key=_is_stream):  # What goes to a stream cannot be taken back.
            with _naming(path):
                if _is_stream(path):
                    Path(path).write_bytes(files[path])
                    continue
                target = Path(os.path.realpath(path))
                scratch = tempfile.TemporaryDirectory(prefix=".gaus-opt-", dir=target.parent)
                drafts[path] = draft = Path(scratches.enter_context(scratch), "output")
                draft.write_bytes(files[path])
                if target.exists():
                    shutil.copymode(target, draft)
        yield
        for path, draft in drafts.items():
            with _naming(path):
                draft.replace(os.path.realpath(path))


def _is_stream(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise GausError(f"cannot write '{path}': {error.strerror}") from error
