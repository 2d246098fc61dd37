"""The `rerank` command."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from rerank import api
from rerank.errors import RerankError
from rerank.treebanks.conllu import format_conllu
from rerank.treebanks.files import STDIN, check_files, write_text
from rerank.treebanks.outputs import format_jsonl, format_nbest, format_ptb
from rerank.treebanks.sentence import Sentence

if TYPE_CHECKING:
    from rerank.model import Model

app = typer.Typer(
    help="Tag and parse morphologically rich languages.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Source(StrEnum):
    text = "text"
    lines = "lines"
    tokens = "tokens"
    conllu = "conllu"
    ptb = "ptb"


class Format(StrEnum):
    conllu = "conllu"
    jsonl = "jsonl"
    ptb = "ptb"


class Target(StrEnum):
    conllu = "conllu"
    jsonl = "jsonl"


class Preset(StrEnum):
    fast = "fast"
    balanced = "balanced"
    best = "best"


class TaggerName(StrEnum):
    crf = "crf"
    bilstm = "bilstm"
    hybrid = "hybrid"


Inputs = Annotated[
    list[Path] | None, Argument(metavar="[FILE]...", help="Default: standard input.")
]
Lang = Annotated[
    str | None, Option("--lang", metavar="CODE", help="Use the installed model for a language.")
]
Folder = Annotated[Path | None, Option("--model", metavar="DIR", help="Use the model in a folder.")]
Output = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Default: standard output.")
]
From = Annotated[
    Source | None,
    Option(
        "--from", help="Default: conllu for .conllu and .conll, ptb for .ptb and .mrg, else text."
    ),
]
To = Annotated[Target, Option("--to", help="The output format.")]
UsedPreset = Annotated[
    Preset | None, Option("--preset", help="Default: balanced, if the model has it.")
]
Json = Annotated[bool, Option("--json", help="Write JSON.")]
NewLang = Annotated[str, Option("--lang", metavar="CODE", help="The language, such as hu.")]
Train = Annotated[
    list[Path] | None, Option("--train", metavar="FILE...", help="CoNLL-U files, or a UD folder.")
]
Trees = Annotated[
    list[Path] | None,
    Option("--trees", metavar="FILE...", help="Phrase-structure trees in brackets."),
]
Grammars = Annotated[int, Option("--grammars", metavar="N", help="Grammars in the product.")]
Pretrain = Annotated[
    list[Path] | None,
    Option("--pretrain", metavar="FILE...", help="CoNLL-U files annotated differently or in part."),
]
Raw = Annotated[
    list[Path] | None,
    Option("--raw", metavar="FILE...", help="Plain text, for word embeddings and the tokenizer."),
]
Dictionary = Annotated[
    str | None,
    Option("--dictionary", metavar="FILE|pymorphy3", help="Forms with their lemmas and tags."),
]
Vectors = Annotated[
    Path | None, Option("--vectors", metavar="FILE", help="Embeddings as word2vec or GloVe text.")
]
Encoder = Annotated[
    str | None, Option("--encoder", metavar="NAME|DIR", help="A Hugging Face encoder.")
]
NewTagger = Annotated[
    TaggerName | None, Option("--tagger", help="The only tagger. Default: the preset chooses.")
]
NewPreset = Annotated[
    Preset, Option("--preset", help="fast has one parser, balanced three, best five.")
]
Folds = Annotated[int, Option("--folds", metavar="N", help="Jackknife folds.")]
Seed = Annotated[int, Option("--seed", metavar="N", help="The seed of all random choices.")]
Jobs = Annotated[
    int | None, Option("--jobs", metavar="N", help="Processes. Default: one a core, up to 4.")
]

_MANY_FILES = ("--train", "--pretrain", "--raw", "--trees")


def _announce_compiling() -> None:
    """Tell a person at a terminal why the first run after installing waits."""
    from numba.core import event

    class Notice(event.Listener):
        due = sys.stderr.isatty()

        def on_start(self, _: event.Event) -> None:
            if self.due:
                print("rerank: compiling, once only; it takes a minute", file=sys.stderr)
            self.due = False

        def on_end(self, _: event.Event) -> None:
            """The end needs no notice."""

    event.register("numba:compile", Notice())


def _model(lang: str | None, folder: Path | None) -> "Model":
    from rerank import storage

    _announce_compiling()
    if folder is not None and lang is None:
        return api.load(folder)
    if lang is not None and folder is None:
        return api.load(storage.find_language(lang))
    raise RerankError("give either --lang CODE or --model DIR")


def _counted(sentences: Iterable[Sentence], shown: bool) -> Iterator[Sentence]:
    from rich.console import Console

    if not shown:
        yield from sentences
        return
    with Console(stderr=True).status("loading") as status:
        words = 0
        for sentence in sentences:
            words += len(sentence)
            status.update(f"{words:,} words")
            yield sentence


def _write(
    sentences: Iterable[Sentence], formatter: Callable[[Sentence], str], output: Path | None
) -> None:
    shown = sys.stderr.isatty() and (output is not None or not sys.stdout.isatty())
    write_text(map(formatter, _counted(sentences, shown)), output)


@app.command()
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
    nbest: Annotated[
        int | None,
        Option(metavar="N", help="Write the N best trees, up to 50, with rank and probability."),
    ] = None,
    keep_tags: Annotated[
        bool, Option("--keep-tags", help="Keep the tags and lemmas of the input.")
    ] = False,
) -> None:
    """Turn text into dependency or phrase-structure trees."""
    paths = check_files(files or [Path(STDIN)], output)
    model = _model(lang, folder)
    if to == Format.conllu:
        model.require_dependencies()
    to = to or (Format.conllu if model.has_dependencies else Format.ptb)
    sentences = model.annotate(
        model.read(paths, source, needs_tags=keep_tags, phrases=to == Format.ptb),
        preset=preset and preset.value,
        nbest=1 if nbest is None else nbest,
        keep_tags=keep_tags,
        phrases=to == Format.ptb,
    )
    formatters: dict[Format, Callable[[Sentence], str]] = {
        Format.conllu: format_conllu if nbest is None else format_nbest,
        Format.jsonl: format_jsonl,
        Format.ptb: partial(format_ptb, nbest=(nbest or 1) > 1),
    }
    _write(sentences, formatters[to], output)


@app.command()
def tag(
    files: Inputs = None,
    lang: Lang = None,
    folder: Folder = None,
    output: Output = None,
    source: From = None,
    to: To = Target.conllu,
    preset: UsedPreset = None,
) -> None:
    """Add parts of speech, features and lemmas, without trees."""
    paths = check_files(files or [Path(STDIN)], output)
    model = _model(lang, folder)
    sentences = model.annotate(
        model.read(paths, source), trees=False, preset=preset and preset.value
    )
    _write(sentences, format_jsonl if to == Target.jsonl else format_conllu, output)


@app.command()
def train(
    lang: NewLang,
    files: Train = None,
    dev: Annotated[
        Path | None, Option(metavar="FILE", help="Default: a tenth of --train is held out.")
    ] = None,
    pretrain: Pretrain = None,
    raw: Raw = None,
    trees: Trees = None,
    dev_trees: Annotated[
        Path | None, Option(metavar="FILE", help="Default: a tenth of --trees is held out.")
    ] = None,
    dictionary: Dictionary = None,
    inflections: Annotated[
        Path | None,
        Option(metavar="FILE", help="A dictionary that teaches the lemmatizer and is not kept."),
    ] = None,
    vectors: Vectors = None,
    encoder: Encoder = None,
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Let the encoder learn too; slow.")
    ] = False,
    teacher: Annotated[
        str | None, Option(metavar="MODEL", help="A model that annotates --raw and --pretrain.")
    ] = None,
    teacher_words: Annotated[
        int, Option(metavar="N", help="How much of --raw it annotates.")
    ] = 1_000_000,
    tagger: NewTagger = None,
    search: Annotated[int, Option(metavar="N", help="Try N random settings a tagger on dev.")] = 0,
    grammars: Grammars = 8,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: where --lang finds it.")
    ] = None,
    preset: NewPreset = Preset.balanced,
    folds: Folds = 5,
    seed: Seed = 1,
    jobs: Jobs = None,
    licence: Annotated[
        str | None, Option(metavar="TEXT", help="The data's licence, for the manifest.")
    ] = None,
    compact: Annotated[
        bool, Option("--compact", help="Round the weights, for half the size.")
    ] = False,
) -> None:
    """Train a model. After a kill, the same command resumes."""
    from rerank.reports import dev_scores

    model = api.train(
        lang,
        files or (),
        dev=dev,
        pretrain=pretrain or (),
        raw=raw or (),
        trees=trees or (),
        dev_trees=dev_trees,
        dictionary=dictionary,
        inflections=inflections,
        vectors=vectors,
        encoder=encoder,
        fine_tune=fine_tune,
        teacher=teacher,
        teacher_words=teacher_words,
        tagger=tagger and tagger.value,
        search=search,
        grammars=grammars,
        out=out,
        preset=preset.value,
        folds=folds,
        seed=seed,
        jobs=jobs,
        licence=licence,
        compact=compact,
    )
    print(f"saved in {model.folder}", file=sys.stderr)
    print(f"dev, gold tokens, --preset {preset.value}: {dev_scores(model.manifest)}")


@app.command()
def jackknife(
    lang: NewLang,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    files: Train = None,
    pretrain: Pretrain = None,
    raw: Raw = None,
    trees: Trees = None,
    dictionary: Dictionary = None,
    vectors: Vectors = None,
    encoder: Encoder = None,
    tagger: NewTagger = None,
    grammars: Grammars = 8,
    preset: NewPreset = Preset.balanced,
    folds: Folds = 5,
    seed: Seed = 1,
    jobs: Jobs = None,
) -> None:
    """Write each fold's held-out tags and scored n-best lists."""
    api.jackknife(
        lang,
        files or (),
        out,
        pretrain=pretrain or (),
        raw=raw or (),
        trees=trees or (),
        dictionary=dictionary,
        vectors=vectors,
        encoder=encoder,
        tagger=tagger and tagger.value,
        grammars=grammars,
        preset=preset.value,
        folds=folds,
        seed=seed,
        jobs=jobs,
    )


