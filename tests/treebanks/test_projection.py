import numpy as np
import toy

from rerank import Word
from rerank.treebanks.conllu import tree_fault
from rerank.treebanks.projection import dependencies, derived_tree, lift, project
from rerank.treebanks.trees import Trees, dominates, is_projective


def test_every_small_tree_comes_back_but_for_lifted_arcs():
    for words in range(1, 6):
        heads = np.array(list(toy.all_trees(words)))
        labels = ((heads > 0) * np.arange(words + 1)).astype(np.int32)
        back = dependencies(project(Trees(heads, labels)))
        assert (back.labels == labels).all()
        for given, lifted in zip(heads, back.heads):
            assert not tree_fault(lifted[1:].tolist())
            assert all(
                is_projective(lifted, w) and dominates(given, lifted[w], w)
                for w in range(1, words + 1)
            )
            if all(is_projective(given, w) for w in range(1, words + 1)):
                assert (lifted == given).all()


def test_only_the_crossing_arc_is_lifted():
    heads = np.array([0, 2, 3, 0, 2], np.int32)
    lift(heads)
    assert heads.tolist() == [0, 2, 3, 0, 3]


def test_as_people_read_it():
    tags = "DET NOUN VERB ADP NOUN PUNCT".split()
    words = [Word(i, form, upos=tag) for i, (form, tag) in enumerate(zip("abcde(", tags), 1)]
    words[1].feats = "Case=Nom"
    tree = derived_tree(words, [2, 3, 0, 5, 3, 3], "det nsubj root case obl:arg punct".split())
    assert str(tree) == (
        "(ROOT (S (NP-nsubj (DET-det a) (NOUN##Case=Nom## b)) (VERB c) "
        "(PP-obl:arg (ADP-case d) (NOUN e)) (PUNCT-punct -LRB-)))"
    )
    assert str(derived_tree(words[2:3], [0], ["root"])) == "(ROOT (VP (VERB c)))"
