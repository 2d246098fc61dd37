"""A system's errors in detail: by label, by length and by confidence, and against another's."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from rerank.kernels import Array
from rerank.treebanks.bootstrap import SAMPLES, interval, resampled_sums
from rerank.treebanks.metrics import Verdict, score_counts
from rerank.treebanks.sentence import Sentence

BINS = 10
_LENGTHS = (1, 11, 21, 31, 41)
_LABELS = 25


def _counts(keyed: Iterable[tuple[Any, Verdict]]) -> dict[Any, list[int]]:
    """By key, the right, gold and system units."""
    counts: dict[Any, list[int]] = {}
    for key, verdict in keyed:
        counts.setdefault(key, [0, 0, 0])[0 if verdict.right else 1 if verdict.is_gold else 2] += 1
    return {
        key: [right, right + missed, right + extra]
        for key, (right, missed, extra) in counts.items()
    }


def _row(counts: list[int]) -> dict[str, float]:
    return {"gold": counts[1], "missed": counts[1] - counts[0], **score_counts(*counts)._asdict()}


def by_label(verdicts: Sequence[Verdict]) -> dict[str, dict[str, float]]:
    """The labels of which most are missed."""
    counts = _counts((verdict.label, verdict) for verdict in verdicts)
    missed = Counter({label: gold - right for label, (right, gold, _) in counts.items() if gold})
    return {label: _row(counts[label]) for label, _ in missed.most_common(_LABELS)}


def by_length(verdicts: Sequence[Verdict], gold: Sequence[Sentence]) -> dict[str, dict[str, float]]:
    names = [f"{a}–{b - 1}" for a, b in pairwise(_LENGTHS)] + [f"{_LENGTHS[-1]}+"]
    counts = _counts((bisect_right(_LENGTHS, len(gold[v.sentence])) - 1, v) for v in verdicts)
    return {names[number]: _row(counts[number]) for number in sorted(counts)}


def calibration(chances: Sequence[tuple[float, bool]]) -> dict[str, Any]:
    """Ten bins of equal width, their expected error, and the errors in the least sure fifth."""
    sure, hits = np.array(chances, float).T
    places = np.minimum(sure * BINS, BINS - 1).astype(int)
    sizes, sums, rights = (np.bincount(places, own, BINS) for own in (None, sure, hits))
    doubted = np.argsort(sure, kind="stable")[: len(sure) // 5]
    return {
        "error": round(float(np.abs(sums - rights).sum() / len(sure)), 4),
        "errors_in_least_sure_fifth": round(
            float(100 * (1 - hits[doubted]).sum() / max((1 - hits).sum(), 1)), 2
        ),
        "bins": [
            {"words": int(n), "confidence": round(own / n, 4), "accuracy": round(hit / n, 4)}
            for n, own, hit in zip(sizes.tolist(), sums.tolist(), rights.tolist())
            if n
        ],
    }


def _f1(sums: Array) -> Array:
    return 200 * sums[..., 0] / np.maximum(sums[..., 1] + sums[..., 2], 1)


def paired_bootstrap(a: Sequence[Verdict], b: Sequence[Verdict], sentences: int) -> dict[str, Any]:
    """A's lead in F1, with its 95% interval and a two-sided p over resampled gold sentences."""
    tables = [_counts((verdict.sentence, verdict) for verdict in own) for own in (a, b)]
    counts = np.array(
        [[n for own in tables for n in own.get(s, [0] * 3)] for s in range(sentences)]
    )
    first, second = _f1(counts.sum(0).reshape(2, 3)).tolist()
    leads = -np.diff(_f1(resampled_sums(counts).reshape(-1, 2, 3)))[:, 0]
    p = min(1.0, 2 * (1 + min((leads <= 0).sum(), (leads >= 0).sum())) / (1 + SAMPLES))
    better = None if p >= 0.05 or sentences < 2 else "a" if first > second else "b"
    found = {
        "a": first,
        "b": second,
        "difference": first - second,
        "interval": list(interval(leads)),
    }
    return found | {"p": float(p) if sentences > 1 else 1.0, "better": better}
