"""Morpheme analysis on test sets, and what it adds to the tagger.

python benchmarks/morphemes.py DATA MODELS_FOLDER [ROW...]
"""

import sys
import time
from pathlib import Path

import torch
from tables import print_rows
from tagging import train_taggers

import rerank
from rerank.treebanks.conllu import read_conllu
from rerank.treebanks.files import read_lines
from rerank.treebanks.metrics import score_sentences
from rerank.treebanks.morphemes import parse_analyses, score_analyses

# The folder, the prefix of its dev and test files, and the dictionary.
RUNS = {
    "ru_lemmas": ("ru_tikhonov", "", None),
    "ru_forms": ("ru_tikhonov", "forms_", "pymorphy3"),
    "cs": ("cs_sigmorphon", "", None),
    "mn": ("mn_sigmorphon", "", None),
}
METRICS = ("Words", "Letters", "Boundaries", "Morphemes")


def segmentation(data, models, name):
    corpus, prefix, dictionary = RUNS[name]
    folder, out = Path(data, "morphemes", corpus), Path(models, f"{name}_morphemes")
    if not out.exists():
        files = {"morphemes": folder / "train.tsv", "dev_morphemes": folder / f"{prefix}dev.tsv"}
        rerank.train(name[:2], **files, dictionary=dictionary, out=out)
    model, gold = (
        rerank.load(out),
        list(parse_analyses(read_lines(folder / f"{prefix}test.tsv"), "")),
    )
    model.segment(gold[0].word * 2)  # loads the model
    start = time.perf_counter()
    analyses = model.segment([analysis.word for analysis in gold])
    speed, scores = len(gold) / (time.perf_counter() - start), score_analyses(gold, analyses)
    cells = [f"{scores[metric].f1:.2f}" if metric in scores else "" for metric in METRICS]
    return [f"`{corpus}/{prefix}test`", dictionary or "", *cells, f"{speed:,.0f}"]


def tagging(data, models, source):
    folder, lemmas = Path(data, "ud/ru_taiga"), Path(data, "morphemes/ru_tikhonov")
    options = {"morphemes": lemmas / "train.tsv", "dev_morphemes": lemmas / "dev.tsv"}
    out = Path(models, f"ru_taiga_tagger_{source}")
    model = train_taggers(folder, out, options if source == "morphemes" else {})
    known = {word.form for s in read_conllu(folder / "train.conllu") for word in s}
    gold = read_conllu(folder / "test.conllu")
    scores = score_sentences(gold, list(model.annotate(gold, trees=False)), known)
    names = ("Morphology", "Unknown Morphology", "Unknown UPOS")
    return [source, *(f"{100 - scores[name].f1:.2f}" for name in names)]


def main(data, models, *names):
    torch.set_num_threads(1)
    rows = [segmentation(data, models, name) for name in names or RUNS if name in RUNS]
    print_rows(["Test set", "Dictionary", *METRICS, "Words a second"], rows)
    if not names or "tagging" in names:
        rows = [tagging(data, models, source) for source in ("none", "morphemes")]
        print_rows(["Source", "All words", "Unknown words", "Unknown words, UPOS"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
