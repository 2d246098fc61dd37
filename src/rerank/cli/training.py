"""The commands that make and list models."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import rerank
from rerank.cli.console import show
from rerank.cli.options import (
    Device,
    Dictionary,
    Encoder,
    Folds,
    Grammars,
    Jobs,
    Json,
    NewLang,
    NewPreset,
    NewTagger,
    Preset,
    Pretrain,
    Raw,
    Scheduler,
    Seed,
    Train,
    Trees,
    Vectors,
)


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
    morphemes: Annotated[
        list[Path] | None, Option(metavar="FILE...", help="Words with their morphs.")
    ] = None,
    dev_morphemes: Annotated[
        Path | None, Option(metavar="FILE", help="Default: a tenth of --morphemes is held out.")
    ] = None,
    paradigms: Annotated[
        Path | None, Option(metavar="FILE", help="Write the word forms built from --dictionary.")
    ] = None,
    hypotheses: Annotated[
        list[Path] | None,
        Option(metavar="FILE...", help="A recogniser's n-best lists with references."),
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
    feature: Annotated[
        list[str] | None, Option(metavar="NAME", help="An installed plugin's reranker feature.")
    ] = None,
    parser: Annotated[
        list[str] | None, Option(metavar="NAME", help="An installed plugin's parser.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: where --lang finds it.")
    ] = None,
    preset: NewPreset = Preset.balanced,
    folds: Folds = 5,
    seed: Seed = 1,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    device: Device = "cpu",
    licence: Annotated[
        str | None, Option(metavar="TEXT", help="The data's licence, for the manifest.")
    ] = None,
    compact: Annotated[
        bool, Option("--compact", help="Round the weights, for half the size.")
    ] = False,
) -> None:
    """Train a model. After a kill, the same command resumes."""
    from rerank.reports.terminal import dev_scores

    model = rerank.train(
        lang,
        files or (),
        dev=dev,
        pretrain=pretrain or (),
        raw=raw or (),
        trees=trees or (),
        dev_trees=dev_trees,
        morphemes=morphemes or (),
        dev_morphemes=dev_morphemes,
        paradigms=paradigms,
        hypotheses=hypotheses or (),
        dictionary=dictionary,
        inflections=inflections,
        vectors=vectors,
        encoder=encoder,
        fine_tune=fine_tune,
        teacher=teacher,
        teacher_words=teacher_words,
        tagger=tagger and tagger.value,
        search=search,
        features=feature or (),
        parsers=parser or (),
        grammars=grammars,
        out=out,
        preset=preset.value,
        folds=folds,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        device=device,
        licence=licence,
        compact=compact,
    )
    print(f"saved in {model.folder}", file=sys.stderr)
    setting = f", gold tokens, --preset {preset.value}" if model.has_tagger else ""
    print(f"dev{setting}: {dev_scores(model.manifest)}")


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
    scheduler: Scheduler = None,
    device: Device = "cpu",
) -> None:
    """Write each fold's held-out tags and scored n-best lists."""
    rerank.jackknife(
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
        scheduler=scheduler,
        device=device,
    )


def models(as_json: Json = False) -> None:
    """List the installed models with their data, licence and scores."""
    from rerank.reports.terminal import print_models

    show(rerank.models(), as_json, print_models)
