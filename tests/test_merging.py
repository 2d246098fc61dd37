import numpy as np

from rerank import merging
from rerank.treebanks.trees import Trees


def trees(*heads):
    array = np.array([[0, *row] for row in heads], np.int32)
    return Trees(array, (array > 0).astype(np.int32))


def test_union_keeps_each_tree_once_with_its_ranks():
    merged, ranks = merging.union([trees([0, 1], [2, 0]), trees([2, 0])])
    assert merged.heads.tolist() == [[0, 0, 1], [0, 2, 0]]
    assert ranks.tolist() == [[1, 0], [2, 1]]


def test_the_best_blend_takes_each_arc_from_the_majority():
    lists = [trees([0, 1, 2, 1, 1]), trees([0, 1, 1, 3, 1]), trees([0, 1, 1, 1, 4])]
    assert merging.blends(*merging.union(lists), 4).heads[0].tolist() == [0, 0, 1, 1, 1, 1]
