"""The commands that review, explain and combine parses."""

import sys
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rerank
from rerank.api.inspecting import combined
from rerank.cli.console import open_model, show, write_trees
from rerank.cli.options import (
    Device,
    Encoding,
    Folder,
    Folds,
    Format,
    From,
    Html,
    Jobs,
    Json,
    KeepTags,
    Lang,
    Nbest,
    Output,
    Scheduler,
    UsedPreset,
)
from rerank.errors import RerankError
from rerank.treebanks.files import STDIN, check_files, read_lines


class Kind(StrEnum):
    arc = "arc"
    tag = "tag"


def _from_ascii_locale(argument: str) -> str:
    """There, Python leaves the bytes of UTF-8 undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="surrogateescape")


def review(
    file: Path,
    lang: Lang = None,
    folder: Folder = None,
    jackknife: Annotated[
        bool, Option("--jackknife", help="Train on the file, and judge each fold by the others.")
    ] = False,
    top: Annotated[int, Option(metavar="N", min=0, help="How many to list; 0 is all.")] = 30,
    only: Annotated[Kind | None, Option(help="One kind of dispute.")] = None,
    source: From = None,
    preset: UsedPreset = None,
    folds: Folds = 5,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    html: Html = None,
    encoding: Encoding = "UTF-8",
    device: Device = "cpu",
) -> None:
    """Rank doubtful sentences, or a treebank's likely errors."""
    from rerank.reports.terminal import print_findings

    check_files([file], html)
    if jackknife == bool(lang or folder):
        raise RerankError("give one of --lang CODE, --model DIR and --jackknife")
    findings = rerank.review(
        None if jackknife else open_model(lang, folder, device),
        file,
        top=top or None,
        only=only and only.value,
        source=source and source.value,
        preset=preset and preset.value,
        folds=folds,
        jobs=jobs,
        scheduler=scheduler,
        device=device,
        encoding=encoding,
        html=html,
    )
    show([finding.as_json() for finding in findings], as_json, print_findings)


def explain(
    text: Annotated[str | None, Argument(help="Default: standard input.")] = None,
    lang: Lang = None,
    folder: Folder = None,
    nbest: Annotated[int, Option(metavar="N", help="How many trees to show, up to 10.")] = 3,
    phrases: Annotated[bool, Option("--phrases", help="Explain the phrase structure.")] = False,
    source: From = None,
    preset: UsedPreset = None,
    html: Html = None,
    encoding: Encoding = "UTF-8",
    device: Device = "cpu",
) -> None:
    """Draw the best trees, and show what decided between them."""
    check_files([Path(STDIN)] * (text is None), html)
    model = open_model(lang, folder, device)
    from rerank.reports.explanations import print_explanation

    for explanation in rerank.explain(
        model,
        "".join(read_lines(STDIN, encoding)) if text is None else _from_ascii_locale(text),
        nbest=nbest,
        source=source or "text",
        preset=preset and preset.value,
        phrases=phrases,
        html=html,
    ):
        print_explanation(explanation)


def combine(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Each parser's output.")],
    lang: Lang = None,
    folder: Folder = None,
    output: Output = None,
    gold: Annotated[
        Path | None, Option(metavar="FILE", help="Trees that no parser has trained on.")
    ] = None,
    on_gold: Annotated[
        list[Path] | None, Option(metavar="FILE...", help="Each parser's output for --gold.")
    ] = None,
    to: Annotated[Format | None, Option("--to", help="Default: that of the input.")] = None,
    preset: UsedPreset = None,
    nbest: Nbest = None,
    keep_tags: KeepTags = False,
    device: Device = "cpu",
) -> None:
    """Rerank other parsers' output together with our own."""
    check_files([*files, *filter(None, [gold]), *(on_gold or ())], output)
    model, count = open_model(lang, folder, device), 1 if nbest is None else nbest
    sentences, trusts = combined(
        model, files, gold, on_gold or (), count, preset and preset.value, keep_tags
    )
    first = next(sentences)
    own = Format.ptb if first.trees else Format.conllu
    if to not in (None, own, Format.jsonl):
        raise RerankError(f"--to must be {own} or jsonl for this input")
    for file, trust in zip(files, trusts):
        print(f"{file}: trust {trust:.2f}", file=sys.stderr)
    if not gold:
        print("that is a guess; for a source better than the model, give --gold", file=sys.stderr)
    write_trees(chain([first], sentences), to or own, nbest, output)
