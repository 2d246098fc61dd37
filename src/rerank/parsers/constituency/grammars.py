"""A product of latent-variable grammars (Petrov, 2010), decoded coarse to fine by max-rule."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from rerank.features.parameters import Parameters, Settings
from rerank.features.templates import find
from rerank.kernels import Array
from rerank.parsers.constituency import latent
from rerank.parsers.constituency.binarisation import binarise, number_symbols
from rerank.parsers.constituency.coarse import build_skeleton, coarse_forest
from rerank.parsers.constituency.forest import RULE, Forest, Lattice, edge_heads, prune
from rerank.parsers.constituency.grammar_training import unpack
from rerank.parsers.constituency.k_best import k_best
from rerank.parsers.constituency.lexicon import lattices
from rerank.parsers.constituency.split_merge import Layout, estimate
from rerank.treebanks.brackets import BARE, CHAIN, codes, flat_brackets
from rerank.treebanks.sentence import Sentence

SETTINGS: Settings = {
    "grammars": 8,
    "cycles": 4,
    "most_cycles": 6,
    "rare_threshold": 5,
    "views": ["replaced"],
    "share_power": 0.5,
    "noise": 1.5,
    "split_steps": 30,
    "merge_steps": 10,
    "merged_share": 0.5,
    "training_smoothing": [0.01, 0.1, 1.0],
    "smoothing": [0.03, 0.1, 3.0],
    "coarse_cycles": [1, 2],
    "floors": [1e-5, 3e-4, 1e-4],
}
_ALL = slice(None)


class Grammars:
    def __init__(self, parameters: Parameters) -> None:
        settings, arrays = self.parameters = parameters
        self.settings = settings
        self.symbols = number_symbols(len(settings["tags"]), settings["chains"], settings["headed"])
        self.skeleton = build_skeleton(self.symbols, arrays["rules"], arrays["weights"])
        layout = Layout(arrays["entries"] >> 32, self.skeleton.rules)
        self.grammar = cache(
            lambda name: estimate(layout, unpack(name, arrays, layout), settings["smoothing"])
        )

    def chart(self, sentences: Sequence[Sentence], grammars: int | None = None) -> "GrammarChart":
        """With only the first `grammars`, if given."""
        return GrammarChart(self, sentences, grammars or self.settings["grammars"])

    def tree_forest(self, brackets: Array, lattice: Lattice) -> Forest:
        forest, keys = binarise(self.symbols, brackets.reshape(-1, 3), lattice.tags)
        forest.edges[:, RULE] = find(self.parameters.arrays["rules"], keys)
        return forest


class _Parse(NamedTuple):
    forest: Forest  # empty if the rules allow no tree
    posteriors: Array  # [grammar, edge]
    chains: Array  # [edge]
    brackets: Array  # [unary edge, 3]


class GrammarChart:
    """A tree's scores are its mean log likelihood, and how many more of its chains the grammars
    expect to be right than wrong, halved."""

    def __init__(self, model: Grammars, sentences: Sequence[Sentence], grammars: int) -> None:
        self._model, self._lattices = model, lattices(sentences, model.parameters)
        self.count = grammars
        self._grammars = [model.grammar(f"grammar{number}") for number in range(grammars)]
        self._parses = list(map(self._parse, self._lattices))

    def _parse(self, lattice: Lattice) -> _Parse:
        model, (first, between, last) = self._model, self._model.settings["floors"]
        even = np.ones((len(lattice.tags) + 1,) * 2)
        forest, _ = coarse_forest(model.skeleton, lattice, even, first, first)
        passes = [(f"cycle{cycle}", between) for cycle in model.settings["coarse_cycles"]]
        passes += [("grammar0", last)] * (len(self._grammars) > 1)
        for name, floor in passes if len(forest.roots) else ():
            forest = prune(
                forest, latent.edge_posteriors(model.grammar(name), forest, lattice), floor
            )
        posteriors = np.array([latent.edge_posteriors(g, forest, lattice) for g in self._grammars])
        chains = model.skeleton.rules[forest.edges[:, RULE], 3]
        brackets = forest.nodes[edge_heads(forest)[chains != BARE]]
        brackets[:, CHAIN] = chains[chains != BARE]
        return _Parse(forest, posteriors, chains, brackets)

    def _decode(
        self, sentence: int, count: int, grammars: slice, bonus: Array | float
    ) -> tuple[Array, Array]:
        forest, posteriors, chains, _ = self._parses[sentence]
        if not len(forest.roots):
            return flat_brackets(len(self._lattices[sentence].tags)), np.zeros(1)
        scores = np.log(posteriors[grammars] + 1e-30).mean(0, dtype=float)
        scores[chains != BARE] += bonus
        return k_best(forest, scores, chains, count)

    def max_rule(self, count: int, grammars: slice = _ALL) -> list[tuple[Array, Array]]:
        """N-best lists and their scores, by the product of the rules' posteriors."""
        return [self._decode(s, count, grammars, 0.0) for s in range(len(self._parses))]

    def nbest(self, count: int) -> list[Array]:
        return [brackets for brackets, _ in self.max_rule(count)]

    def guided(self, count: int, guide: Callable[[list[Array]], list[Array]]) -> list[Array]:
        """N-best lists with a further score for each bracket, which `guide` gives."""
        bonuses = guide([parse.brackets for parse in self._parses])
        return [self._decode(s, count, _ALL, bonus)[0] for s, bonus in enumerate(bonuses)]

    def log_likelihoods(self, sentence: int, brackets: Array) -> Array:
        """[grammar, tree], summed over the tags that the words may have."""
        lattice = self._lattices[sentence]
        forest = self._model.tree_forest(brackets, lattice)
        return np.array([latent.log_likelihoods(g, forest, lattice) for g in self._grammars])

    def _chances(self, sentence: int, brackets: Array) -> Array:
        """The mean posterior [tree, bracket] of each chain over its span."""
        _, posteriors, chains, found = self._parses[sentence]
        distinct, places = np.unique(codes(found), return_inverse=True)
        sums = np.bincount(places + 1, posteriors.mean(0)[chains != BARE], 1)
        return sums[find(distinct, codes(brackets))]

    def score(self, candidates: Sequence[Array]) -> list[Array]:
        return [
            np.column_stack(
                [
                    self.log_likelihoods(s, brackets).mean(0),
                    (self._chances(s, brackets) - (brackets[:, :, CHAIN] != BARE) / 2).sum(1),
                ]
            )
            for s, brackets in enumerate(candidates)
        ]

    def tags(self, sentence: int, tree: Array) -> list[str]:
        """Each word's likeliest tag in a tree [bracket, 3]."""
        lattice, names = self._lattices[sentence], self._model.settings["tags"]
        forest = self._model.tree_forest(tree, lattice)
        return [
            names[tag] for tag in latent.likeliest_tags(self._grammars[0], forest, lattice).tolist()
        ]
