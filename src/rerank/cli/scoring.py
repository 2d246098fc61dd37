"""The commands that measure."""

from pathlib import Path
from typing import Annotated

from typer import Option

import rerank
from rerank.api.scoring import compare
from rerank.cli.console import open_model, show
from rerank.cli.options import (
    Folder,
    Json,
    Lang,
    UsedPreset,
)


def evaluate(
    gold: Path,
    system: Path,
    files: Annotated[
        list[Path] | None,
        Option("--train", metavar="FILE...", help="Also score the words that these lack."),
    ] = None,
    confusions: Annotated[
        int | None,
        Option(metavar="N", min=0, help="List N confusions. Default: 10, or 0 with --json."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Score CoNLL-U, trees in brackets or segmented words against gold data."""
    from rerank.reports import print_scores

    count = 10 * (not as_json) if confusions is None else confusions
    scores, confused = compare(gold, system, files or (), count)
    show(scores | ({"Confusions": confused} if count else {}), as_json, print_scores)


def oracle(
    gold: Path,
    lang: Lang = None,
    folder: Folder = None,
    preset: UsedPreset = None,
    as_json: Json = False,
) -> None:
    """Compare the parsers, their lists and the reranker on gold trees."""
    from rerank.reports import print_oracle

    report = rerank.oracle(open_model(lang, folder), gold, preset=preset and preset.value)
    show(report, as_json, print_oracle)
