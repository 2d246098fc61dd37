"""Train on each phrase-structure treebank with default settings, and score its test set.

python benchmarks/phrases.py TREES_FOLDER MODELS_FOLDER
"""

import sys
import tempfile
from pathlib import Path

from tables import print_columns

import rerank
from rerank.reports.terminal import STEPS

TREEBANKS = ("fr_sequoia", "is_greynir")


def load_or_train(data, models, name):
    folder, out = Path(data, name), Path(models, f"{name}_trees")
    if out.exists():
        return rerank.load(out)
    return rerank.train(name[:2], trees=folder / "train.ptb", dev_trees=folder / "dev.ptb", out=out)


def figures(model, test):
    steps = {STEPS[step].capitalize(): f1 for step, f1 in rerank.oracle(model, test)["f1"].items()}
    with tempfile.TemporaryDirectory() as scratch:
        parsed = Path(scratch, "parsed.ptb")
        parsed.write_text(rerank.Document(model.annotate(model.read([test]))).to_ptb(), "utf-8")
        scores = rerank.evaluate(test, parsed)
        chunked = model.annotate(model.read([test]), trees=False, chunks=True)
        parsed.write_text(rerank.Document(chunked).to_brackets(), "utf-8")
        steps["The chunker: Chunks"] = rerank.evaluate(test, parsed)["Chunks"]["f1"]
    return steps | {
        f"Reranked: {name}": scores[name]["f1"] for name in ("Functions", "Tags", "Exact")
    }


def main(data, models):
    print_columns(
        {
            name: figures(load_or_train(data, models, name), Path(data, name, "test.ptb"))
            for name in TREEBANKS
        }
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
