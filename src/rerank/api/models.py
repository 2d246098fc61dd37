"""Finding models, and naming files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rerank.errors import RerankError

if TYPE_CHECKING:
    from rerank.model import Model

File = str | os.PathLike[str]
Files = File | Sequence[File]


def paths(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else [Path(file) for file in files]


def load(name: File, device: str = "cpu") -> "Model":
    """The installed model for a language code, or else the model in a folder."""
    from rerank import storage

    is_code = isinstance(name, str) and Path(name).name == name
    if (
        isinstance(name, str)
        and is_code
        and (name in storage.installed() or not storage.surviving(Path(name)).exists())
    ):
        name = storage.find_language(name)
    folder = storage.surviving(Path(name))
    manifest = storage.read_manifest(folder)  # before torch, which is slow to import
    from rerank.model import Model

    return Model(folder, device, manifest)


def models() -> dict[str, dict[str, Any]]:
    """For each installed language, the model's manifest and its `folder`; or an `error`."""
    from rerank import storage

    found = {}
    for language, folder in storage.installed().items():
        try:
            found[language] = {**storage.read_manifest(folder), "folder": str(folder)}
        except RerankError as error:
            found[language] = {"error": str(error), "folder": str(folder)}
    return found
