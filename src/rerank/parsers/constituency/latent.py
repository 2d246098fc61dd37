"""Inside and outside over a forest, under a grammar with latent states (Matsuzaki et al., 2005).

A node's vector is scaled by a power of two, and its outside vector by the inverse, so that their
product is the posterior. Vectors have a last row, -1, for the absent right child of a unary edge.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rerank.kernels import Array, inner, int64, kernel
from rerank.lanes import LANES, add_product, load, spread, store, times, total
from rerank.parsers.constituency.forest import LEFT, RIGHT, RULE, SYMBOL, Forest, Lattice
from rerank.treebanks.brackets import START

_RANGE = 100
_POWERS = np.float32(2) ** np.arange(-_RANGE, _RANGE + 1, dtype=np.float32)


class Grammar(NamedTuple):
    states: Array  # [symbol]: how many it has
    offsets: (
        Array  # [rule + 1], into `table`: a row for each left state and, within it, right state
    )
    table: Array  # float32 [row, parent's state], in whole `LANES`; the lexicon's rows come first


class Inside(NamedTuple):
    vectors: Array  # [node + 1, state]
    exponents: Array  # [node + 1]
    sizes: Array  # [node + 1]: its number of states


@inner
def _power(exponent: int) -> np.float32:
    return _POWERS[min(max(exponent + _RANGE, 0), 2 * _RANGE)]


@inner
def _mix(table: Array, row: int, step: int, block: int, inside: Inside, node: int) -> Any:
    """The sum of rows `row`, `row + step` and so on, weighted by a node's vector."""
    result = spread(0.0)
    for state in range(inside.sizes[node]):
        weight = spread(inside.vectors[np.uint64(node), np.uint64(state)])
        result = add_product(result, weight, load(table, row + step * state, block))
    return result


@inner
def _children(f: Forest, edge: int) -> tuple[int, int]:
    right = int64(f.edges[edge, RIGHT])
    return int64(f.edges[edge, LEFT]), right if right >= 0 else len(f.nodes)


@inner
def _choice(f: Forest, lattice: Lattice, node: int) -> tuple[int, int]:
    word, choice = f.nodes[node, START], 0
    while lattice.tags[word, choice] != f.nodes[node, SYMBOL]:
        choice += 1
    return word, choice


@inner
def _fill_inside(g: Grammar, f: Forest, lattice: Lattice, inside: Inside) -> None:
    vectors, exponents, sizes = inside
    for node in range(len(f.nodes)):
        sizes[node], first, last = (
            g.states[f.nodes[node, SYMBOL]],
            f.firsts[node],
            f.firsts[node + 1],
        )
        top, mass = -(2**30) * (last > first), np.float32(0)
        for edge in range(first, last):
            left, right = _children(f, edge)
            top = max(top, exponents[left] + exponents[right])
        for block in range(0, sizes[node], LANES):
            vector = spread(0.0)
            if first == last:
                word, choice = _choice(f, lattice, node)
                vector = spread(lattice.weights[word, choice])
                for row in lattice.rows[word, choice]:
                    vector = times(vector, load(g.table, row, block))
            for edge in range(first, last):
                left, right = _children(f, edge)
                scale, row = (
                    _power(exponents[left] + exponents[right] - top),
                    g.offsets[f.edges[edge, RULE]],
                )
                for y in range(sizes[left]):
                    mixed = _mix(g.table, row + y * sizes[right], int64(1), block, inside, right)
                    vector = add_product(vector, spread(scale * vectors[left, y]), mixed)
            store(vectors, node, block, vector)
            mass += total(vector)
        shift = max(math.frexp(mass)[1], -_RANGE)
        exponents[node] = top + shift
        for block in range(0, sizes[node], LANES):
            store(vectors, node, block, times(load(vectors, node, block), spread(_power(-shift))))


@kernel
def inside_pass(g: Grammar, f: Forest, lattice: Lattice) -> Inside:
    count = len(f.nodes) + 1
    vectors = np.empty((count, g.table.shape[1]), np.float32)
    vectors[-1, 0] = 1
    inside = Inside(vectors, np.zeros(count, np.int64), np.ones(count, np.int64))
    _fill_inside(g, f, lattice, inside)
    return inside


