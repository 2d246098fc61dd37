"""Saving a tiny model of each kind, with what it writes, for later releases to load.

python tests/saved_models.py

Run it once for each new format. It never touches the models of an earlier one.
"""

import json
import sys
import tempfile
from pathlib import Path

import toy

import rerank
from rerank import storage

SAVED = Path(__file__).with_name("saved")
TEXT = " ".join(sentence.text for sentence in toy.sentences(4, 11))
_TINY = {"hidden": 16, "embedding": 12, "dense": 16, "arc": 16, "label": 12, "span": 16, "rank": 4}
_TINY |= {"bits": 13, "filters": 16, "most_features": 400}


def outputs(model, folder):
    """All that a model can write, by a name for each use."""
    found, components = {}, model.manifest["components"]
    for preset in ("fast", "balanced", "best") if model.has_tagger else ():
        if model.has_dependencies:
            parsed = model.parse(TEXT, preset=preset, confidence=True)
            found[f"parse {preset}"] = [
                " ".join(f"{w.lemma}/{w.upos}/{w.feats}/{w.head}/{w.deprel}" for w in sentence)
                for sentence in parsed
            ]
            found[f"confidence {preset}"] = [sentence.confidence for sentence in parsed]
        if model.phrase_model:
            found[f"phrases {preset}"] = model.parse(TEXT, preset=preset, phrases=True).to_ptb()
        if preset == model.manifest["preset"]:
            found["tag"] = model.tag(TEXT, preset=preset).to_conllu()
            break
    if model.has_chunks:
        found["chunk"] = model.chunk(TEXT).to_brackets()
    if model.has_morphemes:
        found["segment"] = list(map(str, model.segment([stem + "s" for stem in toy.STEMS[:6]])))
    if "rescorer" in components:
        (path := folder / "lists.jsonl").write_text(toy.recognised(3, 12), "utf-8")
        lists = rerank.rescore(model, path).lists
        found["rescore"] = [own["hypotheses"][0]["text"] for own in lists]
    return found


def _shrink():
    """Every component's default sizes."""
    import rerank.training.run  # noqa: F401

    for name, module in list(sys.modules.items()):
        for owner in [module, *vars(module).values()] if name.startswith("rerank.") else ():
            if isinstance(settings := getattr(owner, "SETTINGS", None), dict):
                settings.update({key: size for key, size in _TINY.items() if key in settings})
                if "hidden" in settings:  # a small network learns slowly
                    settings.update(epochs=150, rate=0.01)


def kinds(folder):
    """The arguments that train each kind."""
    lines = (" ".join(word.form for word in s) + "\n" for s in toy.sentences(300, 7))
    texts = {
        "trees": toy.bracketed(toy.sentences(100)),
        "morphemes": toy.segmented(),
        "underlying": "".join(f"{own}s\t{own}a @@s\n{own}\t{own}\n" for own in toy.STEMS),
        "raw": "".join(lines),
        "hypotheses": toy.recognised(40, 8),
        "dictionary": "".join("\t".join(entry[:3]) + "\n" for entry in toy.entries()),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    train = toy.write(folder / "train.conllu", toy.sentences(100))
    tags = toy.write(
        folder / "tags.conllu", toy.treebank(100, without=["head", "deprel"]).sentences
    )
    sources = {name: folder / name for name in ("morphemes", "raw", "hypotheses", "dictionary")}
    return {
        "dependencies": {"train": train, "preset": "best", **sources},
        "phrases": {"trees": folder / "trees"},
        "tagger": {"train": tags, "preset": "fast"},
        "morphemes": {"morphemes": folder / "underlying"},
    }


def main():
    _shrink()
    (saved := SAVED / f"format{storage.FORMAT}").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        for kind, arguments in kinds(Path(scratch)).items():
            options = {"folds": 2, "grammars": 2, "jobs": 1, "compact": True, "licence": "MIT"}
            model = rerank.train("toy", out=saved / kind, **arguments, **options)
            text = json.dumps(outputs(model, Path(scratch)), indent=1, ensure_ascii=False)
            (saved / f"{kind}.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main()
