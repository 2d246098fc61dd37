"""The morphological tagger: the CRF's features, training and predictions."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rerank.features import linear
from rerank.features.parameters import Parameters, Settings
from rerank.features.spelling import (
    AGREEMENT,
    MORPHOLOGY,
    SPELLING,
    morphology_table,
    spelling_table,
    tag_parts,
)
from rerank.features.templates import compile_templates, conjoin, token_keys
from rerank.kernels import Array
from rerank.taggers import crf
from rerank.taggers.tagset import gold_tag, output_tags, tag_counts, with_tags, written
from rerank.treebanks.folds import Progress, epochs, no_progress
from rerank.treebanks.sentence import BLANK, Sentence, Tag, Treebank

SETTINGS: Settings = {
    "bits": 22,
    "epochs": 14,
    "pretraining_epochs": 3,
    "rate": 0.07,
    "damping": 0.01,
    "coarse_weight": 1.0,
    "word_dropout": 0.3,
    "max_nodes": 12,
    "floor": 0.0005,
    "word_templates": [
        *conjoin("@source", ", w.lower, w.suffix2, w.shape"),
        *(f"w.{column}" for column in SPELLING),
        *conjoin(
            "",
            """w.shape w-1.shape, w.shape w+1.shape, w.shape w.suffix1, w.shape w.suffix3,
            w.prefix2 w.suffix2, w.suffix1 w.length, w-1.lower, w+1.lower, w-2.lower, w+2.lower,
            w-1.lower w.lower, w.lower w+1.lower, w-1.suffix1, w+1.suffix1, w-1.suffix2,
            w+1.suffix2, w-1.suffix3, w+1.suffix3, w-1.lower w.suffix2, w.suffix2 w+1.suffix2,
            w-1.suffix2 w.suffix2""",
        ),
    ],
    "bigram_templates": [
        *(f"a.{column} b.{column}" for column in ("upos", "xpos", "tag", "morph", "core")),
        *("a.upos b.morph", "a.morph b.upos", "a.xlast b.xfirst", "a.xlast b.xlast"),
        *(f"a.upos b.upos a.{name} b.{name}" for name in AGREEMENT),
        *(f"a.{name} b.{name}" for name in AGREEMENT),
        *("a.upos b.upos @left", "a.upos b.upos @right", "b.core @left", "a.core @right"),
    ],
    "trigram_templates": [
        *(f"a.{column} b.{column} c.{column}" for column in ("upos", "xlast", "core", "morph")),
        *(f"a.upos b.upos c.upos a.{name} c.{name}" for name in AGREEMENT),
        *("a.core c.core", "a.upos c.upos @right", "b.upos c.Case @left"),
    ],
}
_ALTERNATIVES = 4
_LEAST_PROBABILITY = 0.01
_LEAST_DERIVATIVE = 0.005
_FORM, _LOWER = SPELLING.index("form"), SPELLING.index("lower")


def build_crf(settings: Settings, tags: list[Tag], source: int) -> crf.Crf:
    classes = {part: index for index, part in enumerate(settings["parts"])}
    rows = [[classes[part] for part in tag_parts(tag) if part in classes] for tag in tags]
    parts = np.full((len(tags), max(map(len, rows))), len(classes), np.uint32)
    for tag, row in enumerate(rows):
        parts[tag, : len(row)] = row
    table = morphology_table(tags)
    wholes = table[:, [MORPHOLOGY.index("tag"), MORPHOLOGY.index("morph")]]
    extras = ["left", "right"]
    bigram = compile_templates(settings["bigram_templates"], "ab", MORPHOLOGY, extras)
    trigram = compile_templates(settings["trigram_templates"], "abc", MORPHOLOGY, extras)
    return crf.Crf(
        compile_templates(settings["word_templates"], "w", SPELLING, ["source"]),
        bigram,
        trigram,
        token_keys(bigram, table),
        token_keys(trigram, table),
        parts,
        len(classes),
        np.ascontiguousarray(wholes, np.int64),
        source,
        settings["max_nodes"],
        settings["floor"],
    )


def _spelling(sentence: Sentence) -> tuple[Array, Array]:
    table = spelling_table(word.form for word in sentence.words)
    return table, table[:, _LOWER].copy()


class Tagger:
    def __init__(self, parameters: Parameters) -> None:
        tags = [Tag(*tag) for tag in parameters.settings["tags"]]
        self._crf = build_crf(parameters.settings, tags, 0)
        # A few of its weights are too large for the rest to fit in bytes.
        self._weights = linear.compact(parameters.arrays["weights"], np.int16)
        self._tags = [written(tag) for tag in tags]
        columns = [MORPHOLOGY.index(name) for name in ("upos", "morph", "tag")]
        self._columns = np.ascontiguousarray(morphology_table(tags)[:, columns])

    def tag(self, sentence: Sentence) -> None:
        """Fill in UPOS, XPOS, FEATS and the alternatives to them."""
        indices, probabilities = crf.likeliest_tags(
            self._crf, self._weights, *_spelling(sentence), self._columns, _ALTERNATIVES
        )
        for word, row, chances in zip(sentence.words, indices.tolist(), probabilities.tolist()):
            word.upos, word.xpos, word.feats = self._tags[row[0]]
            word.tags = tuple(
                [(self._tags[t], p) for t, p in zip(row, chances) if p >= _LEAST_PROBABILITY]
            )


def adopt_tags(sentence: Sentence, given: Sentence) -> None:
    """Show the parsers the given tags, and predicted ones in columns that the sentence lacks."""
    has = [any(word.tag[column] != BLANK for word in given.words) for column in range(3)]
    for word, own in zip(sentence.words, given.words):
        if own.upos != BLANK:
            tag = Tag(*(a if known else b for a, b, known in zip(own.tag, word.tag, has)))
            word.upos, word.xpos, word.feats = tag
            word.tags = ((tag, 1.0),)


def train_tagger(
    treebanks: Sequence[Treebank],
    settings: Settings,
    seed: int,
    start: Parameters | None = None,
    progress: Progress = no_progress,
) -> Parameters:
    """Each file is normalised over its own tags, and shares weights through their parts.

    So a file without FEATS says nothing about them, and a foreign tag never competes with ours.
    """
    treebanks = with_tags(treebanks)
    pretraining = all(treebank.source for treebank in treebanks)
    tags = output_tags(treebanks)
    counts = Counter(part for tag in tag_counts(treebanks) for part in tag_parts(tag))
    parts = [*(start.settings["parts"] if start else []), *(p for p, _ in counts.most_common())]
    parts = list(dict.fromkeys(parts))[: linear.MAX_CLASSES - 1]
    settings = {**settings, "tags": tags, "parts": parts}

    models, indices = [], []
    for treebank in treebanks:
        alike = [
            t for t in treebanks if (t.source, t.columns) == (treebank.source, treebank.columns)
        ]
        inventory = list(tag_counts(alike))
        models.append(build_crf(settings, inventory, treebank.source))
        indices.append({tag: index for index, tag in enumerate(inventory)})

    weights = start.arrays["weights"] if start else linear.zero_weights(settings["bits"])
    learner = linear.new_learner(weights, settings["damping"])
    rng = np.random.default_rng(seed)
    count = settings["pretraining_epochs" if pretraining else "epochs"]
    for epoch in epochs(treebanks, count, rng, progress):
        for t, s in epoch:
            treebank, sentence = treebanks[t], treebanks[t].sentences[s]
            gold = np.array([indices[t][gold_tag(word, treebank)] for word in sentence.words])
            table, forms = _spelling(sentence)
            # Hiding words makes affixes and context learn what unknown words will need.
            hidden = rng.random(len(gold)) < settings["word_dropout"]
            table[hidden, _FORM] = table[hidden, _LOWER] = forms[hidden] = 1
            pruned = crf.prune(models[t], learner.weights, table, forms, gold)
            crf.add_loss_gradient(
                models[t], learner, pruned, gold, settings["coarse_weight"], _LEAST_DERIVATIVE
            )
            linear.step(learner, settings["rate"])
    return Parameters(settings, {"weights": linear.averaged(learner)})
