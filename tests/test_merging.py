import numpy as np
import toy

from rerank import merging
from rerank.treebanks.conllu import tree_fault
from rerank.treebanks.trees import Trees

RIGHT = [0, 1, 1, 1, 1]


def trees(*heads):
    array = np.array([[0, *row] for row in heads], np.int32)
    return Trees(array, (array > 0).astype(np.int32))


class Chart:
    """Lists one tree, and gives a point for each head that is right."""

    def __init__(self, listed):
        self.listed = listed

    def nbest(self, count):
        return [trees(self.listed)]

    def score(self, candidates):
        return [
            np.stack([(t.heads[:, 1:] == RIGHT).sum(1), 0 * t.heads[:, 0]], 1) for t in candidates
        ]


def test_crossover_joins_what_each_parser_has_right():
    listed = [[0, 1, 1, 3, 4], [0, 1, 2, 1, 4], [0, 1, 2, 3, 1], [0, 1, 2, 3, 1]]
    [merged] = merging.merge([Chart(heads) for heads in listed], 2)
    assert merged.heads[:3, 1:].tolist() == listed[:3]
    assert merged.ranks[:3].tolist() == [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1]]
    assert not merged.ranks[3:].any()
    assert len(np.unique(merged.heads, axis=0)) == len(merged.heads)
    assert ((merged.heads[:, 1:] == RIGHT).sum(1) == merged.scores[:, :, 0].T).all()
    assert RIGHT in merged.heads[:, 1:].tolist()


def test_crossovers_are_trees_made_of_listed_arcs():
    rng, possible = np.random.default_rng(0), np.array(list(toy.all_trees(5)))[:, 1:]
    for _ in range(50):
        listed = rng.choice(possible, 3)
        [merged] = merging.merge([Chart(heads) for heads in listed], 4)
        for heads in merged.heads[:, 1:]:
            assert not tree_fault(heads.tolist())
            assert (listed == heads).any(0).all()
