"""What every parser in the registry must do."""

import numpy as np
import pytest
import toy

from rerank import Sentence, Word, storage
from rerank.features.replacement import frequent_words, replace_rare
from rerank.features.spelling import spelling_table, word_morphology
from rerank.parsers.dependency.registry import PARSERS, PRESETS
from rerank.treebanks.conllu import tree_fault
from rerank.treebanks.trees import ROOT_LABEL, Trees, correct_arcs, gold_tree, is_projective

SENTENCES = toy.treebank(30, 7).sentences
DERIVED = set(PRESETS["best"]) - set(PRESETS["balanced"])


@pytest.fixture(scope="module", params=PARSERS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def parser(name, both):
    return PARSERS[name](storage.read_component(both.folder, both.manifest, name))


def test_lists_are_distinct_single_rooted_trees_in_order(parser, name):
    chart = parser.chart([*SENTENCES, Sentence([Word(1, "a", upos="X")])])
    lists = chart.nbest(50)
    assert max(len(trees.heads) for trees in lists) == 50 or name in DERIVED
    for (heads, labels), scores in zip(lists, chart.score(lists), strict=True):
        assert len({(*h, *r) for h, r in zip(heads, labels)}) == len(heads) >= 1
        assert not any(tree_fault(tree[1:].tolist()) for tree in heads)
        assert ((heads == 0) == (labels == ROOT_LABEL)).all()
        assert (np.diff(scores.sum(1)) < 1e-3).all() or name == "grammars"  # by max-rule


def test_learns_non_projective_trees_unless_derived(parser, name, model):
    labels, crossing, found, correct = {label: i for i, label in enumerate(model.labels)}, 0, 0, 0
    for sentence, trees in zip(SENTENCES, parser.chart(SENTENCES).nbest(1)):
        [gold], _ = gold_tree(sentence, labels)
        correct += correct_arcs(sentence, *trees, model.labels)[0]
        for word in range(1, len(gold)):
            crossing += not is_projective(gold, word)
            found += not is_projective(gold, word) and trees.heads[0, word] == gold[word]
    assert correct > 0.95 * sum(map(len, SENTENCES))
    assert found == 0 if name in DERIVED else found > crossing / 2


def test_scores_any_tree_whatever_its_company(parser, name):
    sentence = next(s for s in SENTENCES if len(s) == 4)
    heads = np.array(list(toy.all_trees(4)))
    trees = Trees(heads, (heads > 0).astype(np.int32))
    [scores] = parser.chart([sentence]).score([trees])
    assert scores.shape == (64, 2)
    assert np.isfinite(scores).all()
    assert len(np.unique(scores.sum(1))) > (
        10 if name in DERIVED else 55
    )  # lifting makes trees alike
    chart = parser.chart([*SENTENCES, sentence])
    beside_others = chart.score(
        [*chart.nbest(2)[:-1], Trees(trees.heads[::-7].copy(), trees.labels[::-7].copy())]
    )
    np.testing.assert_allclose(beside_others[-1], scores[::-7], atol=1e-3)


def test_a_rare_word_is_seen_as_its_tag():
    arrays = frequent_words([toy.treebank(30)], 10, None)
    pairs = [("xyzm", "Acc"), ("abcm", "Acc"), ("abcm", "Nom"), ("dem", "Acc"), ("dem", "Nom")]
    words = [Word(1, form, upos="DET", feats=f"Case={case}") for form, case in pairs]
    seen, _ = replace_rare(
        words, spelling_table([w.form for w in words]), word_morphology(words), arrays
    )
    assert seen[0] == seen[1] != seen[2]
    assert seen[0] != seen[3] == seen[4]
