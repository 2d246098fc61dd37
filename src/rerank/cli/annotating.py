"""The commands that annotate text."""

import sys
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from typer import Option

from rerank.api.rescoring import read_utterances
from rerank.cli.console import open_model, write, write_trees
from rerank.cli.options import (
    Device,
    Encoding,
    Folder,
    Format,
    From,
    Inputs,
    KeepTags,
    Lang,
    Nbest,
    Output,
    Processes,
    Scheduler,
    Target,
    To,
    UsedPreset,
)
from rerank.errors import RerankError
from rerank.treebanks.conllu import format_conllu
from rerank.treebanks.files import STDIN, check_files, display_name, read_lines, write_text
from rerank.treebanks.morphemes import format_analysis, parse_words
from rerank.treebanks.outputs import (
    format_brackets,
    format_iob,
    format_jsonl,
)

Morphemes = Annotated[bool, Option("--morphemes", help="Write each word's morphs into MISC.")]
_WORDS = 5000


class Chunks(StrEnum):
    iob = "iob"
    brackets = "brackets"
    jsonl = "jsonl"


def parse(
    files: Inputs = None,
    lang: Lang = None,
    folder: Folder = None,
    output: Output = None,
    source: From = None,
    to: Annotated[
        Format | None, Option("--to", help="Default: conllu, or ptb if the model has only that.")
    ] = None,
    preset: UsedPreset = None,
    nbest: Nbest = None,
    confidence: Annotated[
        bool, Option("--confidence", help="Add the chance that each arc, tag and tree is right.")
    ] = False,
    keep_tags: KeepTags = False,
    keep_arcs: Annotated[
        bool, Option("--keep-arcs", help="Keep the heads and relations that the input has.")
    ] = False,
    morphemes: Morphemes = False,
    encoding: Encoding = "UTF-8",
    jobs: Processes = 1,
    scheduler: Scheduler = None,
    device: Device = "cpu",
) -> None:
    """Turn text into dependency or phrase-structure trees."""
    paths = check_files(files or [Path(STDIN)], output)
    model = open_model(lang, folder, device)
    if to == Format.conllu:
        model.require_dependencies()
    to = to or (Format.conllu if model.has_dependencies else Format.ptb)
    if confidence and to == Format.ptb:
        raise RerankError("--confidence needs --to conllu or jsonl")
    sentences = model.annotate(
        model.read(
            paths,
            source,
            encoding=encoding,
            needs_tags=keep_tags,
            needs_arcs=keep_arcs,
            phrases=to == Format.ptb,
        ),
        preset=preset and preset.value,
        nbest=1 if nbest is None else nbest,
        keep_tags=keep_tags,
        phrases=to == Format.ptb,
        morphemes=morphemes,
        keep_arcs=keep_arcs,
        confidence=confidence,
        jobs=jobs,
        scheduler=scheduler,
    )
    write_trees(sentences, to, nbest, output)


def tag(
    files: Inputs = None,
    lang: Lang = None,
    folder: Folder = None,
    output: Output = None,
    source: From = None,
    to: To = Target.conllu,
    preset: UsedPreset = None,
    morphemes: Morphemes = False,
    encoding: Encoding = "UTF-8",
    jobs: Processes = 1,
    scheduler: Scheduler = None,
    device: Device = "cpu",
) -> None:
    """Add parts of speech, features and lemmas, without trees."""
    paths = check_files(files or [Path(STDIN)], output)
    model = open_model(lang, folder, device)
    sentences = model.annotate(
        model.read(paths, source, encoding=encoding),
        trees=False,
        preset=preset and preset.value,
        morphemes=morphemes,
        jobs=jobs,
        scheduler=scheduler,
    )
    write(sentences, format_jsonl if to == Target.jsonl else format_conllu, output)


def chunk(
    files: Inputs = None,
    lang: Lang = None,
    folder: Folder = None,
    output: Output = None,
    source: From = None,
    to: Annotated[Chunks, Option("--to", help="The output format.")] = Chunks.iob,
    preset: UsedPreset = None,
    encoding: Encoding = "UTF-8",
    jobs: Processes = 1,
    scheduler: Scheduler = None,
    device: Device = "cpu",
) -> None:
    """Mark flat phrases, without parsing."""
    paths = check_files(files or [Path(STDIN)], output)
    model = open_model(lang, folder, device)
    given = model.read(paths, source, encoding=encoding, phrases=True)
    sentences = model.annotate(
        given,
        trees=False,
        chunks=True,
        preset=preset and preset.value,
        jobs=jobs,
        scheduler=scheduler,
    )
    formatters = {"iob": format_iob, "brackets": format_brackets, "jsonl": format_jsonl}
    write(sentences, formatters[to], output)


def segment(
    files: Inputs = None,
    lang: Lang = None,
    folder: Folder = None,
    output: Output = None,
    encoding: Encoding = "UTF-8",
    device: Device = "cpu",
) -> None:
    """Split words, one a line, into morphs."""
    paths = check_files(files or [Path(STDIN)], output)
    model = open_model(lang, folder, device)
    model.require_morphemes()
    words = chain.from_iterable(
        parse_words(read_lines(path, encoding), display_name(path)) for path in paths
    )
    analyses = iter(lambda: model.segment(islice(words, _WORDS)), [])
    write_text(map(format_analysis, chain.from_iterable(analyses)), output)


def rescore(
    files: Inputs = None,
    lang: Lang = None,
    folder: Folder = None,
    output: Output = None,
    device: Device = "cpu",
) -> None:
    """Reorder a recogniser's n-best lists."""
    paths = check_files(files or [Path(STDIN)], output)
    model = open_model(lang, folder, device)
    from rerank.reports.terminal import rescoring_summary
    from rerank.rescoring.rescorer import Rescorer
    from rerank.treebanks.hypotheses import format_record

    rescorer = Rescorer(model)
    write_text(map(format_record, rescorer.rescore(read_utterances(paths))), output)
    if report := rescorer.report():
        print(rescoring_summary(report), file=sys.stderr)
