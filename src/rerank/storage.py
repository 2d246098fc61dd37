"""Model folders: a JSON manifest and a safetensors file a component. Loading runs no code."""

import hashlib
import json
import math
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors.numpy

from rerank.errors import RerankError
from rerank.features.parameters import Parameters

FORMAT = 2
MANIFEST = "manifest.json"
BUNDLED = Path(__file__).parent / "bundled"

Manifest = dict[str, Any]

_FIELDS: dict[str, Any] = {
    **dict.fromkeys(["language", "preset", "hash"], str),
    **dict.fromkeys(["labels", "data"], list),
    **dict.fromkeys(["components", "dev", "taggers", "phrase_taggers"], dict),
    "licence": str | None,
}
_BLOCK = 64
_LEAST_QUANTISED = 4096
_FEATURE_TABLE, _COMPACT_LEVELS = 16_384, 12
_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,63}", re.ASCII)


def _deflated(data: bytes, strategy: int) -> np.ndarray:
    packer = zlib.compressobj(strategy=strategy)
    return np.frombuffer(packer.compress(data) + packer.flush(), np.uint8)


def encode(parameters: Parameters, *, compact: bool = False) -> bytes:
    """Large float32 arrays become 8-bit integers, with a scale for each block of 64.

    Those and other large arrays of such integers are then deflated, and so are the settings.
    If `compact`, a table of features keeps few levels, whose errors cancel as its rows are summed.
    """
    tensors, quantised, deflated = {}, {}, {}
    for name, array in parameters.arrays.items():
        if array.dtype == np.float32 and array.size >= _LEAST_QUANTISED:
            most = _COMPACT_LEVELS if compact and len(array) >= _FEATURE_TABLE else 127
            blocks = np.pad(array.ravel(), (0, -array.size % _BLOCK)).reshape(-1, _BLOCK)
            scales = (np.abs(blocks).max(1, keepdims=True) / most).astype(np.float16)
            steps = np.divide(blocks, scales, out=np.zeros_like(blocks), where=scales > 0)
            tensors[f"{name}/scales"], quantised[name] = scales, array.shape
            array = steps.round().clip(-127, 127).astype(np.int8)
        if array.dtype == np.int8 and array.size >= _LEAST_QUANTISED:
            deflated[name], array = array.shape, _deflated(array.tobytes(), zlib.Z_RLE)
        tensors[name] = np.ascontiguousarray(array)
    header = {"settings": parameters.settings, "quantised": quantised, "deflated": deflated}
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":"))
    tensors["/json.z"] = _deflated(text.encode(), zlib.Z_DEFAULT_STRATEGY)
    return safetensors.numpy.save(tensors)


def decode(data: bytes) -> Parameters:
    arrays = safetensors.numpy.load(data)
    text = arrays.pop("/json", None)  # format 1 deflates nothing
    header = json.loads(
        zlib.decompress(arrays.pop("/json.z").data) if text is None else bytes(text)
    )
    for name, shape in header.get("deflated", {}).items():
        inflated = zlib.decompress(arrays[name].data, bufsize=math.prod(shape))
        arrays[name] = np.frombuffer(bytearray(inflated), np.int8).reshape(shape)
    for name, shape in header["quantised"].items():
        blocks = arrays[name] * arrays.pop(f"{name}/scales").astype(np.float32)
        arrays[name] = blocks.ravel()[: np.prod(shape)].reshape(shape)
    return Parameters(header["settings"], dict(sorted(arrays.items())))


def check_language(language: str) -> str:
    if not _NAME.fullmatch(language):
        raise RerankError(
            f"{language!r} is no language code: use letters, digits, - and _, as in de"
        )
    return language


def user_models() -> Path:
    home = os.environ.get("RERANK_HOME") or platformdirs.user_data_dir("rerank", appauthor=False)
    return Path(home, "models")


def user_stages() -> Path:
    home = os.environ.get("RERANK_HOME") or platformdirs.user_cache_dir("rerank", appauthor=False)
    return Path(home, "stages")


def installed() -> dict[str, Path]:
    """The folder for each language. The user's own model comes before a bundled one."""
    manifests = [path for root in (BUNDLED, user_models()) for path in root.glob(f"*/{MANIFEST}")]
    folders = {path.parent.name: path.parent for path in manifests}
    return {
        language: folders[language] for language in sorted(folders) if _NAME.fullmatch(language)
    }


def find_language(language: str) -> Path:
    folders = installed()
    if language not in folders:
        raise RerankError(
            f"no model for {language!r} (installed: {', '.join(folders) or 'none'}); "
            f"train one with: rerank train --lang {language} --train TREEBANK.conllu"
        )
    return folders[language]


def _file(folder: Path, component: str) -> Path:
    if not _NAME.fullmatch(component):
        raise RerankError(f"{folder / MANIFEST}: {component!r} is no component name")
    return folder / f"{component}.safetensors"


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["format"]
        if version == 1:  # it had only the CRF
            manifest["taggers"] = manifest["phrase_taggers"] = {}
        if version in (1, FORMAT):
            for key, kind in _FIELDS.items():
                if not isinstance(manifest[key], kind):
                    raise TypeError(key)
            return manifest
    except OSError as error:
        raise RerankError(f"{folder}: not a model folder: {MANIFEST}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise RerankError(f"{path}: damaged manifest: {error!r}") from None
    raise RerankError(
        f"{path}: model format {version}, but this rerank reads up to {FORMAT}; upgrade rerank"
    )


def read_component(folder: Path, manifest: Manifest, component: str) -> Parameters:
    path = _file(folder, component)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise RerankError(f"{path}: {error.strerror}") from None
    if hashlib.sha256(data).hexdigest() != manifest["components"].get(component):
        raise RerankError(f"{path}: damaged: its checksum is not the one in {MANIFEST}")
    return decode(data)


def check_destination(folder: Path, *, replace_model: bool) -> None:
    """Refuse a folder that cannot be written, or whose replacement would lose other files."""
    if folder.exists():
        if not folder.is_dir():
            raise RerankError(f"{folder}: is a file, not a folder")
        others = set(folder.iterdir())
        if replace_model and folder / MANIFEST in others:
            components = read_manifest(folder)["components"]
            others -= {folder / MANIFEST, *(_file(folder, name) for name in components)}
        if others:
            raise RerankError(
                f"{folder}: holds other files, such as {min(others).name}; name a new folder"
            )
    parent = next(path for path in folder.resolve().parents if path.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise RerankError(f"{folder}: cannot write in {parent}")


@contextmanager
def new_folder(folder: Path, *, replace_model: bool) -> Iterator[Path]:
    """A folder to fill, which takes the place of `folder` only once it is complete."""
    target = folder.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}-", dir=target.parent))
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        yield new
        check_destination(folder, replace_model=replace_model)
        if target.exists():
            target.rename(old)
        new.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(scratch)


def write_model(
    folder: Path, manifest: Manifest, components: dict[str, Path], *, compact: bool
) -> None:
    """Fill an empty folder from the files of trained components."""
    checksums = {}
    for name, path in components.items():
        data = encode(decode(path.read_bytes()), compact=True) if compact else path.read_bytes()
        _file(folder, name).write_bytes(data)
        checksums[name] = hashlib.sha256(data).hexdigest()
    write_manifest(folder, {"format": FORMAT, **manifest, "components": checksums})


def write_manifest(folder: Path, manifest: Manifest) -> None:
    text = json.dumps(manifest, indent=2, ensure_ascii=False)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")