@kernel
def log_likelihoods(g: Grammar, f: Forest, lattice: Lattice) -> Array:
    """Of each root, up to a term that depends only on the words."""
    vectors, exponents, _ = inside_pass(g, f, lattice)
    return np.array([np.log(vectors[root, 0]) + np.log(2) * exponents[root] for root in f.roots])


@inner
def _fill_outside(g: Grammar, f: Forest, inside: Inside, outside: Array, posteriors: Array) -> None:
    vectors, exponents, sizes = inside
    for node in range(len(f.nodes) - 1, -1, -1):
        for block in range(0, sizes[node], LANES):
            for edge in range(f.firsts[node], f.firsts[node + 1]):
                left, right = _children(f, edge)
                scale = _power(exponents[left] + exponents[right] - exponents[node])
                above = times(load(outside, node, block), spread(scale))
                row, step, mass = g.offsets[f.edges[edge, RULE]], sizes[right], np.float32(0)
                for y in range(sizes[left]):
                    mixed = _mix(g.table, row + y * step, int64(1), block, inside, right)
                    value = total(times(above, mixed))
                    outside[left, y] += value
                    mass += value * vectors[left, y]
                posteriors[edge] += mass
                for z in range(step if right < len(f.nodes) else 0):
                    mixed = _mix(g.table, row + z, step, block, inside, left)
                    outside[right, z] += total(times(above, mixed))


@kernel
def outside_pass(g: Grammar, f: Forest, inside: Inside) -> tuple[Array, Array]:
    """Outside vectors, and each edge's posterior, summed over the roots."""
    outside, posteriors = np.zeros_like(inside.vectors), np.zeros(len(f.edges), np.float32)
    for root in f.roots:
        outside[root, 0] += 1 / inside.vectors[root, 0]
    _fill_outside(g, f, inside, outside, posteriors)
    return outside, posteriors


@kernel
def edge_posteriors(g: Grammar, f: Forest, lattice: Lattice) -> Array:
    return outside_pass(g, f, inside_pass(g, f, lattice))[1]


@kernel
def likeliest_tags(g: Grammar, f: Forest, lattice: Lattice) -> Array:
    inside = inside_pass(g, f, lattice)
    outside = outside_pass(g, f, inside)[0]
    tags, best = np.zeros(len(lattice.tags), np.int64), np.zeros(len(lattice.tags))
    for node in range(len(f.nodes)):
        if f.firsts[node] == f.firsts[node + 1]:
            word, chance = f.nodes[node, START], 0.0
            for state in range(inside.sizes[node]):
                chance += inside.vectors[node, state] * outside[node, state]
            if chance >= best[word]:
                tags[word], best[word] = f.nodes[node, SYMBOL], chance
    return tags


@kernel
def add_counts(g: Grammar, f: Forest, lattice: Lattice, counts: Array) -> None:
    """Add the expected count of each cell of the grammar's table."""
    inside = vectors, exponents, sizes = inside_pass(g, f, lattice)
    outside = outside_pass(g, f, inside)[0]
    for node in range(len(f.nodes)):
        for block in range(0, sizes[node], LANES):
            above = load(outside, node, block)
            if f.firsts[node] == f.firsts[node + 1]:
                word, choice = _choice(f, lattice, node)
                for view in range(lattice.rows.shape[2]):
                    row, below = lattice.rows[word, choice, view], load(vectors, node, block)
                    store(counts, row, block, add_product(load(counts, row, block), above, below))
            for edge in range(f.firsts[node], f.firsts[node + 1]):
                left, right = _children(f, edge)
                scale = _power(exponents[left] + exponents[right] - exponents[node])
                row = g.offsets[f.edges[edge, RULE]]
                for y in range(sizes[left]):
                    outer = times(above, spread(scale * vectors[left, y]))
                    for z in range(sizes[right]):
                        below = times(load(g.table, row, block), spread(vectors[right, z]))
                        store(
                            counts, row, block, add_product(load(counts, row, block), outer, below)
                        )
                        row += 1
