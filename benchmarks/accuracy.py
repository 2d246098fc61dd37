"""Train with default settings and score the test sets. German uses the bundled model.

python benchmarks/accuracy.py UD_FOLDER MODELS_FOLDER [TREEBANK...]
"""

import sys
from pathlib import Path

from tables import print_columns

import rerank
from rerank.treebanks.conllu import read_conllu
from rerank.treebanks.metrics import score_sentences

TREEBANKS = ("de_gsd", "hu_szeged", "fr_sequoia", "ko_gsd", "ru_taiga")
WITH_BEST = TREEBANKS[:3]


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


def main(data, models, *treebanks):
    columns = {}
    for name in treebanks or TREEBANKS:
        folder, out = Path(data, name), Path(models, name)
        if name == "de_gsd":
            model = rerank.load("de")
        elif out.exists():
            model = rerank.load(out)
        else:
            model = rerank.train(
                name[:2], folder, out=out, preset="best" if name in WITH_BEST else "balanced"
            )
        columns[name] = figures(model, folder / "test.conllu")
    print_columns(columns)


if __name__ == "__main__":
    main(*sys.argv[1:])
