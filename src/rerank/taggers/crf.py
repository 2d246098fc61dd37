"""A second-order CRF pruned coarse to fine, after Müller, Schmid and Schütze (2013).

Order 0 scores every tag by its parts and keeps a few *nodes* per word. Order 1 links the nodes
into *bigrams* and keeps the likely ones. Order 2 is a lattice whose states are those bigrams.
A sentence is padded with two boundary nodes at each end, so word `i` has position `i + 2`.
"""

from typing import NamedTuple

import numpy as np

from rerank.features import linear
from rerank.features.linear import Learner
from rerank.features.templates import Templates, fill_slots, token_keys
from rerank.kernels import Array, inner, kernel
from rerank.taggers.beliefs import Beliefs, sum_classes
from rerank.taggers.lattice import Lattice, edge_marginals, state_marginals


class Crf(NamedTuple):
    """The templates and one source's tags. The tag after the last is the boundary."""

    word: Templates
    bigram: Templates
    trigram: Templates
    bigram_keys: Array
    trigram_keys: Array
    parts: Array  # [tag, most parts]: classes of the linear model, padded with `part_count`
    part_count: int
    sums: Array  # their `shared_sums`
    wholes: Array  # [tag, 2]: hashes of the tag with and without XPOS
    source: int
    max_nodes: int
    floor: float  # the probability under which nodes and bigrams are pruned


class Evidence(NamedTuple):
    """What is seen of a sentence."""

    spelling: Array  # [word, column]
    forms: Array  # [word]: its hash
    slots: Array  # [word, feature]: further features, padded with 0


class Nodes(NamedTuple):
    tags: Array  # [node]
    scores: Array  # [node]
    coarse: Array  # [node]: probability at order 0
    positions: Array  # [node]
    starts: Array  # [position + 1], into the nodes
    forms: Array  # [position]: hash of the word
    slots: Array  # [word, feature]: the templates' features, then the word's `Evidence`
    sizes: Array  # [word]: how many of its slots are in use


class Pruned(NamedTuple):
    nodes: Nodes
    bigrams: Lattice  # states are nodes
    trigrams: Lattice  # states are the edges of `bigrams`


@kernel
def _nodes(crf: Crf, weights: Array, evidence: Evidence, gold: Array) -> Nodes:
    table, forms, further = evidence
    n, boundary = len(table), len(crf.parts)
    room = n * crf.max_nodes + 4
    tags, positions = np.full(room, boundary), np.zeros(room, np.int64)
    scores, coarse = np.zeros(room), np.zeros(room)
    starts, padded = np.zeros(n + 5, np.int64), np.zeros(n + 4, np.int64)
    templates = len(crf.word.seeds)
    slots, sizes = np.empty((n, templates + further.shape[1]), np.uint32), np.full(n, templates)
    parts, sums = np.empty(crf.part_count + 1, np.float32), np.empty(len(crf.sums) + 1, np.float32)
    tag_scores = sums[len(sums) - boundary :]
    best = np.empty(crf.max_nodes, np.int64)
    keys = token_keys(crf.word, table)
    node = 0
    for position in range(n + 4):
        i = position - 2
        count = 1
        if 0 <= i < n:
            padded[position] = forms[i]
            fill_slots(crf.word, keys, (i,), (crf.source,), slots[i])
            for slot in further[i]:
                slots[i, sizes[i]] = slot
                sizes[i] += slot != 0
            own = slots[i, : sizes[i]]
            linear.score_classes(weights, own, parts)
            sum_classes(crf.sums, parts, sums)
            linear.log_normalise(tag_scores)
            count = linear.best_indices(tag_scores, np.log(min(crf.floor, 0.5 / boundary)), best)
            if len(gold) and gold[i] not in best[:count]:
                count = min(count + 1, len(best))
                best[count - 1] = gold[i]
            for k in range(count):
                tag = tags[node + k] = best[k]
                coarse[node + k] = np.exp(tag_scores[tag])
                scores[node + k] = tag_scores[tag]
                for whole in range(2):
                    scores[node + k] += linear.score(weights, own, crf.wholes[tag, whole])
        for k in range(count):
            positions[node + k] = position
        node = starts[position + 1] = node + count
    return Nodes(
        tags[:node], scores[:node], coarse[:node], positions[:node], starts, padded, slots, sizes
    )


@inner
def _bigram_slots(crf: Crf, nodes: Nodes, a: int, b: int, slots: Array) -> None:
    forms = (nodes.forms[nodes.positions[a]], nodes.forms[nodes.positions[b]])
    fill_slots(crf.bigram, crf.bigram_keys, (nodes.tags[a], nodes.tags[b]), forms, slots)


@inner
def _trigram_slots(
    crf: Crf, nodes: Nodes, bigrams: Lattice, first: int, second: int, slots: Array
) -> None:
    a, b, c = bigrams.sources[first], bigrams.sources[second], bigrams.targets[second]
    tags = (nodes.tags[a], nodes.tags[b], nodes.tags[c])
    forms = (nodes.forms[nodes.positions[a]], nodes.forms[nodes.positions[b]])
    fill_slots(crf.trigram, crf.trigram_keys, tags, forms, slots)


@kernel
def _empty_lattice(size: int) -> Lattice:
    return Lattice(np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size))


