"""Train with default settings and score the test sets. German uses the bundled model.

python benchmarks/accuracy.py UD_FOLDER MODELS_FOLDER [TREEBANK...]
"""

import sys
from pathlib import Path

from tables import print_columns

import rerank
from rerank.treebanks.conllu import read_conllu
from rerank.treebanks.metrics import score_sentences

WITH_BEST = ("de_gsd", "hu_szeged", "fr_sequoia")


def figures(model, test):
    gold = read_conllu(test)
    tokens = score_sentences(gold, list(model.annotate(gold)))
    tags = score_sentences(gold, list(model.annotate(gold, trees=False)))
    fast = score_sentences(gold, list(model.annotate(gold, preset="fast")))
    text = score_sentences(gold, model.parse(" ".join(sentence.text for sentence in gold)))
    report = rerank.oracle(model, test)
    found = {
        **{name: tokens[name].f1 for name in ("UPOS", "UFeats", "Lemmas", "UAS", "LAS")},
        **{f"{name} of `rerank tag`": tags[name].f1 for name in ("UPOS", "UFeats")},
        "LAS, `fast`": fast["LAS"].f1,
        **{f"Running text: {name}": text[name].f1 for name in ("Words", "Sentences", "LAS")},
        **{f"{name}: LAS": own["las"] for name, own in report["parsers"].items()},
        "Plain sum: LAS": report["sum"]["las"],
        **{f"{name}: oracle": own["oracle"] for name, own in report["parsers"].items()},
        "Merged: oracle": report["merged"]["curve"]["50"],
        "Merged, with crossovers: oracle": report["merged"]["oracle"],
    }
    if model.manifest["preset"] == "best":
        best = rerank.oracle(model, test, preset="best")
        found["LAS, `best`"] = best["reranked"]["las"]
        found |= {f"{name}: LAS": own["las"] for name, own in best["parsers"].items()}
    return found


def model_for(folder, models):
    """Trained on the treebank in `folder`, unless `models` has it."""
    name, out = folder.name, models / folder.name
    if name == "de_gsd":
        return rerank.load("de")
    if out.exists():
        return rerank.load(out)
    preset = "best" if name in WITH_BEST else "balanced"
    return rerank.train(name[:2], folder, out=out, preset=preset)


def main(data, models, *treebanks):
    folders = [Path(data, name) for name in treebanks or WITH_BEST]
    print_columns(
        {own.name: figures(model_for(own, Path(models)), own / "test.conllu") for own in folders}
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
