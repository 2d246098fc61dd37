import itertools

import toy

from rerank.treebanks.trees import is_ill_nested, is_projective


def subtree(heads, top):
    return {top}.union(
        *(subtree(heads, word) for word in range(1, len(heads)) if heads[word] == top)
    )


def test_projectivity_and_nesting_follow_their_definitions():
    ill_nested = 0
    for heads in toy.all_trees(5):
        subtrees = [subtree(heads, word) for word in range(6)]
        for word in range(1, 6):
            between = set(range(min(word, heads[word]) + 1, max(word, heads[word])))
            assert is_projective(heads, word) == (between <= subtrees[heads[word]])
        interleaved = any(
            {a, c} <= one and {b, d} <= other
            for one, other in itertools.permutations(subtrees, 2)
            if not one & other
            for a, b, c, d in itertools.combinations(range(1, 6), 4)
        )
        assert is_ill_nested(heads) == interleaved
        ill_nested += interleaved
    assert ill_nested
