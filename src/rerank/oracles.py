"""How good the parsers' lists are, and how much of that the reranker gets."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rerank import merging
from rerank.model import MAX_NBEST, Model
from rerank.treebanks.sentence import Sentence, batches
from rerank.treebanks.trees import correct_arcs

SIZES = (1, 2, 5, 10, 20, MAX_NBEST)


def oracle_report(model: Model, gold: Sequence[Sentence], preset: str | None) -> dict[str, Any]:
    """LAS in percent, with gold tokens and predicted tags.

    An oracle at `n` picks the best of the first `n` trees of a parser, or of all parsers. The
    curves leave out crossovers; the merged and the reranked `oracle` have them to pick from.
    """
    reranker = model.reranker(preset)
    correct: Counter[tuple[str, int] | str] = Counter()
    for batch in batches(gold):
        tagged = model.tagged(batch)
        charts = model.charts(tagged, reranker)
        lists = merging.merge(charts, reranker.list_size)
        scores = reranker.scores(tagged, lists)
        for sentence, used, score, wide in zip(
            batch, lists, scores, merging.merge(charts, MAX_NBEST)
        ):
            gains = correct_arcs(sentence, used.heads, used.labels, model.labels)
            correct["reranked"] += gains[score.argmax()]
            correct["sum"] += gains[used.scores.sum((1, 2)).argmax()]
            correct["used"] += gains.max()
            wide_gains = correct_arcs(sentence, wide.heads, wide.labels, model.labels)
            correct["merged"] += max(gains.max(), wide_gains.max())
            for n in SIZES:
                listed = (wide.ranks > 0) & (wide.ranks <= n)
                correct["", n] += wide_gains[listed.any(1)].max()
                for name, own in zip(reranker.parsers, listed.T):
                    correct[name, n] += wide_gains[own].max()
    words = sum(map(len, gold))
    las = {key: round(100 * int(count) / words, 2) for key, count in correct.items()}

    def curve(name: str) -> dict[str, float]:
        return {str(n): las[name, n] for n in SIZES}

    return {
        "words": words,
        "parsers": {
            name: {"las": las[name, 1], "oracle": las[name, MAX_NBEST], "curve": curve(name)}
            for name in reranker.parsers
        },
        "merged": {"oracle": las["merged"], "curve": curve("")},
        "sum": {"las": las["sum"]},
        "reranked": {"las": las["reranked"], "n": reranker.list_size, "oracle": las["used"]},
    }
