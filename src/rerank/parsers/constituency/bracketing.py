"""The span parser's CRF over unlabelled trees: a grammar of one tag and one phrase."""

from collections.abc import Sequence

import numpy as np

from rerank.features.parameters import Settings
from rerank.kernels import Array
from rerank.parsers.constituency.binarisation import Symbols, binarise, number_symbols
from rerank.parsers.constituency.coarse import build_skeleton, coarse_forest
from rerank.parsers.constituency.forest import Forest, Lattice
from rerank.treebanks.brackets import BARE, CHAIN, USUAL_TOP
from rerank.treebanks.phrase_tree import TOP

_CHAINS = [(), (TOP,), ("phrase",)]


def _symbols(settings: Settings) -> Symbols:
    return number_symbols(1, _CHAINS, settings["headed"])


def bracketing_rules(trees: Sequence[Array], settings: Settings) -> Array:
    """The keys of the rules in `gold_brackets`. In headed trees they give a phrase one head."""
    symbols, keys = _symbols(settings), []
    for tree in trees:
        unlabelled = tree.copy()
        unlabelled[tree[:, CHAIN] != BARE, CHAIN] = USUAL_TOP + 1
        unlabelled[-1, CHAIN] = USUAL_TOP
        keys.append(binarise(symbols, unlabelled, np.zeros((tree[-1, 1], 1), np.int32))[1])
    return np.unique(np.concatenate(keys))


class Bracketing:
    def __init__(self, rules: Array, settings: Settings) -> None:
        self.skeleton = build_skeleton(_symbols(settings), rules, np.ones(len(rules)))

    def forest(self, scores: Array, least: float, floor: float) -> tuple[Forest, Array]:
        """As `coarse_forest`, from `scores` [start, end] of one sentence."""
        tags = np.zeros((len(scores) - 1, 1), np.int32)
        lattice = Lattice(tags, np.ones(tags.shape, np.float32), tags[:, :, None])
        weights = np.exp(scores, dtype=float)
        return coarse_forest(self.skeleton, lattice, weights, least, floor)
