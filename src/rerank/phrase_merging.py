"""Merging the phrase-structure parsers' n-best lists, and having both score every tree."""

from collections.abc import Sequence

import numpy as np

from rerank.features.parameters import Settings
from rerank.kernels import Array
from rerank.parsers.constituency.grammars import GrammarChart
from rerank.parsers.constituency.spans import SpanChart
from rerank.treebanks.brackets import PhraseCandidates

PARSERS = ("grammars", "spans")
LIST_SIZES: Settings = {"guided": 10, "product": 5, "grammar": 1, "spans": 5, "guidance": 1.0}
"""How many trees come from the product with the span parser's scores added, from the product
alone, from each of its grammars, and from the span parser; and the weight of those scores."""


def merge_phrases(
    grammars: GrammarChart,
    spans: SpanChart,
    sizes: Settings,
    more: int = 0,
    guests: Sequence[Array] = (),
) -> list[PhraseCandidates]:
    """Each tree once. With `more`, longer lists of that many trees follow the usual ones.

    `guests` are each sentence's trees from elsewhere.
    """

    def guide(brackets: list[Array]) -> list[Array]:
        return [sizes["guidance"] * scores.sum(-1) for scores in spans.bracket_scores(brackets)]

    counts = [sizes["guided"], sizes["product"], sizes["spans"]]
    guided = grammars.guided(max(more, counts[0]), guide)
    lists = [guided, grammars.nbest(counts[1]), spans.nbest(max(more, counts[2]))]
    for number in range(grammars.count if grammars.count > 1 else 0):
        single = grammars.max_rule(sizes["grammar"], slice(number, number + 1))
        lists.append([brackets for brackets, _ in single])
    lists += [list(guests)] if guests else []
    pools, ranks, usual = [], [], []
    for own in zip(*lists):
        cuts = [*counts, *map(len, own[len(counts) :])]
        first = [brackets[:cut] for brackets, cut in zip(own, cuts)]
        trees = np.concatenate([*first, *(brackets[cut:] for brackets, cut in zip(own, cuts))])
        numbers: dict[bytes, int] = {}
        places = np.array([numbers.setdefault(tree.tobytes(), len(numbers)) for tree in trees])
        pools.append(trees[np.unique(places, return_index=True)[1]])
        ends = np.cumsum([len(brackets) for brackets in first])
        ranks.append(np.zeros((len(numbers), len(PARSERS)), np.int32))
        for parser in range(len(PARSERS)):
            listed = places[ends[parser] : ends[parser + 1]]
            ranks[-1][listed, parser] = range(1, len(listed) + 1)
        usual.append(np.arange(len(numbers)) <= places[: ends[-1]].max())
    scores = [np.stack(pair, 1) for pair in zip(grammars.score(pools), spans.score(pools))]
    return list(map(PhraseCandidates, pools, scores, ranks, usual))
