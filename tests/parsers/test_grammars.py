"""Latent-variable grammars, against sums over all states, tags and trees."""

from itertools import islice

import numpy as np
import pytest
import toy

from rerank.parsers.constituency import grammars, latent
from rerank.parsers.constituency.coarse import coarse_forest
from rerank.parsers.constituency.forest import RULE, SYMBOL
from rerank.parsers.constituency.grammar_training import Trainer, pack, train_grammars, unpack
from rerank.parsers.constituency.k_best import k_best
from rerank.parsers.constituency.lexicon import lattices
from rerank.parsers.constituency.split_merge import Layout, empty_counts
from rerank.treebanks.brackets import chain_set, flat_brackets, tree_brackets
from rerank.treebanks.ptb import parse_ptb
from rerank.treebanks.sentence import Tag, Treebank

TREES = """(S (X (A a) (B b)) (Y (X (A a))))
(S (A a) (X (B b) (A c)) (Y (B b) (B a)))
(S (X (X (B c)) (A b)) (B b))
(S (Y (X (A a) (A b) (B c))))
(S (X (A a)) (Y (A a) (X (A a) (B b))) (A c))"""


def treebank(text):
    sentences = list(parse_ptb(text.splitlines(), "t"))
    settings = {"chains": chain_set(s.trees[0] for s in sentences), "headed": False}
    return [Treebank("t", sentences, frozenset(["upos"]))], grammars.SETTINGS | settings


@pytest.fixture(scope="module")
def model():
    treebanks, settings = treebank(TREES)
    return grammars.Grammars(train_grammars(treebanks, settings | {"grammars": 2, "cycles": 2}, 1))


@pytest.fixture(scope="module")
def sentence():
    [sentence] = parse_ptb(["(S (A a) (B b) (A c) (B a))"], "t")
    for word in sentence:
        word.tags = ((Tag("A", "_", "_"), 0.6), (Tag("B", "_", "_"), 0.4))
    return sentence


@pytest.fixture(scope="module")
def lattice(model, sentence):
    return lattices([sentence], model.parameters)[0]


@pytest.fixture(scope="module")
def forest(model, lattice):
    return coarse_forest(model.skeleton, lattice, np.ones((5, 5)), 0.0, 0.0)[0]


@pytest.fixture(scope="module")
def layout(model):
    return Layout(model.parameters.arrays["entries"] >> 32, model.skeleton.rules)


@pytest.fixture
def grammar(model, layout):
    """A random one. Some symbols have more states than a vector has lanes."""
    rng = np.random.default_rng(0)
    grammar = empty_counts(layout, rng.choice([1, 3, 19], model.symbols.size))
    grammar.table[:] = rng.random(grammar.table.shape) / 4
    return grammar


def inside(grammar, forest, lattice, node):
    word, _, symbol = forest.nodes[node]
    states, edges = (
        grammar.states[symbol],
        forest.edges[forest.firsts[node] : forest.firsts[node + 1]],
    )
    if not len(edges):
        choice = lattice.tags[word].tolist().index(symbol)
        return lattice.weights[word, choice] * grammar.table[
            lattice.rows[word, choice], :states
        ].prod(0)
    total = 0
    for rule, *children in edges:
        left, right = (inside(grammar, forest, lattice, c) if c >= 0 else [1.0] for c in children)
        rows = grammar.table[grammar.offsets[rule] :][: len(left) * len(right), :states]
        total = total + np.outer(left, right).ravel() @ rows.astype(float)
    return total


def test_a_sentence_is_as_likely_as_all_its_trees(model, grammar, forest, lattice):
    chains = model.skeleton.rules[forest.edges[:, RULE], 3]
    trees, _ = k_best(forest, np.zeros(len(chains)), chains, 3000)
    assert 20 < len(np.unique(trees, axis=0)) == len(trees) < 3000
    listed = model.tree_forest(trees, lattice)
    each = latent.log_likelihoods(grammar, listed, lattice)
    for tree in range(0, len(trees), 10):
        plain = inside(grammar, listed, lattice, listed.roots[tree])[0]
        assert each[tree] == pytest.approx(np.log(plain), abs=1e-4)
    grammar.table[grammar.offsets[0] : grammar.offsets[1]] = 0  # the forest has no unseen rules
    each = latent.log_likelihoods(grammar, listed, lattice)
    [whole] = latent.log_likelihoods(grammar, forest, lattice)
    assert np.logaddexp.reduce(each) == pytest.approx(whole, abs=1e-4)


def test_expected_counts_are_the_slopes_of_the_likelihood(grammar, forest, lattice):
    counts = np.zeros_like(grammar.table)
    latent.add_counts(grammar, forest, lattice, counts)
    assert np.count_nonzero(counts > 0.01) > 20
    for cell in list(zip(*(counts > 0.01).nonzero()))[:40]:
        step = grammar.table[cell] / 50
        slope = toy.finite_difference(
            lambda: latent.log_likelihoods(grammar, forest, lattice)[0], grammar.table, cell, step
        )
        assert slope * grammar.table[cell] == pytest.approx(counts[cell], abs=1e-3)


def test_each_word_is_covered_once_by_the_posteriors(model, grammar, forest, lattice):
    posteriors = latent.edge_posteriors(grammar, forest, lattice)
    covered = np.zeros(4)
    for (_, *children), posterior in zip(forest.edges, posteriors):
        for child in children:
            if child >= 0 and forest.nodes[child, SYMBOL] < model.symbols.tags:
                covered[forest.nodes[child, 0]] += posterior
    np.testing.assert_allclose(covered, 1, atol=1e-4)


def test_a_tree_with_unseen_rules_has_a_low_likelihood(model, sentence):
    chart = model.chart([sentence])
    [best] = chart.nbest(1)
    seen, unseen = chart.log_likelihoods(0, np.vstack([best, flat_brackets(4)])).T
    assert (seen > unseen).all()
    assert np.isfinite(unseen).all()


def test_a_sentence_that_the_rules_do_not_allow_gets_a_tree(model):
    chart = model.chart(list(parse_ptb(["(S (Z z))"], "t")))
    assert chart.nbest(3)[0].tolist() == flat_brackets(1).tolist()
    assert np.isfinite(chart.score(chart.nbest(1))).all()


def test_states_learn_what_the_categories_hide():
    """The second word decides the bracketing, from two levels down."""
    treebanks, settings = treebank("(S (X (A a) (A b)) (A c))\n(S (A a) (X (A d) (A c)))\n" * 10)
    trainer, sentences = Trainer(treebanks, settings), treebanks[0].sentences[:2]
    model = grammars.Grammars(trainer.product([list(islice(trainer.cycles(1, 0), 3))]))
    numbers = {chain: number for number, chain in enumerate(settings["chains"])}
    for sentence, best in zip(sentences, model.chart(sentences).nbest(1)):
        assert best.tolist() == tree_brackets(sentence.trees[0], numbers).tolist()


def test_counts_survive_packing(grammar, layout):
    grammar.table[:] *= 1000 * (np.random.default_rng(0).random(grammar.table.shape) < 0.005)
    np.testing.assert_allclose(
        unpack("g", pack("g", grammar), layout).table, grammar.table, 0.05, 0.04
    )
