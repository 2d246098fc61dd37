"""Scoring files and models against gold data."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from rerank.api.models import File, Files, paths
from rerank.treebanks.files import check_files, write_text
from rerank.treebanks.sentence import uncollected

if TYPE_CHECKING:
    from rerank.model import Model

Scores = dict[str, dict[str, float]]


def page_file(html: File | None, inputs: Files) -> Path | None:
    """Checked before any work is done."""
    if html is not None:
        check_files(paths(inputs), Path(html))
    return None if html is None else Path(html)


@uncollected()
def score_files(
    gold: File, systems: Files, train: Files, count: int, html: File | None
) -> tuple[Scores, list[dict[str, Any]], dict[str, Any] | None]:
    """The first system's scores and confusions, and its comparison with a second one.

    Each file is read once: it may be a pipe.
    """
    from rerank.treebanks.evaluation import Evaluation, Gold, compared

    page = page_file(html, [gold, *paths(systems), *paths(train)])
    wanted = Gold(Path(gold))
    first, *others = (Evaluation(wanted, wanted.read_like(path)) for path in paths(systems))
    scores = {name: own._asdict() for name, own in first.scores(paths(train)).items()}
    comparison = compared(first, others[0]) if others else None
    if page:
        from rerank.reports.pages import eval_page

        title = f"{paths(systems)[0].name} against {Path(gold).name}"
        shown = scores | {"Confusions": first.confusions(count or 10)}
        write_text([eval_page(title, shown, first.details(), comparison)], page)
    return scores, first.confusions(count), comparison


def evaluate(gold: File, system: File, *, train: Files = (), html: File | None = None) -> Scores:
    """Precision, recall and F1 in percent, of CoNLL-U, trees in brackets or segmented words.

    Words that the `train` files lack are also scored apart.
    """
    return score_files(gold, system, train, 0, html)[0]


def confusions(gold: File, system: File, count: int = 10) -> list[dict[str, Any]]:
    """The commonest wrong values in CoNLL-U, each with `category`, `gold`, `system` and `count`."""
    return score_files(gold, system, (), count, None)[1]


def compare(gold: File, a: File, b: File, *, html: File | None = None) -> dict[str, Any]:
    """Whether system `a` beats `b`, by a paired bootstrap."""
    return score_files(gold, [a, b], (), 0, html)[2] or {}


@uncollected()
def oracle(
    model: "Model", gold: File, *, preset: str | None = None, html: File | None = None
) -> dict[str, Any]:
    """What each parser, the merged list and the reranker achieve on gold trees of either kind."""
    from rerank.corpus import read_gold
    from rerank.oracles import oracle_report, phrase_report
    from rerank.tree_corpus import read_trees
    from rerank.treebanks.evaluation import Evaluation, Gold
    from rerank.treebanks.files import read_lines
    from rerank.treebanks.ptb import holds_trees

    page = page_file(html, gold)
    lines = list(read_lines(Path(gold)))
    phrases = holds_trees(lines)
    sentences = (read_trees if phrases else read_gold)(Path(gold), lines).sentences
    report = (phrase_report if phrases else oracle_report)(model, sentences, preset)
    if page:
        from rerank.reports.pages import oracle_page

        calibrated = not phrases and model.has_confidence(preset)
        parsed = model.annotate(sentences, preset=preset, phrases=phrases, confidence=calibrated)
        details = Evaluation(Gold(Path(gold), lines), list(parsed)).details() or {}
        write_text([oracle_page(f"{model.language} on {Path(gold).name}", report, details)], page)
    return report
