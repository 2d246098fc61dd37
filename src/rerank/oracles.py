"""How good the parsers' lists are, and how much of that the reranker gets."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from rerank import merging
from rerank.errors import RerankError
from rerank.kernels import Array
from rerank.model import MAX_NBEST, Model
from rerank.parsers.constituency.grammars import Grammars
from rerank.phrase_merging import merge_phrases
from rerank.treebanks.brackets import CHAIN, bracket_errors
from rerank.treebanks.sentence import Sentence, batches
from rerank.treebanks.trees import correct_arcs

SIZES = (1, 2, 5, 10, 20, MAX_NBEST)


def _add_group_losses(
    losses: Counter[str], groups: dict[str, Array], scores: Sequence[Array], gains: Sequence[Array]
) -> None:
    """What the choices lose without each group of features."""
    cuts = np.cumsum([len(own) for own in scores])[:-1]
    for name, added in groups.items():
        for own, part, gain in zip(scores, np.split(added, cuts), gains):
            losses[name] += int(gain[own.argmax()] - gain[(own - part).argmax()])


def oracle_report(model: Model, gold: Sequence[Sentence], preset: str | None) -> dict[str, Any]:
    """LAS in percent, with gold tokens and predicted tags.

    An oracle at `n` picks the best of the first `n` trees of a parser, or of all parsers. The
    curves leave out crossovers; the merged and the reranked `oracle` have them to pick from.
    """
    model.require_dependencies()
    half, preset = model.dependency_model, model.preset(preset)
    reranker = half.reranker(preset)
    correct: Counter[tuple[str, int] | str] = Counter()
    losses = Counter[str]()
    for batch in batches(gold):
        tagged = half.tagged(model.described(batch), preset)
        charts = half.charts(tagged, reranker)
        lists = merging.merge(charts, reranker.list_size)
        seen = half.with_paths(tagged, reranker)
        scores = reranker.scores(seen, lists)
        rights = [correct_arcs(s, *own[:2], model.labels) for s, own in zip(batch, lists)]
        _add_group_losses(losses, reranker.group_scores(seen, lists), scores, rights)
        for sentence, used, score, gains, wide in zip(
            batch, lists, scores, rights, merging.merge(charts, MAX_NBEST)
        ):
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
        "groups": {name: round(100 * loss / words, 2) for name, loss in losses.items()},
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
    errors, totals, losses = Counter[Any](), Counter[Any](), Counter[str]()
    for batch in batches(gold):
        tagged = half.tagged(model.described(batch), model.preset(preset))
        spans, single = half.spans.chart(tagged), half.grammars.chart(tagged, 1)
        lists: dict[Any, list[Array]] = {
            "plain": plain.chart(tagged).nbest(1),
            "replaced": single.nbest(1),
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
            gains = [
                -bracket_errors(s.trees[0], own.brackets, chains) for s, own in zip(batch, merged)
            ]
            _add_group_losses(losses, half.reranker.group_scores(tagged, merged), scores, gains)
        longest = {
            "grammars": (grammars or single).nbest(MAX_NBEST),
            "spans": spans.nbest(MAX_NBEST),
        }
        for n in SIZES:
            lists |= {(name, n): [own[:n] for own in trees] for name, trees in longest.items()}
            lists["merged", n] = [np.concatenate([a[:n], b[:n]]) for a, b in zip(*longest.values())]
        for name, own in lists.items():
            for sentence, brackets in zip(batch, own):
                wrong = bracket_errors(sentence.trees[0], brackets, chains)
                given = sum(len(chains[chain]) for chain in brackets[wrong.argmin(), :, CHAIN]) - 1
                errors[name] += int(wrong.min())
                totals[name] += given + len(sentence.trees[0].phrases)
    f1 = {
        name: round(100 - 100 * errors[name] / max(total, 1), 2) for name, total in totals.items()
    }
    return {
        "words": sum(map(len, gold)),
        "f1": {name: own for name, own in f1.items() if isinstance(name, str)},
        "curves": {name: {str(n): f1[name, n] for n in SIZES} for name in (*longest, "merged")},
        "groups": {
            name: round(100 * own / max(totals["reranked"], 1), 2) for name, own in losses.items()
        },
    }