@kernel
def _bigrams(crf: Crf, weights: Array, nodes: Nodes) -> Lattice:
    """All pairs of neighbouring nodes, sorted by source."""
    lattice = _empty_lattice(len(nodes.tags) * crf.max_nodes)
    slots = np.empty(len(crf.bigram.seeds), np.uint32)
    e = 0
    for a in range(len(nodes.tags) - 1):
        following = nodes.positions[a] + 1
        for b in range(nodes.starts[following], nodes.starts[following + 1]):
            _bigram_slots(crf, nodes, a, b, slots)
            lattice.sources[e], lattice.targets[e] = a, b
            lattice.scores[e] = nodes.scores[b] + linear.score(weights, slots, 0)
            e += 1
    return Lattice(lattice.sources[:e], lattice.targets[:e], lattice.scores[:e])


@inner
def _on_path(nodes: Nodes, gold: Array, node: int) -> bool:
    """Whether a node is on the gold path or, without one, on the best path of order 0."""
    position = nodes.positions[node]
    if 0 <= position - 2 < len(gold):
        return nodes.tags[node] == gold[position - 2]
    return node == nodes.starts[position]


@kernel
def _likely_bigrams(crf: Crf, nodes: Nodes, bigrams: Lattice, gold: Array) -> Lattice:
    marginals, _ = edge_marginals(bigrams)
    sources, targets, scores = bigrams
    kept = 0
    for e in range(len(scores)):
        # One whole path always stays.
        safe = _on_path(nodes, gold, sources[e]) and _on_path(nodes, gold, targets[e])
        if safe or marginals[e] > crf.floor:
            sources[kept], targets[kept], scores[kept] = sources[e], targets[e], scores[e]
            kept += 1
    return Lattice(sources[:kept], targets[:kept], scores[:kept])


@kernel
def _trigrams(crf: Crf, weights: Array, nodes: Nodes, bigrams: Lattice) -> Pruned:
    count = len(bigrams.scores)
    first_out = np.full(len(nodes.tags), count)
    for e in range(count - 1, -1, -1):
        first_out[bigrams.sources[e]] = e
    lattice = _empty_lattice(count * crf.max_nodes)
    slots = np.empty(len(crf.trigram.seeds), np.uint32)
    e = 0
    for first in range(count):
        second = first_out[bigrams.targets[first]]
        while second < count and bigrams.sources[second] == bigrams.targets[first]:
            _trigram_slots(crf, nodes, bigrams, first, second, slots)
            lattice.sources[e], lattice.targets[e] = first, second
            lattice.scores[e] = bigrams.scores[second] + linear.score(weights, slots, 0)
            e += 1
            second += 1
    trigrams = Lattice(lattice.sources[:e], lattice.targets[:e], lattice.scores[:e])
    return Pruned(nodes, bigrams, trigrams)


@kernel
def prune(crf: Crf, weights: Array, evidence: Evidence, gold: Array) -> Pruned:
    """The lattices of a sentence. The `gold` tags, if any, stay in them."""
    nodes = _nodes(crf, weights, evidence, gold)
    bigrams = _likely_bigrams(crf, nodes, _bigrams(crf, weights, nodes), gold)
    return _trigrams(crf, weights, nodes, bigrams)


@kernel
def fill_beliefs(crf: Crf, weights: Array, evidence: Evidence, beliefs: Beliefs) -> None:
    """Write each word's nodes with their marginals."""
    nodes, bigrams, trigrams = prune(crf, weights, evidence, np.empty(0, np.int64))
    marginals = state_marginals(bigrams, state_marginals(trigrams, edge_marginals(trigrams)[0]))
    for i in range(len(beliefs.tags)):
        for k, node in enumerate(range(nodes.starts[i + 2], nodes.starts[i + 3])):
            beliefs.tags[i, k], beliefs.chances[i, k] = nodes.tags[node], marginals[node]


@kernel
def add_loss_gradient(
    crf: Crf, learner: Learner, pruned: Pruned, gold: Array, coarse_weight: float, tiny: float
) -> None:
    """The loss is minus the log probability of `gold` at order 2, plus a share of that at order 0.

    Derivatives under `tiny` are dropped, which keeps the table sparse and training quick.
    """
    nodes, bigrams, trigrams = pruned
    errors, _ = edge_marginals(trigrams)
    slots = np.empty(len(crf.trigram.seeds), np.uint32)
    for e in range(len(errors)):
        first, second = trigrams.sources[e], trigrams.targets[e]
        errors[e] -= (
            _on_path(nodes, gold, bigrams.sources[first])
            and _on_path(nodes, gold, bigrams.sources[second])
            and _on_path(nodes, gold, bigrams.targets[second])
        )
        if abs(errors[e]) > tiny:
            _trigram_slots(crf, nodes, bigrams, first, second, slots)
            linear.add_gradient(learner, slots, 0, errors[e])
    errors = state_marginals(trigrams, errors)
    slots = np.empty(len(crf.bigram.seeds), np.uint32)
    for e in range(len(errors)):
        if abs(errors[e]) > tiny:
            _bigram_slots(crf, nodes, bigrams.sources[e], bigrams.targets[e], slots)
            linear.add_gradient(learner, slots, 0, errors[e])
    errors = state_marginals(bigrams, errors)
    for i in range(len(gold)):
        part_errors, own = np.zeros(crf.part_count + 1), nodes.slots[i, : nodes.sizes[i]]
        for node in range(nodes.starts[i + 2], nodes.starts[i + 3]):
            tag = nodes.tags[node]
            if abs(errors[node]) > tiny:
                for whole in range(2):
                    linear.add_gradient(learner, own, crf.wholes[tag, whole], errors[node])
            coarse_error = nodes.coarse[node] - (tag == gold[i])
            for part in crf.parts[tag]:
                part_errors[part] += errors[node] + coarse_weight * coarse_error
        for part in range(crf.part_count):
            if abs(part_errors[part]) > tiny:
                linear.add_class_gradient(learner, own, part, part_errors[part])
