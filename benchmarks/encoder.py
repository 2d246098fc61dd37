"""Parsing with XLM-R base at `best`, on test sets. German uses the bundled model's teacher.

python benchmarks/encoder.py UD_FOLDER MODELS_FOLDER
"""

import sys
from pathlib import Path

from tables import print_columns
from tagging import ENCODER

import rerank
from rerank.treebanks.conllu import read_conllu
from rerank.treebanks.metrics import score_sentences


def main(data, models, *treebanks):
    columns = {}
    for name in treebanks or ("de_gsd", "hu_szeged", "fr_sequoia"):
        out = Path(models, f"{name}_encoder")
        if not out.exists() and name != "de_gsd":
            rerank.train(
                name[:2], Path(data, name), encoder=ENCODER, preset="best", folds=3, out=out
            )
        gold = read_conllu(Path(data, name, "test.conllu"))
        scores = score_sentences(gold, list(rerank.load(out).annotate(gold, preset="best")))
        columns[name] = {row: scores[row].f1 for row in ("UPOS", "UFeats", "Lemmas", "UAS", "LAS")}
    print_columns(columns)


if __name__ == "__main__":
    main(*sys.argv[1:])
