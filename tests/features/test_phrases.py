from collections import Counter

import numpy as np
import toy

from rerank.features import phrases
from rerank.features.phrases import per_bracket
from rerank.treebanks.brackets import PhraseCandidates, chain_set, tree_brackets
from rerank.treebanks.ptb import parse_ptb

LIST = """(S (NP (D##n=s## a) (N##n=s## b)) (V c) (NP (N##n=p## d)) (P .))
(S (D##n=s## a) (NP (N##n=s## b)) (V c) (NP (N##n=p## d)) (P .))
(S (NP (D##n=s## a) (N##n=s## b) (V c) (N##n=p## d)) (P .))
(S (NP (NP (D##n=s## a) (N##n=s## b)) (V c) (NP (N##n=p## d))) (P .))"""
SENTENCES = list(parse_ptb(LIST.splitlines(), "t"))
CHAINS = chain_set(sentence.trees[0] for sentence in SENTENCES)
FEATURES = phrases.PhraseFeatures(
    phrases.SETTINGS | phrases.describe(SENTENCES) | {"chains": CHAINS}
)
BRACKETS = np.vstack(
    [tree_brackets(s.trees[0], {c: i for i, c in enumerate(CHAINS)}) for s in SENTENCES]
)


def matrix(order):
    scores, ranks = np.arange(16.0).reshape(4, 2, 2), np.array([[1, 0], [2, 1], [0, 0], [0, 2]])
    listed = PhraseCandidates(
        BRACKETS[order], scores[order], ranks[order], np.ones(len(order), bool)
    )
    return FEATURES.matrix(SENTENCES[:1], [listed]).toarray()


def test_head_rules_are_learned():
    text = (
        toy.bracketed(toy.sentences(50))
        + "(S (NP (noun x) (adj z)) (V4 (verb y)))\n(S (V4 (verb y)) (punct !))"
    )
    rules = phrases.describe(list(parse_ptb(text.splitlines(), "t")))["head_rules"]
    assert {parent: children[0] for parent, children in rules.items()} == {
        "S": "V4",
        "NP": "tag noun",
        "PP": "tag adp",
    }


def test_differences_do_not_depend_on_the_first_tree():
    forwards, backwards = matrix([0, 1, 2, 3]), matrix([3, 2, 1, 0])[::-1]
    np.testing.assert_allclose(forwards - forwards[0], backwards - backwards[0], atol=1e-9)
    assert forwards[:, FEATURES.columns.groups == "size"].ravel().tolist() == [0, 0, -1, 1]
    assert all(
        forwards[:, FEATURES.columns.groups == group].any()
        for group in phrases.SETTINGS["bracket_groups"]
    )


def test_each_bracket_has_every_template_once():
    hashed = matrix([0, 1, 2, 3])[:, FEATURES.columns.dense :]
    more = BRACKETS.any(2).sum(1) - BRACKETS[0].any(1).sum()
    assert (hashed.sum(1) == more * len(FEATURES.columns.templates)).all()


def test_places():
    places = per_bracket.tree_places(FEATURES._brackets, FEATURES._words(SENTENCES[0]), BRACKETS)[3]
    by_span = {(p[per_bracket._L], p[per_bracket._R]): p for p in places if p[per_bracket._KIND]}
    assert by_span[0, 1][per_bracket._D] == by_span[1, 1][per_bracket._H] == 0
    assert [span for span, p in by_span.items() if p[per_bracket._PARALLEL]] == [(3, 3)]
    assert Counter(span for span, p in by_span.items() if p[per_bracket._SPINE]) == Counter(
        [(3, 3), (0, 3), (0, 4)]
    )
