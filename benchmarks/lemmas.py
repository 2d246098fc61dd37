"""The bundled German model's lemmas for dictionary forms that none of its training text has.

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

CLASSES = {"SUB": "NOUN", "VER": "VERB", "ADJ": "ADJ"}
FILES = ("train.conllu", "dev.conllu", "pretrain.conllu.gz", "morphology.conllu", "pud.conllu")
SAMPLE = 2000


def seen_words(data):
    paths = [*(data / "ud/de_gsd" / name for name in FILES), data / "raw/de_wikipedia.txt.gz"]
    lines = (line.lower() for path in paths for line in read_lines(path))
    return {word for line in lines for word in regex.findall(r"\p{L}+", line)}


def main(data):
    seen, lemmas, met = seen_words(Path(data)), defaultdict(set), set()
    for form, lemma, tags, _ in read_entries(Path(data, "dictionaries/de_morphy.tsv.gz")):
        if form.lower() in seen:
            met.add(lemma)
        elif form.isalpha() and lemma.isalpha() and tags[:3] in CLASSES:
            lemmas[form, CLASSES[tags[:3]]].add(lemma)
    model, rows = rerank.load("de"), []
    for name, is_met in (("No form of the lemma", False), ("Only other forms of it", True)):
        rows.append([name])
        for upos in CLASSES.values():
            forms = [
                f
                for (f, own), found in lemmas.items()
                if own == upos and bool(found & met) == is_met
            ]
            forms = random.Random(0).sample(forms, min(SAMPLE, len(forms)))
            given = [Sentence([Word(1, form, upos=upos)]) for form in forms]
            words = [s.words[0] for s in model.annotate(given, trees=False, keep_tags=True)]
            right = sum(word.lemma in lemmas[word.form, upos] for word in words)
            rows[-1].append(f"{100 * right / len(words):.1f}")
    print_rows(["Training text has", "Nouns", "Verbs", "Adjectives"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