def _show(result: Any, as_json: bool, printer: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(result, indent=2, ensure_ascii=False))
    else:
        printer(result)


@app.command("eval")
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
    """Score CoNLL-U by the CoNLL 2018 metrics, or trees in brackets as EVALB does."""
    from rerank.reports import print_scores

    count = 10 * (not as_json) if confusions is None else confusions
    scores, confused = api.compare(gold, system, files or (), count)
    _show(scores | ({"Confusions": confused} if count else {}), as_json, print_scores)


@app.command()
def oracle(
    gold: Path,
    lang: Lang = None,
    folder: Folder = None,
    preset: UsedPreset = None,
    as_json: Json = False,
) -> None:
    """Compare the parsers, their lists and the reranker on gold trees."""
    from rerank.reports import print_oracle

    report = api.oracle(_model(lang, folder), gold, preset=preset and preset.value)
    _show(report, as_json, print_oracle)


@app.command()
def models(as_json: Json = False) -> None:
    """List the installed models with their data, licence and scores."""
    from rerank.reports import print_models

    _show(api.models(), as_json, print_models)


def spread(arguments: list[str]) -> list[str]:
    """Repeat an option before each of its files: typer takes one value an option.

    >>> spread(["train", "--train", "a", "b", "--dev", "c"])
    ['train', '--train', 'a', '--train', 'b', '--dev', 'c']
    """
    result: list[str] = []
    option = None
    for argument in arguments:
        if argument.startswith("-") and argument != STDIN:
            option = argument.partition("=")[0]
        elif option in _MANY_FILES and result[-1] != option:
            result.append(option)
        result.append(argument)
    return result


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
    try:
        try:
            app(spread(sys.argv[1:]), "rerank")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants; Python's own last flush must not complain either.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except RerankError as error:
        sys.exit(f"rerank: {error}")
    except OSError as error:
        sys.exit(f"rerank: {error.filename or 'output'}: {error.strerror}")
