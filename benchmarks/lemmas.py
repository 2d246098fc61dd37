"""The bundled German model's lemmas for dictionary words of which no training file has any form.

python benchmarks/lemmas.py DATA
"""

import random
import sys
from collections import defaultdict
from pathlib import Path

import regex
from tables import print_rows

import rerank
from rerank import Sentence, Word
from rerank.features.sources.dictionary_files import read_entries
from rerank.treebanks.files import read_lines

CLASSES = {"SUB:": ("NOUN", "NN"), "VER:[123]": ("VERB", "VVFIN"), "ADJ:(?!PRD)": ("ADJ", "ADJA")}
FILES = ("train.conllu", "dev.conllu", "pretrain.conllu.gz", "morphology.conllu", "pud.conllu")
SAMPLE = 2000


def seen_words(data):
    paths = [*(data / "ud/de_gsd" / name for name in FILES), data / "raw/de_wikipedia.txt.gz"]
    lines = (line.lower() for path in paths for line in read_lines(path))
    return {word for line in lines for word in regex.findall(r"\p{L}+", line)}


def main(data):
    entries, seen = (
        list(read_entries(Path(data, "dictionaries/de_morphy.tsv.gz"))),
        seen_words(Path(data)),
    )
    met = {entry.lemma for entry in entries if {entry.form.lower(), entry.lemma.lower()} & seen}
    taught = {entry.form for entry in entries if entry.lemma in met}
    model, row = rerank.load("de"), []
    for pattern, (upos, xpos) in CLASSES.items():
        lemmas = defaultdict(set)
        for form, lemma, tags, _ in entries:
            if form not in taught and (form + lemma).isalpha() and regex.match(pattern, tags):
                lemmas[form].add(lemma)
        forms = random.Random(0).sample(list(lemmas), SAMPLE)
        given = [Sentence([Word(1, form, upos=upos, xpos=xpos)]) for form in forms]
        words = [s.words[0] for s in model.annotate(given, trees=False, keep_tags=True)]
        row.append(f"{100 * sum(word.lemma in lemmas[word.form] for word in words) / SAMPLE:.1f}")
    print_rows(["Nouns", "Finite verbs", "Adjectives"], [row])


if __name__ == "__main__":
    main(*sys.argv[1:])
