"""Reading and writing text: files, gzipped files and the standard streams."""

import gzip
import os
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from rerank.errors import RerankError

STDIN = "-"
# NUL is how UTF-16 without a BOM shows; the surrogates stand for bytes that are not UTF-8.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def display_name(path: str | Path) -> str:
    return "<stdin>" if str(path) == STDIN else str(path)


def check_text(line: str, name: str, number: int) -> str:
    if _NOT_TEXT.search(line):
        raise RerankError(f"{name}:{number}: not UTF-8 text, or a NUL byte; save the file as UTF-8")
    return line


def _opener(path: str | Path) -> Callable[..., Any]:
    return gzip.open if str(path).lower().endswith(".gz") else open


def read_lines(path: str | Path) -> Iterator[str]:
    """The lines of a UTF-8 file, each with its own line ending, so that offsets stay true."""
    name = display_name(path)
    target = os.dup(sys.stdin.fileno()) if str(path) == STDIN else path
    number = 0
    try:
        with _opener(path)(
            target, "rt", encoding="utf-8-sig", errors="surrogateescape", newline=""
        ) as file:
            for number, line in enumerate(file, 1):
                yield check_text(line, name, number)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RerankError(f"{name}:{number + 1}: damaged gzip file: {error}") from None
    except OSError as error:
        raise RerankError(f"{name}: {error.strerror}") from None


def check_files(inputs: list[Path], output: Path | None) -> list[Path]:
    """Refuse missing input, and an output that would replace input, before any work is done."""
    for path in inputs:
        status = os.fstat(sys.stdin.fileno()) if str(path) == STDIN else path.stat()
        if output and output.is_file() and os.path.samestat(status, output.stat()):
            raise RerankError(f"{output}: the output would replace the input; name another file")
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise RerankError(f"{output}: not a file in an existing folder")
    return inputs


def write_text(pieces: Iterable[str], path: Path | None) -> None:
    """Write to standard output, or to a file that changes only once all is written."""
    if path is None or str(path) == STDIN:
        sys.stdout.writelines(pieces)
        return
    # A device or a pipe cannot be replaced.
    direct = path.exists() and not path.is_file()
    target = path if direct else path.resolve()
    partial = target if direct else target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with _opener(path)(partial, "wt", encoding="utf-8", newline="\n") as file:
            if not direct and target.exists():
                shutil.copymode(target, partial)
            file.writelines(pieces)
        if not direct:
            partial.replace(target)
    except OSError as error:
        raise RerankError(f"{path}: {error.strerror}") from None
    finally:
        if not direct:
            partial.unlink(missing_ok=True)
