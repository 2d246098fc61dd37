"""Reports as single HTML pages, which run no script and load nothing."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rerank.reports import charts
from rerank.reports.differences import candidates, contested, differing
from rerank.reports.terminal import STEPS, analysis_text, verdict_text
from rerank.treebanks.drawing import as_text, is_leftward
from rerank.treebanks.sentence import Sentence

if TYPE_CHECKING:  # they import torch, which `eval` does without
    from rerank.explaining import Explanation
    from rerank.reviewing import Finding

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; margin: 2em auto;
  max-width: 70em; padding: 0 1em; overflow-wrap: anywhere }
h2 { margin-top: 1.6em; border-bottom: 1px solid #ddd } h3 { font-size: 1em; margin: 1.6em 0 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
td, th { padding: .1em .8em; text-align: right; border-bottom: 1px solid #eee }
td:first-child, th:first-child { text-align: left; padding-left: 0 }
.row { display: flex; flex-wrap: wrap; gap: 1em 3em; align-items: flex-start }
.row > *, figure { max-width: 100%; overflow-x: auto } figure { margin: .6em 0 }
p.note { color: #666; font-size: .9em } figure p { margin: .4em 0 0 } svg { display: block }
"""
_EXAMPLES, _REASONS = 12, 10

Report = dict[str, Any]


def _page(title: str, parts: Iterable[str]) -> str:
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return (
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{as_text(title)}</title><style>{_STYLE}</style>\n<h1>{as_text(title)}</h1>\n"
        + "\n".join(parts)
        + "</html>\n"
    )


