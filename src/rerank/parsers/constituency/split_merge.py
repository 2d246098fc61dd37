"""Learning latent states by split-merge EM with smoothing (Petrov et al., 2006).

What is learned is kept as expected counts, in a table laid out as a `Grammar`'s.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rerank.features.parameters import Settings
from rerank.kernels import Array, kernel
from rerank.lanes import LANES
from rerank.parsers.constituency import latent
from rerank.parsers.constituency.forest import SYMBOL, Forest, Lattice
from rerank.parsers.constituency.latent import Grammar

_UNSEEN_RULE = 1e-8


class Layout(NamedTuple):
    """What the rows of a table are for, whatever the numbers of states."""

    entries: Array  # [entry]: the tag of each of the lexicon's rows from 1 on
    rules: Array  # as in a `Skeleton`


def empty_counts(layout: Layout, states: Array) -> Grammar:
    sizes = np.append(states, 1)[layout.rules[:, 1:3]].prod(1)
    sizes[0] = states.max() ** 2
    offsets = np.cumsum([1 + len(layout.entries), *sizes.tolist()])
    width = -(-states.max() // LANES) * LANES
    return Grammar(states, offsets, np.zeros((offsets[-1], width), np.float32))


def _parents(layout: Layout, counts: Grammar) -> Array:
    """The symbol of each row, or -1 for the rows of unseen words and rules."""
    rows = np.repeat(layout.rules[:, 0], np.diff(counts.offsets))
    return np.concatenate([[-1], layout.entries, rows])


@kernel
def _state_totals(counts: Grammar, parents: Array) -> Array:
    totals = np.zeros((len(counts.states), counts.table.shape[1]), np.float32)
    for row in range(len(parents)):
        if parents[row] >= 0:
            source, target = counts.table[row], totals[parents[row]]
            for state in range(counts.states[parents[row]]):
                target[state] += source[state]
    return totals


@kernel
def _smooth(counts: Grammar, parents: Array, rules: float, words: float, prior: float) -> Array:
    """Relative frequencies, drawn towards the symbol's as a whole.

    A lexicon's row holds how many times likelier each state makes the word than the tag does.
    """
    totals, table = _state_totals(counts, parents), np.zeros_like(counts.table)
    sums, inverses = totals.sum(1) + np.float32(1e-6), 1 / (totals + np.float32(1e-6))
    for row in range(len(parents)):
        symbol, source, target = parents[row], counts.table[row], table[row]
        if symbol < 0:
            target[:] = _UNSEEN_RULE if row else 1
            continue
        count = 1e-6
        for state in range(counts.states[symbol]):
            count += source[state]
        overall = count / sums[symbol]
        if row < counts.offsets[0]:
            share = 1 - (1 - words) * count / (count + prior)
            base, slope = share, (1 - share) / overall
        else:
            base, slope = rules * overall, 1 - rules
        for state in range(counts.states[symbol]):
            target[state] = base + slope * source[state] * inverses[symbol, state]
    return table


def estimate(layout: Layout, counts: Grammar, smoothing: Sequence[float]) -> Grammar:
    """The M step. `smoothing` is the share for rules, that for words, and a word's prior."""
    return counts._replace(table=_smooth(counts, _parents(layout, counts), *smoothing))


def _map_states(layout: Layout, counts: Grammar, maps: Sequence[Array]) -> Grammar:
    """`maps` [symbol][old state, new state] say where counts go."""
    new = empty_counts(layout, np.array([own.shape[1] for own in maps]))
    for tag in np.unique(layout.entries):
        rows = 1 + np.flatnonzero(layout.entries == tag)
        new.table[rows, : new.states[tag]] = counts.table[rows, : counts.states[tag]] @ maps[tag]
    maps = [*maps, np.ones((1, 1), np.float32)]
    for rule, symbols in enumerate(layout.rules[1:, :3].tolist(), 1):
        parent, left, right = (maps[symbol] for symbol in symbols)
        old = counts.table[counts.offsets[rule] : counts.offsets[rule + 1], : len(parent)] @ parent
        mapped = left.T @ (right.T @ old.reshape(len(left), len(right), -1)).reshape(len(left), -1)
        cells = np.s_[new.offsets[rule] : new.offsets[rule + 1], : parent.shape[1]]
        new.table[cells] = mapped.reshape(-1, parent.shape[1])
    return new


