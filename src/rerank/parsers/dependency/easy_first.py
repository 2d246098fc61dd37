"""The easy-first parser: its features and its interface."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from rerank.features.linear import Learner, compact
from rerank.features.parameters import Parameters, Settings
from rerank.features.templates import compile_templates, conjoin
from rerank.kernels import Array
from rerank.parsers.dependency import beam
from rerank.parsers.dependency.hashed import COLUMNS, HashedChart, train_hashed, word_tables
from rerank.parsers.dependency.transitions import EXTRAS, ROLES, Model, sentence_scorer
from rerank.treebanks.folds import Progress
from rerank.treebanks.sentence import Sentence, Treebank, universal
from rerank.treebanks.trees import Trees

_PAIR = """a.upos b.upos, a.core b.core, a.word, b.word, a.tag, b.tag, a.word b.upos, a.upos b.word,
    a.lemma b.core, a.core b.lemma, a.lemma b.lemma, a.tag b.upos, a.upos b.tag, a.ending b.upos,
    a.upos b.ending, a.rival b.upos, a.upos b.rival, a.upos b.upos @distance,
    a.upos b.upos @agreement, a.upos b.upos @source, a.upos b.upos @a_labels,
    a.upos b.upos @b_labels, a.upos b.upos @a_edges, a.upos b.upos @b_edges,
    a.core b.upos @b_labels, a.upos b.core @a_labels,
    a.upos b.upos am.word, a.upos b.upos bm.word, a.lemma bm.word,
    b.lemma am.word, a.upos b.upos af.word, a.upos b.upos bf.word, p.upos a.upos b.upos,
    a.upos b.upos n.upos"""
_ACTION = conjoin(
    "@gap",
    _PAIR
    + """, a.core, b.core, a.word b.word, a.tag b.tag, a.tag b.core, a.core b.tag, a.xpos b.xpos,
    a.xlast b.xfirst, a.ending b.ending, a.core b.core @distance, a.core b.core @agreement,
    a.core @a_labels, b.core @b_labels, a.word @a_labels, b.word @b_labels, @a_edges @b_edges,
    a.upos b.upos @a_edges @b_edges, a.core b.core @a_edges, a.core b.core @b_edges,
    a.upos b.upos am.word bm.word, a.upos b.upos al.core, a.upos b.upos bl.core,
    a.upos b.upos af.core, a.upos b.upos bf.core, a.upos b.upos al.word,
    p.upos a.upos b.upos n.upos, p.core a.core b.core, a.core b.core n.core, p.word a.upos b.upos,
    a.upos b.upos n.word, p.upos a.word b.upos, p.upos a.upos b.word, a.word b.upos n.upos,
    a.upos b.word n.upos, p.core a.core, b.core n.core, p.core b.core, a.core n.core,
    pp.upos p.upos a.upos b.upos, a.upos b.upos n.upos nn.upos, b.core n.core nn.core,
    pp.core p.core a.core, p.upos a.upos b.upos @p_labels, a.upos b.upos n.upos @n_labels,
    p.upos a.upos b.upos @a_edges, a.upos b.upos n.upos @b_edges, p.upos a.upos bm.word,
    p.lemma a.upos bm.word, a.upos m.upos b.upos, a.upos m.word b.upos, m.core,
    a-1.upos a.upos b.upos b+1.upos, a.upos a+1.upos b-1.upos b.upos, a.upos b.upos b+1.word,
    a-1.word a.upos b.upos, a.upos b.upos b-1.word, a+1.word a.upos b.upos""",
)
_LABEL = conjoin(
    "@gap",
    _PAIR
    + """, a.core, b.core, a.upos, b.upos, a.lemma, b.lemma, a.word @source, b.word @source,
    @a_labels, @b_labels, am.word, bm.word, a.upos b.upos al.core, a.upos b.upos bl.core""",
)


def build_model(settings: Settings, count: int) -> Model:
    relations = [universal(label) for label in settings["labels"]]
    bits = {name: bit for bit, name in enumerate(settings["remembered_labels"], 1)}
    return Model(
        compile_templates(settings["action_templates"], ROLES, COLUMNS, EXTRAS),
        compile_templates(settings["label_templates"], ROLES, COLUMNS, EXTRAS),
        count,
        np.array([relation in settings["marker_labels"] for relation in relations]),
        np.array([bits.get(relation, 0) for relation in relations]),
    )


class EasyFirstParser:
    COST: ClassVar[int] = 450
    SETTINGS: ClassVar[Settings] = {
        "bits": 22,
        "rare_threshold": 3,
        "epochs": 10,
        "pretraining_epochs": 4,
        "rate": 0.05,
        "damping": 1.0,
        "dropout": 0.07,
        "margin": 2.0,
        "beam": 4,
        "marker_labels": ["case", "mark"],
        "remembered_labels": [
            *("nsubj", "csubj", "obj", "ccomp", "xcomp", "cop", "aux"),
            *("case", "mark", "cc", "det", "conj", "punct"),
        ],
        "action_templates": _ACTION,
        "label_templates": _LABEL,
    }

    def __init__(self, parameters: Parameters) -> None:
        weights = compact(parameters.arrays["weights"])
        self._parameters = parameters._replace(arrays=parameters.arrays | {"weights": weights})
        self._model = build_model(parameters.settings, parameters.settings["own_labels"])

    def chart(self, sentences: Sequence[Sentence]) -> HashedChart:
        settings, arrays = self._parameters
        tables = word_tables(sentences, arrays)
        scorers = [sentence_scorer(self._model, arrays["weights"], table, 0) for table in tables]
        return HashedChart(scorers, partial(beam.nbest, width=settings["beam"]), beam.tree_scores)

    @staticmethod
    def train(
        treebanks: Sequence[Treebank],
        settings: Settings,
        seed: int,
        start: Parameters | None,
        progress: Progress,
    ) -> Parameters:
        model = build_model(settings, len(settings["labels"]))

        def update(learner: Learner, table: Array, gold: Trees, source: int) -> None:
            scorer = sentence_scorer(model, learner.weights, table, source)
            beam.add_loss_gradient(scorer, learner, gold, settings["beam"], settings["margin"])

        return train_hashed(update, treebanks, settings, seed, start, progress)
