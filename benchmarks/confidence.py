"""Calibration, and how well `review` finds planted errors.

python benchmarks/confidence.py UD_FOLDER MODELS_FOLDER
"""

import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tables import print_columns

import rerank
from rerank.treebanks.breakdown import calibration
from rerank.treebanks.conllu import read_conllu, tree_fault
from rerank.treebanks.metrics import arc_chances
from rerank.treebanks.sentence import universal, words_of

SHARE = 0.02


def load(models, name):
    """As accuracy.py leaves them."""
    return rerank.load("de" if name == "de_gsd" else Path(models, name))


def plant(sentences, seed=0):
    """Change 2% of the arcs in place, and return their places.

    A new arc is one that the treebank has between two such parts of speech, drawn by its frequency.
    Half get another head within five words, and half another relation.
    """
    rng, seen, changed = random.Random(seed), defaultdict(list), set()

    def kind(sentence, word, head):
        return word.upos, sentence.words[head - 1].upos, head < word.id

    arcs = [(sentence, word) for sentence in sentences for word in sentence if word.head]
    for sentence, word in arcs:
        seen[kind(sentence, word, word.head)].append(word.deprel)
    for sentence, word in rng.sample(arcs, len(arcs)):
        if len(changed) % 2:
            labels = seen[kind(sentence, word, word.head)]
            options = [
                (word.head, own) for own in labels if universal(own) != universal(word.deprel)
            ]
        else:
            options = [
                (head, own)
                for head in range(max(word.id - 5, 1), min(word.id + 5, len(sentence)) + 1)
                if head != word.head
                and not tree_fault([head if w is word else w.head for w in sentence])
                for own in seen[kind(sentence, word, head)]
                if own == word.deprel
            ]
        if options and len(changed) < SHARE * len(arcs):
            word.head, word.deprel = rng.choice(options)
            changed.add((sentence.comment("sent_id"), word.id))
    return changed


def figures(model, test):
    gold = read_conllu(test)
    parsed = list(model.annotate(gold, confidence=True))
    pairs = list(zip(words_of(gold), words_of(parsed)))
    arcs = calibration(arc_chances(gold, parsed))
    whole = calibration(
        [(b.arc_probability, (a.head, a.deprel) == (b.head, b.deprel)) for a, b in pairs]
    )
    tags = calibration([(b.tag_probability, a.tag == b.tag) for a, b in pairs])
    trees = [
        (own.confidence, all(right for _, right in arc_chances([sentence], [own])))
        for sentence, own in zip(gold, parsed)
    ]
    changed = plant(gold)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "a.conllu").write_text(rerank.Document(gold).to_conllu(), "utf-8")
        top = rerank.review(model, Path(scratch, "a.conllu"), top=len(changed))
    found = sum(own.kind == "arc" and (own.sent_id, own.word) in changed for own in top)
    return {
        "Calibration error, %: `ArcProb`": 100 * arcs["error"],
        "The same, subtypes of relations counting": 100 * whole["error"],
        "`TagProb`": 100 * tags["error"],
        "Sentences": 100 * calibration(trees)["error"],
        "Wrong arcs in the least sure fifth of the words, %": arcs["errors_in_least_sure_fifth"],
        "Planted errors among as many top items of `review`, %": 100 * found / len(changed),
    }


def main(data, models, split="test"):
    names = ("de_gsd", "hu_szeged")
    print_columns({n: figures(load(models, n), Path(data, n, f"{split}.conllu")) for n in names})


if __name__ == "__main__":
    main(*sys.argv[1:])
