"""The maxent reranker over a recogniser's hypotheses."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import islice, pairwise

import numpy as np
from scipy import sparse

from rerank import maxent
from rerank.errors import RerankError
from rerank.features.columns import Columns
from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array
from rerank.model import Model
from rerank.reranker import fit_weights, full_weights, ranked
from rerank.rescoring import readings
from rerank.rescoring.boundaries import Boundaries
from rerank.rescoring.language_models import LanguageModels
from rerank.rescoring.next_unit import NextUnit
from rerank.rescoring.readings import MORPHEMES, WORDS
from rerank.treebanks.hypotheses import Record, Utterance, morphemes_of, spoken
from rerank.treebanks.morphemes import folded
from rerank.treebanks.sentence import runs

RESCORER, NEXT_UNIT, BOUNDARIES = "rescorer", "next_unit", "boundaries"
_BATCH, _FOLDS = 500, 5
# What the usual difference in a feature is scaled to, which sets the force of the penalty.
_STEP = 3


def _batches(utterances: Iterable[Utterance]) -> Iterator[list[Utterance]]:
    return runs(utterances, lambda own: len(own.hypotheses), _BATCH)


class Evidence:
    """What a model's language models, tagger and parser say about hypotheses."""

    def __init__(self, model: Model) -> None:
        self._model, self._ngrams = model, LanguageModels(model.component)
        self._next_unit = NextUnit(model.component(NEXT_UNIT))

    @cached_property
    def _boundaries(self) -> Boundaries:
        return Boundaries(self._model.component(BOUNDARIES))

    def join(self, sequences: Sequence[Sequence[str]]) -> list[str]:
        """The text of each sequence of morphs."""
        ends = self._boundaries.ends([list(map(folded, morphs)) for morphs in sequences])
        words = [own[a:b] for own, cuts in zip(sequences, ends) for a, b in pairwise([0, *cuts])]
        spelt = iter(self._model.describer.analyser.spell(words))
        return [" ".join(islice(spelt, len(cuts))) for cuts in ends]

    def add_texts(self, utterances: Sequence[Utterance]) -> None:
        """To the hypotheses that have only morphemes."""
        bare = [(u.place, own) for u in utterances for own in u.hypotheses if "text" not in own]
        if bare and not self._model.has_morphemes:
            raise RerankError(
                f"{bare[0][0]}: only a model trained with --morphemes joins morphemes"
            )
        texts = self.join([morphemes_of(own) for _, own in bare]) if bare else []
        for (_, hypothesis), text in zip(bare, texts):
            hypothesis["text"] = text

    def features(self, utterances: Sequence[Utterance]) -> dict[str, Array]:
        """A value a hypothesis, less its list's mean."""
        self.add_texts(utterances)
        hypotheses = [own for utterance in utterances for own in utterance.hypotheses]
        found = readings.read(self._model, [spoken(own["text"]) for own in hypotheses], parse=True)
        units, scores = (
            [own.units for own in found],
            np.array([h["score"] for h in hypotheses], float),
        )
        lists = maxent.Lists(None, np.array([len(own.hypotheses) for own in utterances]), scores)
        columns = {
            "score": scores,
            "first": scores == lists.each(np.maximum, scores),
            "length": [len(own[WORDS]) for own in units],
            "unknown words": [self._ngrams.unknown_words(own[WORDS]) for own in units],
            **{s: self._ngrams[s].log_probabilities([own[s] for own in units]) for s in units[0]},
            "next unit": self._next_unit.log_probabilities(units),
            **{name: [own.scores[name] for own in found] for name in found[0].scores},
        }
        sizes = np.repeat(lists.sizes, lists.sizes)
        values = {name: np.asarray(own, float) for name, own in columns.items()}
        return {name: own - lists.each(np.add, own) / sizes for name, own in values.items()}

    def surprise(self, texts: Sequence[list[str]]) -> dict[str, float]:
        """Minus the log probability of all texts, as words and as morphemes."""
        units = [reading.units for reading in readings.read(self._model, texts, parse=False)]
        return {
            stream: -float(self._ngrams[stream].log_probabilities([u[stream] for u in units]).sum())
            for stream in (WORDS, MORPHEMES)
            if stream in units[0]
        }


def perplexities(surprise: Mapping[str, float], count: int) -> dict[str, float]:
    """Per word, whatever the units. The `count` has the words and the ends of their texts."""
    return {name: round(float(np.exp(min(own / count, 700))), 1) for name, own in surprise.items()}


