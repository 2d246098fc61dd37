"""How likely a chosen arc, tag or tree is to be right: logistic models of held-out parses.

The reranker's probabilities cover only its list, which often lacks the right tree. So the models
also read the neural parser's probabilities, which cover all heads and labels.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from rerank.features.candidates.whole_tree import favourite_trees
from rerank.features.parameters import Parameters
from rerank.kernels import Array
from rerank.treebanks.sentence import Sentence, universal
from rerank.treebanks.trees import Candidates

_PENALTY = 3.0
_SOFTER, _LEAD, _LABELS = 3.0, 8.0, 64
_LEAST_SCALE = 0.1
_KNOTS = np.arange(4.0)


class Parse(NamedTuple):
    """A sentence with its chosen tree, and what the choice was made from."""

    sentence: Sentence
    candidates: Candidates
    scores: Array  # [tree]: the reranker's
    neural: Array  # [word, 2]: log probabilities of the chosen head and label


def logit(probabilities: Any, least: float = 1e-3) -> Array:
    return scipy.special.logit(np.clip(probabilities, least, 1 - least))


def _tag_chances(sentence: Sentence) -> Array:
    """[word, 2]: of the chosen tag and of its closest rival."""
    rows = ([chance for _, chance in word.tags] + [0, 0] for word in sentence)
    return np.array([(first, max(rest)) for first, *rest in rows], float)


def _arc_features(parse: Parse) -> Array:
    sentence, candidates, scores, neural = parse
    best, size = scores.argmax(), len(sentence)
    heads = candidates.heads[best, 1:]
    attached = candidates.heads[:, 1:] == heads
    same = attached & (candidates.labels[:, 1:] == candidates.labels[best, 1:])
    listed, softer = scipy.special.softmax(scores), scipy.special.softmax(scores / _SOFTER)
    favourites, sure = favourite_trees(candidates.ranks), np.exp(neural.sum(1))
    tags, totals = _tag_chances(sentence)[:, 0], np.column_stack([scores, candidates.scores.sum(2)])
    # For the reranker and each parser, the lead over the best tree with another arc.
    leads = np.where(same[:, :, None], np.inf, (totals[best] - totals)[:, None]).min(0)
    chances = [sure, listed @ same, softer @ same, softer @ attached, *np.exp(neural.T), tags]
    return np.column_stack(
        [
            *map(logit, chances),
            *(listed @ same, sure, sure**2),
            *(own[favourites].mean(0) for own in (same, attached)),
            *(logit(np.append(0.9, own)[heads]) for own in (sure, tags)),
            *(np.full(size, own) for own in (sure.mean(), np.log(size))),
            np.log(np.abs(heads - np.arange(1, size + 1)) * (heads > 0) + 1),
            [word.upos == "PUNCT" for word in sentence],
            *(same.all(0), np.tanh(leads / _LEAD)),
            _LEAST_SCALE * np.eye(_LABELS)[candidates.labels[best, 1:] % _LABELS],
        ]
    )


def _bent(arcs: Array) -> Array:
    """For a second model, which bends the first's log odds where a straight line does not fit."""
    odds = logit(arcs, 1e-6)
    return np.column_stack([odds, np.maximum(odds[:, None] - _KNOTS, 0)])


def _tag_features(parse: Parse, arcs: Array) -> Array:
    first, second = _tag_chances(parse.sentence).T
    parts = [min(word.feats.count("="), 6) for word in parse.sentence]
    return np.column_stack([logit(first), logit(second), first, first**2, logit(arcs), parts])


def _sentence_features(parse: Parse, arcs: Array) -> Array:
    odds = logit(
        np.array([arcs.prod(), arcs.min(), scipy.special.softmax(parse.scores).max()]), 1e-6
    )
    return np.array([[*odds, np.log(len(arcs))]])


def logistic_loss(
    weights: Array, features: Array, given: Array, right: Array
) -> tuple[float, Array]:
    """With its gradient. The weights add to `given` log odds; the last is the bias."""
    odds, penalties = given + features @ weights[:-1] + weights[-1], np.full(len(weights), _PENALTY)
    errors, penalties[-1] = scipy.special.expit(odds) - right, 0.1
    value = (np.logaddexp(0, odds) - right * odds).sum() + penalties @ weights**2 / 2
    return value, np.append(errors @ features, errors.sum()) + penalties * weights


def _fit(features: Sequence[Array], right: Sequence[Sequence[bool]]) -> Array:
    """The first feature is the uncalibrated log odds, which stand where the data says little."""
    table = np.vstack(features)
    means, scales = table.mean(0), np.maximum(table.std(0), _LEAST_SCALE)
    data = (table - means) / scales, table[:, 0], np.concatenate(right)
    found = scipy.optimize.minimize(
        logistic_loss, np.zeros(len(means) + 1), data, "L-BFGS-B", jac=True
    ).x
    weights = np.append(found[:-1] / scales, found[-1] - found[:-1] @ (means / scales))
    weights[0] += 1
    return weights


def _predict(features: Array, weights: Array) -> Array:
    return scipy.special.expit(features @ weights[:-1] + weights[-1])


def add_confidence(parse: Parse, parameters: Parameters) -> None:
    weights, sentence = parameters.arrays, parse.sentence
    arcs = _predict(_bent(_predict(_arc_features(parse), weights["arcs"])), weights["bends"])
    tags = _predict(_tag_features(parse, arcs), weights["tags"])
    whole = _predict(_sentence_features(parse, arcs), weights["sentences"])[0]
    sentence.confidence = float(min(whole, arcs.min()))
    for word, arc, tag in zip(sentence.words, arcs.tolist(), tags.tolist()):
        word.arc_probability, word.tag_probability = arc, tag


def train_confidence(
    parses: Sequence[Parse], gold: Sequence[Sentence], tags_right: Sequence[Sequence[bool]]
) -> Parameters:
    """An arc is right as LAS counts it."""
    right = [
        [
            (a.head, universal(a.deprel)) == (b.head, universal(b.deprel))
            for a, b in zip(own, parse.sentence)
        ]
        for own, parse in zip(gold, parses)
    ]
    features = list(map(_arc_features, parses))
    weights = _fit(features, right)
    bent = [_bent(_predict(own, weights)) for own in features]
    bends = _fit(bent, right)
    arcs = [_predict(own, bends) for own in bent]
    arrays = {
        "arcs": weights,
        "bends": bends,
        "tags": _fit(list(map(_tag_features, parses, arcs)), tags_right),
        "sentences": _fit(list(map(_sentence_features, parses, arcs)), [[all(r)] for r in right]),
    }
    return Parameters({}, arrays)
