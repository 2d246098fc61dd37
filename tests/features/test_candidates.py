from dataclasses import replace

import numpy as np

from rerank import Sentence, Word
from rerank.features import candidates
from rerank.features.candidates import paths
from rerank.features.candidates.whole_tree import unique_labels
from rerank.treebanks.ptb import parse_ptb
from rerank.treebanks.trees import Candidates

LABELS = ["root", "det", "nsubj", "obj"]
SETTINGS = candidates.SETTINGS | {
    "parsers": ["a", "b"],
    "labels": LABELS,
    "unique_labels": ["nsubj"],
}
CASES = ["Case=Acc", "Case=Acc", "_", "Case=Nom"]
SENTENCE = Sentence([Word(i, "x", upos="X", feats=case) for i, case in enumerate(CASES, 1)])
TREES = Candidates(
    np.array([[0, 2, 3, 0, 3], [0, 4, 3, 0, 3], [0, 2, 3, 0, 3]], np.int32),
    np.array([[0, 1, 3, 0, 2], [0, 1, 3, 0, 2], [0, 1, 2, 0, 2]], np.int32),
    -np.arange(12.0).reshape(3, 2, 2),
    np.array([[1, 2], [0, 1], [2, 0]], np.int32),
)


def test_values():
    features = candidates.CandidateFeatures(SETTINGS)
    matrix = features.matrix([SENTENCE], [TREES]).toarray()
    groups = features.columns.groups
    group = {name: matrix[:, groups == name] for name in set(groups)}
    assert group["scores"].tolist() == [[0, 0, 4, 4], [-4, -4, 0, 0], [-8, -8, -4, -4]]
    assert group["first"][:, ::2].tolist() == [[1, 0], [0, 1], [0, 0]]
    assert group["projectivity"].tolist() == [[0, 0], [1, 0], [0, 0]]
    assert group["uniqueness"].tolist() == [[0], [0], [1]]
    # In tree 1 the determiner clashes where it agreed: two templates lose a feature and gain one.
    assert sorted(group["case"][1][group["case"][1] != 0]) == [-1, -1, 1, 1]
    assert not group["agreement"][1].any()


def test_a_tree_keeps_its_features_in_a_longer_list():
    features = candidates.CandidateFeatures(SETTINGS)
    short, long = (
        features.matrix([SENTENCE], [TREES.select(np.arange(n))]).toarray() for n in (2, 3)
    )
    assert (short == long[:2]).all()


def test_paths():
    [sentence] = parse_ptb(["(S (NP (D a) (N b)) (V c) (NP (D d) (N e)))"], "t")
    links = paths.parent_links(paths.hashed_brackets(sentence.trees[0]))
    path = {(d, h): paths.phrase_path(links, d, h) for d in range(1, 6) for h in range(6)}
    assert path[1, 2] == path[4, 5] != path[1, 3]
    assert path[2, 3] == path[5, 3] != path[3, 2]
    steps = {arc: divmod(path[arc][1], 4) for arc in [(1, 2), (2, 3), (3, 2), (2, 5), (3, 0)]}
    assert list(steps.values()) == [(1, 1), (2, 1), (1, 2), (2, 2), (2, 0)]


def test_paths_come_from_the_grammars_tree_unless_there_is_a_real_one():
    groups = {"word_groups": {"paths": ["@path"]}, "parsers": ["a", "grammars"]}
    features = candidates.CandidateFeatures(SETTINGS | groups)
    [flat] = parse_ptb(["(S (X x) (X x) (X x) (X x))"], "t")
    derived, real = (
        features.matrix([sentence], [TREES]).toarray()[:, features.columns.dense :]
        for sentence in (SENTENCE, replace(SENTENCE, trees=flat.trees))
    )
    assert np.abs(derived).sum(1).tolist() == [0, 2, 0]
    assert not real.any()


def test_unique_labels():
    arcs = [(0, "root"), (1, "obj"), (1, "obj"), (2, "det"), (3, "det")]
    sentence = Sentence(
        [Word(i, "x", head=h, deprel=label) for i, (h, label) in enumerate(arcs, 1)]
    )
    assert unique_labels([sentence], LABELS) == ["root", "det", "nsubj"]
