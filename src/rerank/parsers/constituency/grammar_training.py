"""Training the grammars of a product, and packing their counts for a model file."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from rerank.features.parameters import Parameters, Settings
from rerank.features.templates import find
from rerank.kernels import Array
from rerank.parsers.constituency.binarisation import binarise, number_symbols
from rerank.parsers.constituency.coarse import build_skeleton
from rerank.parsers.constituency.forest import RULE, Lattice
from rerank.parsers.constituency.interface import gold_brackets
from rerank.parsers.constituency.latent import Grammar
from rerank.parsers.constituency.lexicon import learn_lexicon
from rerank.parsers.constituency.split_merge import Layout, Learner, empty_counts
from rerank.treebanks.folds import Progress, no_progress
from rerank.treebanks.sentence import Treebank, batches

_CACHED_WORDS = 500  # so many words' vectors stay in the processor's cache
_LEAST_COUNT, _STEPS_A_DOUBLING = 2.0**-5, 8
_FAR = 255


def pack(name: str, counts: Grammar) -> dict[str, Array]:
    """Two bytes for each count worth keeping: how far on it is, and its logarithm.

    A gap of over 255 cells takes several steps, with a logarithm of 0 that stands for no count.
    """
    cells = np.flatnonzero(counts.table >= _LEAST_COUNT)
    gaps = np.diff(cells, prepend=-1)
    lasts = np.cumsum(-(-gaps // _FAR)) - 1
    packed = np.tile(np.array([_FAR, 0], np.uint8), (lasts[-1] + 1, 1))
    logs = _STEPS_A_DOUBLING * np.log2(counts.table.ravel()[cells] / _LEAST_COUNT)
    packed[lasts] = np.column_stack([(gaps - 1) % _FAR + 1, (logs.round() + 1).clip(max=255)])
    return {f"{name}/states": counts.states, f"{name}/counts": packed}


def unpack(name: str, arrays: dict[str, Array], layout: Layout) -> Grammar:
    counts, (gaps, logs) = (
        empty_counts(layout, arrays[f"{name}/states"]),
        arrays[f"{name}/counts"].T,
    )
    values = _LEAST_COUNT * 2 ** ((logs - 1.0) / _STEPS_A_DOUBLING)
    counts.table.ravel()[np.cumsum(gaps, dtype=np.int64) - 1] = values * (logs > 0)
    return counts


class Trainer:
    """All that the grammars of one treebank share."""

    def __init__(self, treebanks: Sequence[Treebank], settings: Settings) -> None:
        self.shared, lattice = learn_lexicon(treebanks, settings)
        settings, arrays = self.shared
        symbols = number_symbols(len(settings["tags"]), settings["chains"], settings["headed"])
        trees, keys, offset = [], [], 0
        for batch in batches((s for t in treebanks for s in t.sentences), _CACHED_WORDS):
            starts = np.cumsum([0, *map(len, batch)])
            own = Lattice(*(array[offset : offset + starts[-1]] for array in lattice))
            shifted = (
                b + np.array([s, s, 0]) for b, s in zip(gold_brackets(batch, settings), starts)
            )
            forest, used = binarise(symbols, np.vstack(list(shifted), dtype=np.int32), own.tags)
            trees.append((forest, own))
            keys.append(used)
            offset += starts[-1]
        arrays["rules"], counts = np.unique(np.concatenate(keys), return_counts=True)
        for (forest, _), used in zip(trees, keys):
            forest.edges[:, RULE] = find(arrays["rules"], used)
        rules = build_skeleton(symbols, arrays["rules"], counts).rules
        arrays["weights"] = counts / np.bincount(rules[1:, 0], counts)[rules[1:, 0]]
        self._learner = Learner(
            Layout(arrays["entries"] >> 32, rules), trees, symbols.tags, settings
        )
        self._unsplit = self._learner.unsplit(symbols.size)

    def cycles(self, seed: int, grammar: int) -> Iterator[Grammar]:
        return self._learner.cycles(self._unsplit, np.random.default_rng([seed, grammar]))

    def product(self, histories: Sequence[Sequence[Grammar]]) -> Parameters:
        """From each grammar's counts after each cycle. The first's early ones prune for all."""
        settings, arrays = self.shared
        cycles = len(histories[0])
        levels = [level for level in settings["coarse_cycles"] if level < cycles]
        named = {f"cycle{level}": histories[0][level - 1] for level in levels}
        named |= {f"grammar{number}": own[-1] for number, own in enumerate(histories)}
        for name, counts in named.items():
            arrays = arrays | pack(name, counts)
        chosen = {"cycles": cycles, "coarse_cycles": levels, "grammars": len(histories)}
        return Parameters(settings | chosen, arrays)


def train_grammars(
    treebanks: Sequence[Treebank], settings: Settings, seed: int, progress: Progress = no_progress
) -> Parameters:
    trainer, histories = Trainer(treebanks, settings), []
    for grammar in range(settings["grammars"]):
        history = list(islice(trainer.cycles(seed, grammar), settings["cycles"]))
        histories.append(history[-1:] if grammar else history)
        progress((grammar + 1) / settings["grammars"])
    return trainer.product(histories)
