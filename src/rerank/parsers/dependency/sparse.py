"""The sparse graph parser, after mate (Bohnet, 2010): its features and its interface."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from rerank.features.linear import Learner, compact
from rerank.features.parameters import Parameters, Settings
from rerank.features.templates import compile_templates, conjoin
from rerank.kernels import Array
from rerank.parsers.dependency import hill_climbing, sparse_parts
from rerank.parsers.dependency.hashed import COLUMNS, HashedChart, train_hashed, word_tables
from rerank.parsers.dependency.sparse_parts import ARC_EXTRAS, PAIR_EXTRAS, Model
from rerank.treebanks.folds import Progress
from rerank.treebanks.sentence import Sentence, Treebank
from rerank.treebanks.trees import Trees

_ARC = [
    *conjoin(
        "@distance",
        """h.upos, d.upos, h.word, d.word, h.core, d.core, d.tag, h.upos d.upos, h.core d.core,
        h.word d.upos, h.upos d.word, h.xpos d.xpos, h.upos d.ending, h.ending d.upos,
        h.upos h+1.upos d-1.upos d.upos, h-1.upos h.upos d.upos d+1.upos,
        h.upos d.upos @agreement, h.rival d.rival""",
    ),
    *conjoin(
        "@direction",
        """h.upos d.upos, h.core d.core, h.tag d.upos, h.upos d.tag, h.tag d.core, h.core d.tag,
        h.tag d.tag, h.word d.word, h.lemma d.lemma, h.lemma d.core, h.core d.lemma, h.word d.core,
        h.core d.word, h.xfirst d.xlast, h.xlast d.xlast, h.ending d.ending, h.core d.ending,
        h.rival d.core, h.core d.rival, h.upos d.upos @agreement, h.core d.core @agreement,
        h-1.upos h.upos d-1.upos d.upos, h.upos h+1.upos d.upos d+1.upos,
        h-1.upos h.upos d.upos, h.upos h+1.upos d.upos, h.upos d-1.upos d.upos,
        h.upos d.upos d+1.upos, h-1.core h.core d.core, h.core h+1.core d.core,
        h.core d-1.core d.core, h.core d.core d+1.core, h-1.word h.upos d.upos,
        h+1.word h.upos d.upos, h.upos d-1.word d.upos, h.upos d+1.word d.upos,
        h.upos d-2.upos d-1.upos d.upos, h.upos d.upos d+1.upos d+2.upos,
        h-2.upos h-1.upos h.upos d.upos, h.upos h+1.upos h+2.upos d.upos,
        h.upos d.upos @source""",
    ),
    *(
        f"{words} {extra}"
        for words in ("h.upos d.upos", "h.core d.core", "h.upos d.word")
        for extra in ("@verbs", "@marks", "@alike", "@verbs @marks @alike")
    ),
]
_LABEL = [
    *conjoin(
        "", "d.word, d.lemma, d.tag, d.ending, h.lemma d.lemma, d.core @source, d.word @source"
    ),
    *conjoin(
        "@direction",
        """h.upos, d.upos, d.core, h.upos d.upos, h.core d.core, h.tag d.upos, h.upos d.tag,
        h.upos d.word, h.lemma d.upos, h.lemma d.core, h.upos d.ending, h.ending d.upos,
        h.upos d.rival, h.rival d.upos, h.upos d.upos @agreement, h.upos d.upos @distance,
        h.upos d.upos @marks, h.upos d.upos @verbs, h.upos d-1.upos d.upos, h.upos d.upos d+1.upos,
        h-1.upos h.upos d.upos, h.upos h+1.upos d.upos, d-1.word d.upos, d+1.word d.upos,
        d-2.word d.upos, h.upos d.upos @source""",
    ),
]
_PAIR = conjoin(
    "@kind @direction",
    """h.upos d.upos x.upos, h.core d.core x.core, d.upos x.upos, d.core x.core, d.word x.upos,
    d.upos x.word, d.word x.word, h.word d.upos x.upos, h.upos d.word x.upos, h.upos d.upos x.word,
    d.upos x.upos @distance, h.upos d.upos x.upos @distance, @label @other, h.upos @label @other,
    h.core @label @other, d.word @label @other, h.upos d.upos x.upos @label @other""",
)
_SIBLING = _PAIR + conjoin(
    "@kind @direction",
    """d.tag x.tag, d.ending x.ending, x.word @label @other, @label @other @distance,
    d.upos d-1.upos x.upos x+1.upos, d.upos d+1.upos x.upos x-1.upos, h.lemma @label @other""",
)
_GRANDPARENT = _PAIR + conjoin(
    "@kind @direction",
    """d.word x.lemma, d.word x.upos @other, d.word x.lemma @other, h.upos d.word x.core,
    d.core @label @other, d.word h.core @other""",
)
_CROSSING = conjoin("@kind @direction", ", @label, h.upos d.upos, h.upos @label, d.word, @distance")


def build_model(settings: Settings, labels: int) -> Model:
    arc, label = (
        compile_templates(settings[f"{kind}_templates"], "hd", COLUMNS, ARC_EXTRAS)
        for kind in ("arc", "label")
    )
    sibling, grandparent, crossing = (
        compile_templates(settings[f"{kind}_templates"], "hdx", COLUMNS, PAIR_EXTRAS)
        for kind in ("sibling", "grandparent", "crossing")
    )
    return Model(arc, label, (sibling, grandparent, crossing), labels, settings["heads"])


class SparseParser:
    COST: ClassVar[int] = 600
    SETTINGS: ClassVar[Settings] = {
        "bits": 22,
        "rare_threshold": 3,
        "epochs": 7,
        "pretraining_epochs": 4,
        "rate": 0.012,
        "damping": 1.0,
        "dropout": 0.1,
        "margin": 1.0,
        "pruner_weight": 1.0,
        "heads": 8,
        "reach": 1.2,
        "arc_templates": _ARC,
        "label_templates": _LABEL,
        "sibling_templates": _SIBLING,
        "grandparent_templates": _GRANDPARENT,
        "crossing_templates": _CROSSING,
    }

    def __init__(self, parameters: Parameters) -> None:
        weights = compact(parameters.arrays["weights"])
        self._parameters = parameters._replace(arrays=parameters.arrays | {"weights": weights})
        self._model = build_model(parameters.settings, parameters.settings["own_labels"])

    def chart(self, sentences: Sequence[Sentence]) -> HashedChart:
        settings, arrays = self._parameters
        tables = word_tables(sentences, arrays)
        parts = [sparse_parts.sentence_parts(self._model, arrays["weights"], t, 0) for t in tables]
        search = partial(hill_climbing.nbest, reach=settings["reach"])
        return HashedChart(parts, search, sparse_parts.tree_scores)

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
            parts = sparse_parts.sentence_parts(model, learner.weights, table, source)
            hill_climbing.add_loss_gradient(
                parts,
                learner,
                gold,
                settings["margin"],
                settings["reach"],
                settings["pruner_weight"],
            )

        return train_hashed(update, treebanks, settings, seed, start, progress)
