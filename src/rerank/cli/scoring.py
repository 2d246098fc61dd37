"""The commands that measure."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rerank
from rerank.api.scoring import score_files
from rerank.cli.console import open_model, show
from rerank.cli.options import (
    Device,
    Folder,
    Html,
    Json,
    Lang,
    UsedPreset,
)


def evaluate(
    gold: Path,
    system: Path,
    other: Annotated[Path | None, Argument(help="A second system: is the first better?")] = None,
    files: Annotated[
        list[Path] | None,
        Option("--train", metavar="FILE...", help="Also score the words that these lack."),
    ] = None,
    confusions: Annotated[
        int | None,
        Option(metavar="N", min=0, help="List N confusions. Default: 10, or 0 with --json."),
    ] = None,
    as_json: Json = False,
    html: Html = None,
) -> None:
    """Score CoNLL-U, trees in brackets or segmented words against gold data."""
    from rerank.reports.terminal import print_scores, verdict_text

    count = 10 * (not as_json) if confusions is None else confusions
    systems = [system, other] if other else [system]
    scores, confused, comparison = score_files(
        gold, systems, files or (), count * (not other), html
    )
    if comparison:
        show(comparison, as_json, lambda own: print(verdict_text(own)))
    else:
        show(scores | ({"Confusions": confused} if count else {}), as_json, print_scores)


def oracle(
    gold: Path,
    lang: Lang = None,
    folder: Folder = None,
    preset: UsedPreset = None,
    as_json: Json = False,
    html: Html = None,
    device: Device = "cpu",
) -> None:
    """Compare the parsers, their lists and the reranker on gold trees."""
    from rerank.reports.terminal import print_oracle

    report = rerank.oracle(
        open_model(lang, folder, device), gold, preset=preset and preset.value, html=html
    )
    show(report, as_json, print_oracle)
