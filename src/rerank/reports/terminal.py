"""Results as tables for a terminal."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

STEPS = {
    "plain": "one grammar, plain",
    "replaced": "one grammar, rare words replaced",
    "product": "product of grammars",
    "spans": "span parser",
    "reranked": "reranked",
    "oracle": "oracle of the merged list",
}


_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROLS.sub("\ufffd", text)


def console() -> Console:
    """Into a file or a pipe, it does not wrap at a terminal's width."""
    width = None if sys.stdout.isatty() else 160
    return Console(highlight=False, markup=False, emoji=False, width=width)


def print_table(
    header: Sequence[str], rows: Iterable[tuple[str, Iterable[float]]], style: str = ".2f"
) -> None:
    columns = [Column(name, justify="right") for name in header[1:]]
    table = Table(header[0], *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, values in rows:
        table.add_row(printable(name), *(format(value, style) for value in values))
    console().print(table)


def print_scores(scores: dict[str, Any]) -> None:
    rows = ((name, score.values()) for name, score in scores.items() if name != "Confusions")
    print_table(["Metric", "Precision", "Recall", "F1"], rows)
    if confusions := scores.get("Confusions"):
        print()
        named = (("{category}: {gold} as {system}".format_map(c), [c["count"]]) for c in confusions)
        print_table(["Confusion", "Times"], named, "d")


def print_oracle(report: dict[str, Any]) -> None:
    if "f1" in report:
        print_table(["Brackets", "F1"], ((STEPS[step], [f1]) for step, f1 in report["f1"].items()))
        return
    merged, reranked = report["merged"], report["reranked"]
    lists = {**report["parsers"], "merged": merged}
    print_table(
        ["Oracle LAS", *(f"n = {n}" for n in merged["curve"])],
        ((name, result["curve"].values()) for name, result in lists.items()),
    )
    print()
    rows = [(name, [result["las"], result["oracle"]]) for name, result in report["parsers"].items()]
    rows.append(("merged with crossovers, plain sum", [report["sum"]["las"], merged["oracle"]]))
    rows.append((f"reranked, n = {reranked['n']}", [reranked["las"], reranked["oracle"]]))
    print_table(["LAS", "1-best", "Oracle"], rows)


def verdict_text(comparison: dict[str, Any]) -> str:
    low, high = comparison["interval"]
    outcome = {"a": "A beats B", "b": "B beats A", None: "Neither is shown to be better"}
    return (
        "{metric}: A {a:.2f}, B {b:.2f}, difference {difference:+.2f}".format_map(comparison)
        + f" (95% interval {low:+.2f} to {high:+.2f}, p = {comparison['p']:.3f})."
        + f" {outcome[comparison['better']]}."
    )


def analysis_text(values: dict[str, Any]) -> str:
    if "head" in values:
        return f"{values['deprel']} of {values['head']}"
    return " ".join(value for value in values.values() if value != "_")


def print_findings(findings: Sequence[dict[str, Any]]) -> None:
    """Two lines each. The first starts like a compiler's message, which editors can follow."""
    for own in findings:
        proposed, word = analysis_text(own["proposed"]), f"word {own['word']} {own['form']!r}"
        if own["given"] is None:
            what = f"least sure of {word}, {proposed}"
        else:
            what = f"{word} is {analysis_text(own['given'])}; proposed: {proposed}"
        place = own["place"] or f"sentence {own['sent_id']}"
        print(printable(f"{place}: {own['kind']}, doubt {own['doubt']:.2f}: {what}"))
        print(printable(f"    {own['text']}"))


def dev_scores(manifest: dict[str, Any]) -> str:
    return ", ".join(f"{name} {score:.2f}" for name, score in manifest["dev"].items())


def rescoring_summary(report: dict[str, Any]) -> str:
    rates = ", ".join(f"{name} {rate:.2f}" for name, rate in report["wer"].items())
    perplexities = ", ".join(f"by {name} {own:,.1f}" for name, own in report["perplexity"].items())
    return (
        f"{report['lists']:,} lists with references of {report['words']:,} words\n"
        f"word error rate: {rates}\nperplexity per word: {perplexities}"
    )


def print_models(models: dict[str, dict[str, Any]]) -> None:
    for language, manifest in models.items():
        print(f"{language}: {manifest['folder']}")
        if "error" in manifest:
            print(f"  unusable: {manifest['error']}")
            continue
        print(f"  preset:   {manifest['preset']}")
        print(f"  licence:  {manifest['licence'] or 'not stated; that of its data applies'}")
        for file in manifest["data"]:
            size = f", {file['words']:,} words" if file["words"] else ""
            print(f"  {file['role'] + ':':9} {file['file']}{size}")
        print(f"  on dev:   {dev_scores(manifest)}")