def all_features(model: Model, utterances: Sequence[Utterance]) -> dict[str, Array]:
    parts = list(map(Evidence(model).features, _batches(utterances)))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _scale(values: Array) -> float:
    """The usual difference between two hypotheses, whatever a recogniser's wildest ones are."""
    steps = np.abs(np.diff(values))
    return float(np.quantile(steps[steps > 1e-9], 0.35)) if (steps > 1e-9).any() else 1.0


def _columns(settings: Settings) -> Columns:
    """One group: so few features need no choosing."""
    return Columns(["scores"] * len(settings["scales"]), {}, 0)


def _matrix(features: dict[str, Array], settings: Settings) -> Array:
    """A log probability loses what the length explains, or the shortest text would win."""
    length, slopes = features["length"], settings["slopes"]
    scales = settings["scales"].items()
    return np.column_stack([(features[n] - slopes[n] * length) / scale for n, scale in scales])


def train_rescorer(features: dict[str, Array], utterances: Sequence[Utterance]) -> Parameters:
    """The settings have the word error rate `before`, and `after` by cross-validation."""
    errors, length = [np.array(own.errors()) for own in utterances], features["length"]
    slopes = {name: float(own @ length / max(length @ length, 1)) for name, own in features.items()}
    slopes |= dict.fromkeys(("score", "first", "length"), 0)
    scales = {n: _scale(own - slopes[n] * length) / _STEP for n, own in features.items()}
    settings = {"slopes": slopes, "scales": scales}
    matrix = sparse.csr_array(_matrix(features, settings))
    lists = maxent.Lists(matrix, np.array(list(map(len, errors))), -np.concatenate(errors))
    folds = (np.arange(len(errors)) * _FOLDS // len(errors)).tolist()
    start = np.array([0.2 * (name == "score") for name in scales])
    fitted, held_out = fit_weights(
        lists, _columns(settings), folds, np.ones(len(errors), bool), settings, start
    )
    words, cuts = sum(len(own.reference or ()) for own in utterances), np.cumsum(lists.sizes)[:-1]
    for name, scores in (("before", features["score"]), ("after", held_out)):
        wrong = sum(own[s.argmax()] for own, s in zip(errors, np.split(scores, cuts)))
        fitted.settings[name] = round(100 * int(wrong) / max(words, 1), 2)
    return fitted


def scores_of(features: dict[str, Array], rescorer: Parameters) -> Array:
    return _matrix(features, rescorer.settings) @ full_weights(
        rescorer, _columns(rescorer.settings)
    )


@lru_cache(maxsize=1)
def _loaded(model: Model) -> tuple[Evidence, Parameters]:
    """Reading the language models takes longer than rescoring dozens of lists."""
    return Evidence(model), model.component(RESCORER)


class Rescorer:
    def __init__(self, model: Model) -> None:
        if RESCORER not in model.manifest["components"]:
            raise RerankError(
                f"{model.folder}: not trained with --hypotheses, so it cannot rescore"
            )
        self._evidence, self._parameters = _loaded(model)
        self._counts, self._surprise = Counter[str](), Counter[str]()

    def _count(self, utterance: Utterance, scores: Array) -> None:
        errors, given = utterance.errors(), [own["score"] for own in utterance.hypotheses]
        self._counts.update(lists=1, words=len(utterance.reference or ()), oracle=min(errors))
        self._counts.update(before=errors[np.argmax(given)], after=errors[scores.argmax()])

    def rescore(self, utterances: Iterable[Utterance]) -> Iterator[Record]:
        """Each record, its hypotheses best first and with their `rank` and `probability`."""
        for batch in _batches(utterances):
            scores = scores_of(self._evidence.features(batch), self._parameters)
            if references := [text for u in batch if (text := u.reference) is not None]:
                self._surprise.update(self._evidence.surprise(references))
            cuts = np.cumsum([len(utterance.hypotheses) for utterance in batch])
            for utterance, own in zip(batch, np.split(scores, cuts)):
                if utterance.reference is not None:
                    self._count(utterance, own)
                hypotheses = [
                    utterance.hypotheses[number] | {"rank": rank, "probability": float(f"{p:.6g}")}
                    for rank, number, p in ranked(own, len(own))
                ]
                yield utterance.record | {"hypotheses": hypotheses}

    def report(self) -> Record:
        """On the lists so far that have a reference; empty if those have no words."""
        lists, words = self._counts["lists"], self._counts["words"]
        if not words:
            return {}
        rates = {name: 100 * self._counts[name] / words for name in ("before", "after", "oracle")}
        return {
            "lists": lists,
            "words": words,
            "wer": {name: round(rate, 2) for name, rate in rates.items()},
            "perplexity": perplexities(self._surprise, words + lists),
        }
