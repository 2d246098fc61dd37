"""Putting a new folder in place, whole or not at all, and without losing what was there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rerank.errors import RerankError, naming
from rerank.storage import ASIDE, MANIFEST, component_file, read_manifest, scratch_folder

_LOCK, _NEW = "lock", "new"


def check_destination(folder: Path, *, replace_model: bool) -> None:
    """Refuse a folder that cannot be written, or whose replacement would lose other files."""
    if folder.exists():
        if not folder.is_dir():
            raise RerankError(f"{folder}: is a file, not a folder")
        others = set(folder.iterdir())
        if replace_model and folder / MANIFEST in others:
            components = read_manifest(folder)["components"]
            others -= {folder / MANIFEST, *(component_file(folder, name) for name in components)}
        if others:
            raise RerankError(
                f"{folder}: holds other files, such as {min(others).name}; name a new folder"
            )
    parent = next(path for path in folder.resolve().parents if path.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise RerankError(f"{folder}: cannot write in {parent}")


def _clear(scratch: Path, target: Path) -> None:
    """Also of a run that was killed, perhaps while it swapped the folders."""
    if (scratch / ASIDE).exists() and not target.exists():
        (scratch / ASIDE).rename(target)
    for name in (_NEW, ASIDE):
        shutil.rmtree(scratch / name, ignore_errors=True)


@contextmanager
def new_folder(folder: Path, *, replace_model: bool) -> Iterator[Path]:
    """A folder to fill, which takes the place of `folder` at the end. Other runs are kept out."""
    target, scratch = folder.resolve(), scratch_folder(folder)
    lock = FileLock(scratch / _LOCK)
    with naming(folder):
        scratch.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise RerankError(f"{folder}: another run is writing it; name another folder") from None
    try:
        with naming(folder):
            _clear(scratch, target)
            check_destination(folder, replace_model=replace_model)
            (scratch / _NEW).mkdir()
        yield scratch / _NEW
        with naming(folder):
            check_destination(folder, replace_model=replace_model)
            if target.exists():
                target.rename(scratch / ASIDE)
            (scratch / _NEW).rename(target)
    finally:
        _clear(scratch, target)
        lock.release()
        with suppress(OSError):  # the next run may have moved in
            (scratch / _LOCK).unlink(missing_ok=True)
            scratch.rmdir()
