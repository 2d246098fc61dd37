"""Reading and writing text: files, gzipped files and the standard streams."""

import codecs
import gzip
import os
import re
import shutil
import sys
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import regex

from rerank.errors import RerankError, naming

STDIN = "-"
# NUL is how UTF-16 without a BOM shows; a surrogate stands for bytes that could not be decoded.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
MAX_MARKS = 1000
"""On one letter. Composing them takes quadratic time."""
_MARKS = rf"(?<!\p{{M}})\p{{M}}{{{MAX_MARKS + 1}}}"
_MARK_BAD = "rerank.mark"
codecs.register_error(_MARK_BAD, lambda error: ("\udc80", error.end))


def display_name(path: str | Path) -> str:
    return "<stdin>" if str(path) == STDIN else str(path)


def text_lines(file: TextIO, name: str, encoding: str | None, longest: int) -> Iterator[str]:
    """Each line with its own ending, so that offsets stay true; in pieces if it is over `longest`.

    An `encoding` is one that the user can choose.
    """
    number, last = 0, "\n"
    try:
        for piece in iter(partial(file.readline, longest), ""):
            number += last == "\n" or (last == "\r" and piece != "\n")
            if _NOT_TEXT.search(piece):
                raise UnicodeError
            if len(piece) > MAX_MARKS and regex.search(_MARKS, piece):
                raise RerankError(f"{name}:{number}: over {MAX_MARKS} combining marks in a row")
            last = piece[-1]
            yield piece
    except UnicodeError:
        advice = "name its encoding with --encoding" if encoding else "save the file as UTF-8"
        raise RerankError(
            f"{name}:{number or 1}: not {encoding or 'UTF-8'} text, or a NUL byte; {advice}"
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RerankError(f"{name}:{number + 1}: damaged gzip file: {error}") from None


def _opener(path: str | Path) -> Callable[..., Any]:
    return gzip.open if str(path).lower().endswith(".gz") else open


def read_lines(path: str | Path, encoding: str | None = None, longest: int = -1) -> Iterator[str]:
    """The `text_lines` of a file. Without an `encoding`, its format demands UTF-8."""
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        "".encode(codec)
    except (LookupError, ValueError):
        raise RerankError(f"--encoding {encoding}: no such encoding of text") from None
    options = {"encoding": codec, "errors": _MARK_BAD, "newline": ""}
    with naming(name := display_name(path)):
        target = os.dup(sys.stdin.fileno()) if str(path) == STDIN else path
        with _opener(path)(target, "rt", **options) as file:
            lines = text_lines(file, name, encoding, longest)
            yield from (line.removeprefix("\ufeff") for line in islice(lines, 1))
            yield from lines


def check_files(inputs: list[Path], output: Path | None) -> list[Path]:
    """Refuse missing input, and an output that would replace input, before any work is done."""
    for path in inputs:
        status = os.fstat(sys.stdin.fileno()) if str(path) == STDIN else path.stat()
        if output and output.is_file() and os.path.samestat(status, output.stat()):
            raise RerankError(f"{output}: the output would replace the input; name another file")
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise RerankError(f"{output}: not a file in an existing folder")
    return inputs


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new file to write, which takes the place of `path` only once it is complete."""
    target = path.resolve()
    new = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.partial")
    with naming(path):
        try:
            new.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, new)
            yield new
            new.replace(target)
        finally:
            new.unlink(missing_ok=True)


def write_text(pieces: Iterable[str], path: Path | None) -> None:
    """Write to standard output, or to a file that changes only once all is written."""
    if path is None or str(path) == STDIN:
        for piece in pieces:
            with naming("standard output"):
                sys.stdout.write(piece)
                sys.stdout.flush()
        return
    # A device or a pipe cannot be replaced.
    direct = path.exists() and not path.is_file()
    with (
        naming(path),
        nullcontext(path) if direct else replacing(path) as target,
        _opener(path)(target, "wt", encoding="utf-8", newline="\n") as file,
    ):
        file.writelines(pieces)