@kernel
def _add_merge_losses(
    g: Grammar, f: Forest, lattice: Lattice, totals: Array, losses: Array
) -> None:
    """What the log likelihood would lose if two sister states were one, node by node."""
    inside = latent.inside_pass(g, f, lattice)
    outside = latent.outside_pass(g, f, inside)[0]
    for node in range(len(f.nodes)):
        symbol = f.nodes[node, SYMBOL]
        for a in range(0, g.states[symbol] - 1, 2):
            first, second = inside.vectors[node, a], inside.vectors[node, a + 1]
            share = totals[symbol, a] / (totals[symbol, a] + totals[symbol, a + 1] + 1e-9)
            merged = (share * first + (1 - share) * second) * (
                outside[node, a] + outside[node, a + 1]
            )
            change = merged - first * outside[node, a] - second * outside[node, a + 1]
            losses[symbol, a // 2] -= np.log(max(1 + change, 1e-9))


class Learner(NamedTuple):
    layout: Layout
    trees: list[tuple[Forest, Lattice]]
    root: int
    settings: Settings

    def expect(self, grammar: Grammar) -> Grammar:
        """The E step."""
        counts = np.zeros_like(grammar.table)
        for forest, lattice in self.trees:
            latent.add_counts(grammar, forest, lattice, counts)
        return grammar._replace(table=counts)

    def unsplit(self, symbols: int) -> Grammar:
        grammar = empty_counts(self.layout, np.ones(symbols, np.int64))
        grammar.table[:, 0] = 1
        return self.expect(grammar)

    def _iterate(self, counts: Grammar, times: int) -> Grammar:
        for _ in range(times):
            counts = self.expect(estimate(self.layout, counts, self.settings["training_smoothing"]))
        return counts

    def _split(self, counts: Grammar, splittable: Array, rng: np.random.Generator) -> Grammar:
        maps = [
            np.eye(states, dtype=np.float32).repeat(parts, 1) / parts
            for states, parts in zip(counts.states.tolist(), (1 + splittable).tolist())
        ]
        new = _map_states(self.layout, counts, maps)
        # With the usual noise of a percent, EM lingers by the saddle and ends two points worse.
        noise = rng.standard_normal(new.table.shape, np.float32)
        new.table[:] *= np.exp(self.settings["noise"] * noise)
        return new

    def _merge(self, counts: Grammar, splittable: Array) -> Grammar:
        grammar = estimate(self.layout, counts, self.settings["training_smoothing"])
        totals = _state_totals(counts, _parents(self.layout, counts))
        losses = np.zeros((len(totals), totals.shape[1] // 2))
        for forest, lattice in self.trees:
            _add_merge_losses(grammar, forest, lattice, totals, losses)
        pairs = splittable[:, None] & (np.arange(losses.shape[1]) < counts.states[:, None] // 2)
        merged = pairs & (losses <= np.quantile(losses[pairs], self.settings["merged_share"]))
        maps = []
        for states, own in zip(counts.states.tolist(), merged):
            is_new = np.ones(states, int)
            is_new[1::2] = ~own[: states // 2]
            maps.append(np.eye(is_new.sum(), dtype=np.float32)[is_new.cumsum() - 1])
        return _map_states(self.layout, counts, maps)

    def cycles(self, counts: Grammar, rng: np.random.Generator) -> Iterator[Grammar]:
        """The counts after each cycle, from `unsplit` ones on, without end."""
        splittable = _state_totals(counts, _parents(self.layout, counts))[:, 0] > 0
        splittable[self.root] = False
        while True:
            counts = self._iterate(
                self._split(counts, splittable, rng), self.settings["split_steps"]
            )
            counts = self._iterate(self._merge(counts, splittable), self.settings["merge_steps"])
            yield counts
