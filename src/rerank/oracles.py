"""How good the parsers' lists are, and how much of that the reranker gets."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rerank import merging
from rerank.errors import RerankError
from rerank.model import MAX_NBEST, Model
from rerank.parsers.constituency.grammars import Grammars
from rerank.phrase_merging import merge_phrases
from rerank.treebanks.brackets import CHAIN, bracket_errors
from rerank.treebanks.sentence import Sentence, batches
from rerank.treebanks.trees import correct_arcs

SIZES = (1, 2, 5, 10, 20, MAX_NBEST)


def oracle_report(model: Model, gold: Sequence[Sentence], preset: str | None) -> dict[str, Any]:
    """LAS in percent, with gold tokens and predicted tags.

    An oracle at `n` picks the best of the first `n` trees of a parser, or of all parsers. The
    curves leave out crossovers; the merged and the reranked `oracle` have them to pick from.
    """
    model.require_dependencies()
    half, preset = model.dependency_model, model.preset(preset)
    reranker = half.reranker(preset)
    correct: Counter[tuple[str, int] | str] = Counter()
    for batch in batches(gold):
        tagged = half.tagged(model.described(batch), preset)
        charts = half.charts(tagged, reranker)
        lists = merging.merge(charts, reranker.list_size)
        scores = half.rank(tagged, lists, reranker)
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


def phrase_report(model: Model, gold: Sequence[Sentence], preset: str | None) -> dict[str, Any]:
    """Bracket F1 in percent of each step from one plain grammar on, with predicted tags."""
    half = model.phrase_model
    if not half:
        raise RerankError(
            f"{model.folder}: not trained on --trees, so its phrases are only derived"
        )
    whole, chains = model.preset(preset) != "fast", half.grammars.settings["chains"]
    plain = Grammars(half.read("plain"))
    errors, totals = Counter[str](), Counter[str]()
    for batch in batches(gold):
        tagged = half.tagged(model.described(batch), model.preset(preset))
        spans = half.spans.chart(tagged)
        lists = {
            "plain": plain.chart(tagged).nbest(1),
            "replaced": half.grammars.chart(tagged, 1).nbest(1),
        }
        grammars = half.grammars.chart(tagged) if whole else None
        if grammars:
            lists["product"] = grammars.nbest(1)
        lists["spans"] = spans.nbest(1)
        if grammars:
            merged = merge_phrases(grammars, spans, half.reranker.list_size)
            scores = half.reranker.scores(tagged, merged)
            lists["reranked"] = [own.brackets[None, s.argmax()] for own, s in zip(merged, scores)]
            lists["oracle"] = [own.brackets for own in merged]
        for name, own in lists.items():
            for sentence, brackets in zip(batch, own):
                wrong = bracket_errors(sentence.trees[0], brackets, chains)
                given = sum(len(chains[chain]) for chain in brackets[wrong.argmin(), :, CHAIN]) - 1
                errors[name] += int(wrong.min())
                totals[name] += given + len(sentence.trees[0].phrases)
    f1 = {
        name: round(100 - 100 * errors[name] / max(total, 1), 2) for name, total in totals.items()
    }
    return {"words": sum(map(len, gold)), "f1": f1}
