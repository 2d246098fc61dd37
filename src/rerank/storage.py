"""Model folders: a JSON manifest and a safetensors file a component. Loading runs no code."""

import hashlib
import json
import math
import os
import re
import zlib
from functools import cache
from operator import index
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors.numpy

from rerank.errors import RerankError, naming
from rerank.features.parameters import Parameters

FORMAT = 2
MANIFEST, ASIDE = "manifest.json", "old"
BUNDLED = Path(__file__).parent / "bundled"

Manifest = dict[str, Any]

SHIPMENTS: list[dict[str, bytes]] = []
"""On a cluster's worker, the files of the models that were sent to it, by checksum."""
MAX_BYTES = 2**31
"""Of a component, on disk and unpacked."""
_MAX_MANIFEST = 2**24
_LIMITS = {"bits": 26} | dict.fromkeys(
    "beam embedding filters grammars heads hidden iterations layers list_size".split(), 4096
)

_NAMES = {str: [str]}
# A list stands for any number of its item, and a key `str` for any key.
_SCHEMA: dict[Any, Any] = {
    **dict.fromkeys(["language", "preset", "hash"], str),
    "licence": str | None,
    "labels": [str],
    "data": [{"role": str, "file": str, "words": int}],
    "components": {str: str},
    "dev": {str: int | float},
    "taggers": _NAMES,
    "phrase_taggers": _NAMES,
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


def _inflated(array: np.ndarray, most: int) -> bytes:
    unpacker = zlib.decompressobj()
    data = unpacker.decompress(array.data, most + 1)
    if len(data) > most or not unpacker.eof:
        raise ValueError("an array is not of its stated size")
    return data


def _decode(data: bytes) -> Parameters:
    arrays = safetensors.numpy.load(data)
    text = arrays.pop("/json", None)  # format 1 deflates nothing
    header = json.loads(
        _inflated(arrays.pop("/json.z"), MAX_BYTES // 4) if text is None else text.tobytes()
    )
    deflated, settings = header.get("deflated", {}), header["settings"]
    sizes = {name: math.prod(map(index, shape)) for name, shape in deflated.items()}
    if sum(map(abs, sizes.values())) > MAX_BYTES or min(sizes.values(), default=0) < 0:
        raise ValueError("its arrays are of an absurd size")
    for name, most in _LIMITS.items():
        if isinstance(value := settings.get(name), int) and not 0 <= value <= most:
            raise ValueError(f"its setting {name!r} is of an absurd size")
    for name, shape in deflated.items():
        inflated = bytearray(_inflated(arrays[name], sizes[name]))
        arrays[name] = np.frombuffer(inflated, np.int8).reshape(shape)
    for name, shape in header["quantised"].items():
        scales = arrays.pop(f"{name}/scales").astype(np.float32).reshape(-1, 1)
        blocks = arrays[name].reshape(len(scales), _BLOCK) * scales
        arrays[name] = blocks.ravel()[: math.prod(map(index, shape))].reshape(shape)
    return Parameters(settings, dict(sorted(arrays.items())))


def decode(data: bytes, name: object = "component") -> Parameters:
    try:
        return _decode(data)
    except Exception as error:  # safetensors, zlib, JSON and numpy each have their own
        cause = str(error).partition("\n")[0][:200]
        raise RerankError(f"{name}: damaged: {cause}") from None


@cache
def code_digest(ignored: tuple[str, ...] = ()) -> str:
    """Of rerank's source, but for the `ignored` files and folders."""
    paths = sorted(Path(__file__).parent.rglob("*.py"), key=Path.as_posix)
    kept = (path for path in paths if not {path.name, path.parent.name} & set(ignored))
    return hashlib.sha256("".join(path.read_text("utf-8") for path in kept).encode()).hexdigest()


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


def scratch_folder(folder: Path) -> Path:
    """Where a run builds what will take the place of `folder`."""
    target = folder.resolve()
    return target.with_name(f".{target.name}.rerank-partial")


def surviving(folder: Path) -> Path:
    """The folder or, if a run was killed just as it had moved that aside, where it is now."""
    return (
        aside
        if not folder.exists() and (aside := scratch_folder(folder) / ASIDE).exists()
        else folder
    )


def installed() -> dict[str, Path]:
    """The folder for each language. The user's own model comes before a bundled one."""
    folders = {}
    for root in (BUNDLED, user_models()):
        # The name of a scratch folder has that of its model between dots.
        for language in {path.name.strip(".").partition(".")[0] for path in root.glob("*")}:
            if _NAME.fullmatch(language) and (surviving(root / language) / MANIFEST).exists():
                folders[language] = surviving(root / language)
    return dict(sorted(folders.items()))


def find_language(language: str) -> Path:
    folders = installed()
    if language not in folders:
        raise RerankError(
            f"no model for {language!r} (installed: {', '.join(folders) or 'none'}); "
            f"train one with: rerank train --lang {language} --train TREEBANK.conllu"
        )
    return folders[language]


def component_file(folder: Path, component: str) -> Path:
    if not _NAME.fullmatch(component):
        raise RerankError(f"{folder / MANIFEST}: {component!r} is no component name")
    return folder / f"{component}.safetensors"


def _check(value: Any, schema: Any, place: str) -> None:
    if not isinstance(value, type(schema) if isinstance(schema, list | dict) else schema):
        raise ValueError(f"{place} has a value of the wrong kind")
    if isinstance(schema, list):
        for item in value:
            _check(item, schema[0], place)
    elif isinstance(schema, dict):
        for key in value if str in schema else schema:
            if key not in value:
                raise ValueError(f"{key!r} is missing")
            _check(value[key], schema.get(key, schema.get(str)), repr(key))


def _read(path: Path, most: int) -> bytes:
    with naming(path):
        if path.stat().st_size > most or not path.is_file():
            raise RerankError(f"{path}: damaged: not a plain file of up to {most:,} bytes")
        return path.read_bytes()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    with naming(f"{folder}: not a model folder: {MANIFEST}"):
        path.stat()
    try:
        manifest = json.loads(_read(path, _MAX_MANIFEST))
        _check(manifest, {"format": int}, "the file")
        if not 1 <= (version := manifest["format"]) <= FORMAT:
            raise RerankError(
                f"{path}: model format {version}, but this rerank reads up to {FORMAT}; "
                "upgrade rerank"
            )
        if version == 1:  # it had only the CRF
            manifest["taggers"] = manifest["phrase_taggers"] = {}
        _check(manifest, _SCHEMA, "the file")
        json.dumps(manifest, ensure_ascii=False).encode()  # an escape may be half a character
    except (ValueError, RecursionError) as error:
        raise RerankError(f"{path}: damaged manifest: {error}") from None
    for name in manifest["components"]:
        component_file(folder, name)
    return manifest


def read_files(folder: Path, manifest: Manifest) -> dict[str, bytes]:
    """A model's components as they are saved, by checksum."""
    return {own: _checked(folder, manifest, name) for name, own in manifest["components"].items()}


def _checked(folder: Path, manifest: Manifest, component: str) -> bytes:
    path, checksum = component_file(folder, component), manifest["components"].get(component)
    if checksum is None:
        raise RerankError(f"{folder / MANIFEST}: damaged manifest: {component!r} is missing")
    data = next((own[checksum] for own in SHIPMENTS if checksum in own), None)
    data = data or _read(path, MAX_BYTES)
    if hashlib.sha256(data).hexdigest() != checksum:
        raise RerankError(f"{path}: damaged: its checksum is not the one in {MANIFEST}")
    return data


def read_component(folder: Path, manifest: Manifest, component: str) -> Parameters:
    return decode(_checked(folder, manifest, component), component_file(folder, component))


def write_model(
    folder: Path, manifest: Manifest, components: dict[str, Path], *, compact: bool
) -> None:
    """Fill an empty folder from the files of trained components."""
    checksums = {}
    for name, path in components.items():
        data = encode(decode(path.read_bytes()), compact=True) if compact else path.read_bytes()
        with naming(component_file(folder, name)):
            component_file(folder, name).write_bytes(data)
        checksums[name] = hashlib.sha256(data).hexdigest()
    write_manifest(folder, {"format": FORMAT, **manifest, "components": checksums})


def write_manifest(folder: Path, manifest: Manifest) -> None:
    text = json.dumps(manifest, indent=2, ensure_ascii=False)
    with naming(folder / MANIFEST):
        (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")
