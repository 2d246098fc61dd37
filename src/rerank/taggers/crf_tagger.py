"""The tagger `crf`: its features, training and predictions."""

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from rerank.features import linear
from rerank.features.parameters import Parameters, Settings
from rerank.features.sources.salient import SALIENT, salient_slots
from rerank.features.sources.vectors import vector_sizes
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
from rerank.taggers.beliefs import Beliefs, no_beliefs, sentence_beliefs, shared_sums
from rerank.taggers.tagset import class_table, inventories, output_tags, tag_counts, with_tags
from rerank.treebanks.folds import Progress, epoch_count, epochs, no_progress
from rerank.treebanks.sentence import Sentence, Tag, Treebank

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
    "salient": SALIENT,
    "weight": 0.4,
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
_LEAST_DERIVATIVE = 0.005
_FORM, _LOWER = SPELLING.index("form"), SPELLING.index("lower")


def build_crf(settings: Settings, tags: list[Tag], source: int) -> crf.Crf:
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
        parts := class_table(tags, settings["parts"], tag_parts),
        len(settings["parts"]),
        shared_sums(parts, len(settings["parts"])),
        np.ascontiguousarray(wholes, np.int64),
        source,
        settings["max_nodes"],
        settings["floor"],
    )


def hide_words(spelling: Array, share: float, rng: np.random.Generator) -> Array:
    """Makes affixes and context learn what unknown words will need. Returns which are hidden."""
    hidden = rng.random(len(spelling)) < share
    spelling[hidden, _FORM] = spelling[hidden, _LOWER] = 1
    return hidden


def _evidence(sentence: Sentence, settings: Settings) -> crf.Evidence:
    table = spelling_table(word.form for word in sentence.words)
    return crf.Evidence(
        table, table[:, _LOWER].copy(), salient_slots(sentence, settings.get("salient", {}))
    )


class CrfTagger:
    COST: ClassVar[int] = 300
    SETTINGS: ClassVar[Settings] = SETTINGS
    SPACE: ClassVar[dict[str, list]] = {
        "epochs": [10, 14, 20],
        "rate": [0.04, 0.07, 0.12],
        "coarse_weight": [0.5, 1.0, 2.0],
        "word_dropout": [0.1, 0.3, 0.5],
    }

    def __init__(self, parameters: Parameters) -> None:
        self._settings = parameters.settings
        self._crf = build_crf(self._settings, [Tag(*tag) for tag in self._settings["tags"]], 0)
        # A few of its weights are too large for the rest to fit in bytes.
        self._weights = linear.compact(parameters.arrays["weights"], np.int16)

    def beliefs(self, sentences: Sequence[Sentence]) -> Beliefs:
        beliefs = no_beliefs(sentences, self._crf.max_nodes)
        for sentence, own in zip(sentences, sentence_beliefs(beliefs, sentences)):
            crf.fill_beliefs(self._crf, self._weights, _evidence(sentence, self._settings), own)
        return beliefs

    @staticmethod
    def train(
        treebanks: Sequence[Treebank],
        settings: Settings,
        seed: int,
        start: Parameters | None = None,
        progress: Progress = no_progress,
    ) -> Parameters:
        treebanks = with_tags(treebanks)
        counts = Counter(part for tag in tag_counts(treebanks) for part in tag_parts(tag))
        parts = [*(start.settings["parts"] if start else []), *(p for p, _ in counts.most_common())]
        settings = settings | {
            "tags": output_tags(treebanks),
            "parts": list(dict.fromkeys(parts))[: linear.MAX_CLASSES - 1],
            "salient": {
                name: settings["salient"][name]
                for name in vector_sizes(treebanks, settings["salient"])
            },
        }
        tags, golds = inventories(treebanks)
        models = [build_crf(settings, own, t.source) for own, t in zip(tags, treebanks)]
        weights = start.arrays["weights"] if start else linear.zero_weights(settings["bits"])
        learner = linear.new_learner(weights, settings["damping"])
        rng = np.random.default_rng(seed)
        for epoch in epochs(treebanks, epoch_count(treebanks, settings), rng, progress):
            for t, s in epoch:
                gold, evidence = golds[t][s], _evidence(treebanks[t].sentences[s], settings)
                evidence.forms[hide_words(evidence.spelling, settings["word_dropout"], rng)] = 1
                pruned = crf.prune(models[t], learner.weights, evidence, gold)
                crf.add_loss_gradient(
                    models[t], learner, pruned, gold, settings["coarse_weight"], _LEAST_DERIVATIVE
                )
                linear.step(learner, settings["rate"])
        return Parameters(settings, {"weights": linear.averaged(learner)})
