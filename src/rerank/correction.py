"""Letting the tree correct the tags: the maxent model reranks each word's possible tags."""

from collections.abc import Sequence

import numpy as np

from rerank import maxent
from rerank.features.parameters import Parameters, Settings
from rerank.features.tags import TagFeatures, doubts
from rerank.reranker import fit_weights, full_weights
from rerank.treebanks.folds import assign_folds
from rerank.treebanks.sentence import Sentence, Tag, Word, words_of

_FEWEST_DOUBTS = 100


class Corrector:
    def __init__(self, parameters: Parameters) -> None:
        self._features = TagFeatures(parameters.settings)
        self._weights = full_weights(parameters, self._features.columns)

    def correct(self, sentences: Sequence[Sentence]) -> list[Word]:
        """Reorder the tags of parsed words, and return the words whose first tag has changed."""
        doubted, words, changed = doubts(sentences), words_of(sentences), []
        if not (len(doubted.words) and self._weights.any()):
            return []
        scores = self._features.matrix(sentences, doubted) @ self._weights
        chances = iter(maxent.Lists(None, doubted.sizes, scores).probabilities(scores).tolist())
        for word in map(words.__getitem__, doubted.words.tolist()):
            share = sum(chance for _, chance in word.tags)
            tags = [(tag, share * next(chances)) for tag, _ in word.tags]
            word.tags = tuple(sorted(tags, key=lambda option: -option[1]))
            if word.tags[0][0] != word.tag:
                word.upos, word.xpos, word.feats = word.tags[0][0]
                changed.append(word)
        return changed


def tag_errors(tag: Tag, word: Word, columns: list[int]) -> int:
    """In how many of the `columns` a tag is not the word's gold one."""
    assert word.gold
    upos, xpos, feats = word.gold
    gold = (upos, xpos, "|".join(sorted(feats.split("|"), key=str.lower)))
    return sum(tag[column] != gold[column] for column in columns)


def train_corrector(
    sentences: Sequence[Sentence], columns: list[int], training: int, settings: Settings
) -> Parameters:
    """From predicted tags and trees. The first `training` sentences are not dev's.

    `columns` are those of a tag that count. Without a held-out gain, all weights are 0.
    """
    doubted, words, features = doubts(sentences), words_of(sentences), TagFeatures(settings)
    owners = np.repeat(range(len(sentences)), list(map(len, sentences)))[doubted.words]
    nothing = Parameters(settings, {"columns": np.zeros(0, np.int64), "weights": np.zeros(0)})
    if (owners < training).sum() < _FEWEST_DOUBTS:
        return nothing
    gains = -np.array(
        [tag_errors(tag, words[w], columns) for w in doubted.words for tag, _ in words[w].tags]
    )
    lists = maxent.Lists(features.matrix(sentences, doubted).tocsr(), doubted.sizes, gains)
    folds = np.take(assign_folds(sentences, 3), owners).tolist()
    fitted, held_out = fit_weights(lists, features.columns, folds, owners < training, settings)
    winners = held_out == lists.each(np.maximum, held_out)
    gain = (gains * winners / lists.each(np.add, 1.0 * winners)).sum()
    return fitted if gain > gains[np.cumsum(lists.sizes) - lists.sizes].sum() else nothing