def _section(title: str, note: str, *parts: str) -> str:
    row = "".join(f"<div>{part}</div>" for part in parts)
    return (
        f'<h2>{as_text(title)}</h2><p class="note">{as_text(note)}</p><div class="row">{row}</div>'
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def cells(values: Iterable[Any], tag: str) -> str:
        texts = (f"{own:.2f}" if isinstance(own, float) else str(own) for own in values)
        return "<tr>" + "".join(f"<{tag}><bdi>{as_text(text)}</bdi></{tag}>" for text in texts)

    return f"<table>{cells(header, 'th')}{''.join(cells(row, 'td') for row in rows)}</table>"


def _heading(sentence: Sentence) -> str:
    return f'<h3 dir="auto">{as_text(sentence.text)}</h3>'


def _figure(sentence: Sentence, *drawings: tuple[str, str]) -> str:
    """Each drawing has a caption. They scroll together, from the side that the text starts on."""
    side = "rtl" if is_leftward([word.form for word in sentence]) else "ltr"
    parts = (f'<p class="note"><bdi>{as_text(caption)}</bdi></p>{svg}' for caption, svg in drawings)
    return f'<figure dir="{side}">{"".join(parts)}</figure>'


def _pair(gold: Sentence, system: Sentence) -> str:
    tags = {a.id for a, b in zip(gold, system) if a.upos != b.upos and not gold.trees}
    sides = ("Gold", gold, system), ("System", system, gold)
    return _figure(gold, *((name, a.to_svg(differing(a, b), tags)) for name, a, b in sides))


def _errors(details: Report) -> list[str]:
    """From `Evaluation.details`."""
    metric, columns = details["metric"], ["Gold", "Missed", "Precision", "Recall", "F1"]
    parts = []
    for title, name in (("Errors by label", "Label"), ("Errors by sentence length", "Words")):
        rows = details["by_label" if name == "Label" else "by_length"]
        shares = {
            key: own["missed"] if name == "Label" else 100 - own["f1"] for key, own in rows.items()
        }
        note = "missed" if name == "Label" else "100 less F1"
        table = _table([name, *columns], ([key, *own.values()] for key, own in rows.items()))
        plot = charts.bars(shares, title, "d" if name == "Label" else ".1f")
        parts.append(_section(title, f"By {metric}. Bars: {note}.", table, plot))
    if found := details.get("calibration"):
        points = [(own["confidence"], own["accuracy"]) for own in found["bins"]]
        ticks = {n / 5: f"{n / 5:g}" for n in range(6)}
        note = (
            f"The expected calibration error is {found['error']:.3f}. The least sure fifth of the"
            f" words has {found['errors_in_least_sure_fifth']:.0f}% of the wrong arcs."
        )
        plot = charts.curves({"ArcProb": points}, ticks, ("Confidence", "Share right"), True)
        table = _table(["Words", "Confidence", "Share right"], (b.values() for b in found["bins"]))
        parts.append(_section("Calibration", note, plot, table))
    pairs = details["flawed"]
    pairs = pairs[:: max(1, math.ceil(len(pairs) / _EXAMPLES))]
    if pairs:
        note = f"{len(pairs)} of the {len(details['flawed'])} flawed sentences, errors marked."
        parts.append(_section("Trees", note))
    for gold, system in pairs:
        parts += [_heading(gold), _pair(gold, system)]
    return parts


def eval_page(title: str, scores: Report, details: Report | None, comparison: Report | None) -> str:
    rows = ([name, *own.values()] for name, own in scores.items() if name != "Confusions")
    tables = [_table(["Metric", "Precision", "Recall", "F1"], rows)]
    if confused := scores.get("Confusions"):
        tables.append(
            _table(["Confusion", "Gold", "System", "Times"], (c.values() for c in confused))
        )
    parts = [_section("Scores", "In percent.", *tables), *(_errors(details) if details else [])]
    if comparison:
        parts.insert(0, _section("A against B", verdict_text(comparison) + " The rest is about A."))
    return _page(title, parts)


def oracle_page(title: str, report: Report, details: Report) -> str:
    metric = details["metric"]
    if "f1" in report:
        rows, curves = [(STEPS[step], f1) for step, f1 in report["f1"].items()], report["curves"]
    else:
        lists = {**report["parsers"], "merged": report["merged"]}
        curves = {name: own["curve"] for name, own in lists.items()}
        rows = [(name, own["las"]) for name, own in report["parsers"].items()]
        rows += [("plain sum", report["sum"]["las"]), ("reranked", report["reranked"]["las"])]
        rows.append(("oracle of the reranker's list", report["reranked"]["oracle"]))
    series = {name: [(math.log(int(n)), y) for n, y in own.items()] for name, own in curves.items()}
    ticks = {math.log(int(n)): n for n in next(iter(curves.values()))}
    plot = charts.curves(series, ticks, ("Trees from each parser", f"Oracle {metric}"))
    note = f"An oracle picks the best tree of each list. {report['words']:,} words, predicted tags."
    parts = [_section("Oracle curves", note, plot, _table(["System", metric], rows))]
    if report["groups"]:
        note = f"What {metric} loses when the reranker's weights of one group are set to 0."
        parts.append(_section("Gain by feature group", note, charts.bars(report["groups"], note)))
    return _page(title, [*parts, *_errors(details)])


def _finding(own: "Finding") -> str:
    sentence = own.sentence
    if own.given is None:
        weak = {word.id for word in sentence if (word.arc_probability or 0) < 0.5}
        return _figure(sentence, ("Arcs less likely than not are marked", sentence.to_svg(weak)))
    marks = ({own.word}, ()) if own.kind == "arc" else ((), {own.word})
    sides = ("Given", own.given, sentence), ("Proposed", own.proposed, own.revised())
    drawings = (
        (f"{name} for word {own.word}: {analysis_text(values)}", drawn.to_svg(*marks))
        for name, values, drawn in sides
    )
    return _figure(sentence, *drawings)


def review_page(title: str, findings: Sequence["Finding"]) -> str:
    parts = []
    for number, own in enumerate(findings, 1):
        where = ", sentence ".join(filter(None, [own.place, own.sent_id]))
        parts.append(_section(f"{number}. {own.kind}, doubt {own.doubt:.2f}", where))
        parts += [_heading(own.sentence), _finding(own)]
    return _page(title, parts or ["<p>The model disputes nothing.</p>"])


def explain_page(title: str, explanations: Sequence["Explanation"]) -> str:
    parts = []
    for explanation in explanations:
        sentence, trees = explanation.sentence, candidates(explanation.sentence)
        drawings = (
            (f"Tree {own.rank}, probability {own.probability:.3f}", tree.to_svg(marked))
            for own, tree, marked in zip(sentence.ranked, trees, contested(trees))
        )
        parts += [f'<h2 dir="auto">{as_text(sentence.text)}</h2>', _figure(sentence, *drawings)]
        for rank, reasons in enumerate(explanation.reasons, 2):
            weights = {f"{own.group}: {own.feature}": own.weight for own in reasons[:_REASONS]}
            caption = f"Log odds for tree 1 against tree {rank}"
            parts.append(_figure(Sentence([]), (caption, charts.bars(weights, caption, "+.2f"))))
    return _page(title, parts)
