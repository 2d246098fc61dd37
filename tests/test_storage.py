import hashlib
import json
import shutil
import zlib

import numpy as np
import pytest
import safetensors.numpy
import saved_models
import toy

import rerank
from rerank import storage
from rerank.features.parameters import Parameters
from rerank.taggers.crf_tagger import CrfTagger


@pytest.mark.parametrize("shape", [(0,), (7,), (100, 77), (5000,)])
def test_round_trip(shape):
    weights = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    weights[:70] = 0
    arrays = {
        "weights": weights,
        "exact": weights.astype(float),
        "hashes": np.arange(9, dtype=np.uint32),
    }
    settings, found = storage.decode(storage.encode(Parameters({"wört": [1]}, arrays)))
    assert settings == {"wört": [1]}
    assert {name: (a.dtype, a.shape) for name, a in found.items()} == {
        n: (a.dtype, a.shape) for n, a in arrays.items()
    }
    np.testing.assert_allclose(found["weights"], weights, atol=0.02)
    assert (found["exact"] == weights).all()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("manifest.json", lambda data: data[:50], "damaged manifest"),
        ("manifest.json", lambda data: b"[]", "damaged manifest"),
        (
            "manifest.json",
            lambda data: json.dumps(json.loads(data) | {"labels": 3}).encode(),
            "damaged manifest",
        ),
        (
            "manifest.json",
            lambda data: data.replace(b'"format": 2', b'"format": 99'),
            "upgrade rerank",
        ),
        ("sparse.safetensors", lambda data: data[:-1], "sparse.safetensors: damaged"),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, name, damage, message):
    folder = shutil.copytree(model.folder, tmp_path / "copy")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(rerank.RerankError, match=message):
        rerank.load(folder).parse("Des bakes rimot.")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"components": {"../../secret": "0"}}, "is no component name"),
        ({"components": {"/etc/passwd": "0"}}, "is no component name"),
        ({"components": {"reranker_fast": "0"}}, "'segmenter' is missing"),
        ({"labels": ["root"]}, "labels are not the parsers'"),
        ({"taggers": {"balanced": ["new"]}}, "taggers are unknown"),
        ({"taggers": {"balanced": "crf"}}, "damaged manifest"),
        ({"dev": {"LAS": "high"}}, "damaged manifest"),
        ({"data": [{"role": "train"}]}, "'file' is missing"),
    ],
)
def test_an_altered_manifest_is_refused(model, tmp_path, change, message):
    folder = shutil.copytree(model.folder, tmp_path / "copy")
    storage.write_manifest(folder, model.manifest | change)
    with pytest.raises(rerank.RerankError, match=message):
        rerank.load(folder).parse("Des bakes rimot.")


@pytest.mark.parametrize("name", ["manifest.json", "neural.safetensors"])
def test_a_file_without_end_is_not_read(model, tmp_path, name):
    folder = shutil.copytree(model.folder, tmp_path / "copy")
    (folder / name).unlink()
    (folder / name).symlink_to("/dev/zero")
    with pytest.raises(rerank.RerankError, match=f"{name}: damaged: not a plain file"):
        rerank.load(folder).parse("Des bakes rimot.")


@pytest.mark.parametrize(
    "header",
    [
        {"deflated": {"a": [10**6, 10**6]}},
        {"deflated": {"a": [10]}},  # it inflates to far more
        {"deflated": {"a": [-1]}},
        {"quantised": {"a": [10**12]}},
        {"settings": {"bits": 60}},
        {"settings": {"layers": 10**9}},
    ],
)
def test_absurd_sizes_are_refused(header):
    text = json.dumps({"settings": {}, "quantised": {}} | header).encode()
    tensors = {"a": zlib.compress(bytes(10**6)), "/json": text}
    data = safetensors.numpy.save({k: np.frombuffer(v, np.uint8) for k, v in tensors.items()})
    with pytest.raises(rerank.RerankError, match="damaged"):
        storage.decode(data)


def test_format_1_loads(model, tmp_path):
    """It deflated nothing, had one tagger, and named no taggers."""
    folder = shutil.copytree(model.folder, tmp_path / "copy")
    manifest = {k: v for k, v in model.manifest.items() if not k.endswith("taggers")}
    tagger = CrfTagger.train([toy.treebank(30)], CrfTagger.SETTINGS | {"bits": 12}, 1)
    del tagger.settings["salient"], tagger.settings["weight"]
    header = json.dumps({"settings": tagger.settings, "quantised": {}}).encode()
    data = safetensors.numpy.save(tagger.arrays | {"/json": np.frombuffer(header, np.uint8)})
    (folder / "tagger.safetensors").write_bytes(data)
    newer = ("tagger_", "corrector_", "confidence_", "chunker")
    components = {k: v for k, v in manifest["components"].items() if not k.startswith(newer)}
    components["tagger"] = hashlib.sha256(data).hexdigest()
    storage.write_manifest(folder, manifest | {"format": 1, "components": components})
    old, text = rerank.load(folder), "Des bakes rimot dem tuvom."
    assert old.parse(text).to_conllu() == model.parse(text).to_conllu()
    with pytest.raises(rerank.RerankError, match="train it again"):
        old.parse(text, confidence=True)


@pytest.mark.parametrize(
    "path", sorted(saved_models.SAVED.glob("*/*.json")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_saved_model_writes_what_it_wrote(path, tmp_path):
    model, expected = rerank.load(path.with_suffix("")), json.loads(path.read_text("utf-8"))
    assert all(map(model.component, model.manifest["components"]))
    found = saved_models.outputs(model, tmp_path)
    for use, own in expected.items():
        assert found[use] == (pytest.approx(own, abs=0.02) if "confidence" in use else own)


def test_this_format_has_saved_models():
    assert len(list(saved_models.SAVED.glob(f"format{storage.FORMAT}/*.json"))) == 4
