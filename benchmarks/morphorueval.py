"""Russian tagging by the score of MorphoRuEval-2017.

python benchmarks/morphorueval.py CORPUS_FOLDER MODELS_FOLDER
"""

import sys
from pathlib import Path

from tables import print_rows
from tagging import ENCODER

import rerank
from rerank.treebanks.conllu import read_conllu
from rerank.treebanks.sentence import words_of

GENRES = ("fiction", "news", "social")
NOMINAL = ("Gender", "Number", "Case")
CATEGORIES = {
    **dict.fromkeys(("NOUN", "PRON", "DET"), NOMINAL),
    "ADJ": (*NOMINAL, "Variant", "Degree"),
    "VERB": ("Gender", "Number", "VerbForm", "Mood", "Tense"),
    "NUM": ("Gender", "Case", "NumForm"),
    "ADV": ("Degree",),
}
UNSCORED_ADVERBS = ("как", "когда", "пока", "так", "где")
PASSES_FOR = {
    ("PROPN", "NOUN"),
    ("Short", "Brev"),
    ("Brev", "Short"),
    ("Pres", "Notpast"),
    ("Fut", "Notpast"),
}


def is_right(gold, word):
    wanted, given = gold.tag.features(), word.tag.features()
    pairs = [(given.get(name), wanted[name]) for name in CATEGORIES[gold.upos] if name in wanted]
    return all(a == b or (a, b) in PASSES_FOR for a, b in [(word.upos, gold.upos), *pairs])


def accuracy(model, path):
    gold = read_conllu(path)
    right = [
        is_right(own, word)
        for own, word in zip(words_of(gold), words_of(model.annotate(gold, trees=False)))
        if own.upos in CATEGORIES
        and not (own.upos == "ADV" and own.form.lower() in UNSCORED_ADVERBS)
    ]
    return 100 * sum(right) / len(right)


def main(corpus, models):
    rows, files = [], {"train": Path(corpus, "train.conllu.gz"), "dev": Path(corpus, "dev.conllu")}
    for name, encoder in (("pymorphy3", None), ("pymorphy3 and XLM-R base", ENCODER)):
        out = Path(models, "ru_morphorueval" + "_encoder" * bool(encoder))
        if not out.exists():
            rerank.train("ru", **files, dictionary="pymorphy3", encoder=encoder, out=out)
        model, tests = rerank.load(out), (Path(corpus, f"test_{genre}.conllu") for genre in GENRES)
        rows.append([name, *(f"{accuracy(model, path):.2f}" for path in (files["dev"], *tests))])
    print_rows(["Sources", "Dev", *map(str.capitalize, GENRES)], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
