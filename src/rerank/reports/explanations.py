"""Candidates drawn in a terminal, with what decided between them."""

from rich.columns import Columns
from rich.table import Table
from rich.text import Text

from rerank.explaining import Explanation
from rerank.reports.differences import arc_rows, candidates, contested
from rerank.reports.terminal import console, print_table, printable
from rerank.treebanks.sentence import Sentence

_REASONS = 6
_MARKED = "bold red"


def _dependencies(sentence: Sentence, marked: set[int], table: Table) -> None:
    for word, arcs in zip(sentence, arc_rows(sentence)):
        cells = (" *"[word.id in marked], word.form, word.deprel, arcs)
        table.add_row(*map(Text, map(printable, cells)), style=_MARKED * (word.id in marked))


def _phrases(sentence: Sentence, marked: set[int], table: Table) -> None:
    """An indented row for each phrase with its first words, and rows for its later words."""
    tree, ends = sentence.trees[0], list[int]()
    rows: list[tuple[bool, str]] = []
    phrases, continues = list(enumerate(tree.phrases))[::-1], False
    for position, word in enumerate(tree.words):
        while ends and ends[-1] <= position:
            continues = not ends.pop()
        while phrases and phrases[-1][1].start == position:
            number, (label, _, end) = phrases.pop()
            rows.append((number in marked, "  " * len(ends) + label + ":"))
            ends.append(end)
            continues = True
        if not continues:
            rows.append((False, " " * max(2 * len(ends) - 1, 0)))
        rows[-1], continues = (rows[-1][0], f"{rows[-1][1]} {word}"), True
    for is_marked, text in rows:
        table.add_row(" *"[is_marked], Text(printable(text)), style=_MARKED * is_marked)


def print_explanation(explanation: Explanation) -> None:
    sentence, tables = explanation.sentence, []
    trees = candidates(sentence)
    for tree, standing, marked in zip(trees, sentence.ranked, contested(trees)):
        table = Table.grid(padding=(0, 1))
        table.title, table.title_justify = (
            f"  {standing.rank}: p = {standing.probability:.3f}",
            "left",
        )
        (_dependencies if sentence.nbest else _phrases)(tree, marked, table)
        tables.append(table)
    console().print(printable(sentence.text) + "\n")
    console().print(Columns(tables, padding=(1, 4)))
    for rank, reasons in enumerate(explanation.reasons, 2):
        rows = [(f"{own.group}: {own.feature}", [own.weight]) for own in reasons[:_REASONS]]
        if reasons[_REASONS:]:
            rows.append(("all others", [sum(own.weight for own in reasons[_REASONS:])]))
        print()
        print_table([f"Why 1 and not {rank}", "Log odds"], rows, "+.2f")
    print()
