import hashlib
import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import toy

import rerank
from rerank import destination, storage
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


def test_a_failed_save_leaves_the_old_model(model, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "copy")
    with (
        pytest.raises(KeyboardInterrupt),
        destination.new_folder(folder, replace_model=True) as new,
    ):
        (new / "half").touch()
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [folder]
    assert rerank.load(folder).manifest == model.manifest


def test_a_model_is_not_replaced_with_other_files_in_its_folder(model, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "copy")
    destination.check_destination(folder, replace_model=True)
    (folder / "notes.txt").touch()
    with pytest.raises(rerank.RerankError, match=r"notes\.txt"):
        destination.check_destination(folder, replace_model=True)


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
