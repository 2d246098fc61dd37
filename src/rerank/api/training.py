"""Training and jackknifing."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rerank.api.models import File, Files, load, paths
from rerank.errors import RerankError, check_choice
from rerank.plugins import PREFIX

if TYPE_CHECKING:
    from rerank.corpus import Corpus
    from rerank.model import Model
    from rerank.training.morphemes import MorphemeRun
    from rerank.training.plan import Options
    from rerank.training.sources import Sources
    from rerank.treebanks.sentence import Sentence

MAX_GRAMMARS, MAX_SEARCH = 64, 1000


def _options(
    preset: str,
    folds: int,
    seed: int,
    where: tuple[int | None, str | None, str],
    quiet: bool,
    grammars: int,
    tagger: str | None,
    search: int = 0,
    fine_tune: bool = False,
) -> "Options":
    """`where` has the jobs, the scheduler and the device."""
    import joblib

    from rerank.parsers.dependency.registry import PRESETS
    from rerank.taggers.tagger import TAGGERS
    from rerank.training.plan import Options
    from rerank.workers import Workers

    check_choice("preset", preset, PRESETS)
    check_choice("tagger", tagger or "crf", TAGGERS)
    jobs, scheduler, device = where
    # Each job needs a gigabyte or more.
    workers = Workers(min(joblib.cpu_count(), 4) if jobs is None else jobs, scheduler, device)
    for name, value, least in (("folds", folds, 2), ("seed", seed, 0)):
        if not least <= value < 2**32:
            raise RerankError(f"{name} must be at least {least} and under 2**32, not {value}")
    if not 1 <= grammars <= MAX_GRAMMARS:
        raise RerankError(f"grammars must be from 1 to {MAX_GRAMMARS}, not {grammars}")
    if not 0 <= search <= MAX_SEARCH:
        raise RerankError(f"search must be from 0 to {MAX_SEARCH}, not {search}")
    return Options(
        preset, folds, seed, workers.checked(), quiet, grammars, tagger, search, fine_tune
    )


def _sources(
    dictionary: File | None,
    vectors: File | None,
    encoder: File | None,
    inflections: File | None = None,
) -> "Sources":
    from rerank.training.sources import Sources

    return Sources(
        dictionary if dictionary is None or isinstance(dictionary, str) else Path(dictionary),
        None if vectors is None else Path(vectors),
        None if encoder is None else os.fspath(encoder),
        None if inflections is None else Path(inflections),
    )


def _corpora(
    train: Files,
    dev: File | None,
    pretrain: Files,
    raw: Files,
    trees: Files,
    dev_trees: File | None,
    folds: int,
    *,
    needs_dev: bool,
    needs_trees: bool = True,
) -> tuple["Corpus | None", "Corpus | None"]:
    from rerank.corpus import read_corpus, with_raw
    from rerank.tree_corpus import read_tree_corpus

    arcs = phrases = None
    if not paths(train) and (dev or paths(pretrain)):
        raise RerankError("--dev and --pretrain go with --train; for --trees there is --dev-trees")
    if not paths(trees) and dev_trees:
        raise RerankError("--dev-trees goes with --trees")
    if paths(train):
        dev_path = None if dev is None else Path(dev)
        arcs = read_corpus(
            paths(train),
            dev_path,
            paths(pretrain),
            paths(raw),
            folds,
            needs_dev=needs_dev,
            needs_trees=needs_trees or bool(paths(trees)),
        )
    if paths(trees):
        dev_path = None if dev_trees is None else Path(dev_trees)
        phrases = read_tree_corpus(paths(trees), dev_path, folds, needs_dev=needs_dev)
        phrases = phrases._replace(raw=arcs.raw) if arcs else with_raw(phrases, paths(raw))
    return arcs, phrases


def _own(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        PREFIX + name for name in dict.fromkeys([names] if isinstance(names, str) else names)
    )


def fold_models(
    file: Path, preset: str, folds: int, where: tuple[int | None, str | None, str], quiet: bool
) -> Iterator[tuple["Model", list["Sentence"]]]:
    """Each fold of a treebank, with a model that never saw it."""
    from rerank.training.run import Run

    options = _options(preset, folds, 1, where, quiet, 8, None)
    corpora = _corpora(file, None, (), (), (), None, folds, needs_dev=False, needs_trees=False)
    return Run(*corpora, options, _sources(None, None, None)).fold_models()


def _analyser(
    lang: str, files: list[Path], dev: File | None, dictionary: File | None, seed: int
) -> "MorphemeRun":
    from rerank.features.sources.dictionary_files import PYMORPHY
    from rerank.morpheme_corpus import read_morpheme_corpus
    from rerank.training.morphemes import MorphemeRun

    is_russian = dictionary == PYMORPHY or re.split("[-_]", lang.lower())[0] in ("ru", "rus")
    corpus = read_morpheme_corpus(files, None if dev is None else Path(dev))
    return MorphemeRun(corpus, seed, is_russian=is_russian)


def _check_new_file(path: Path, model: Path) -> None:
    from rerank.treebanks.files import check_files

    check_files([], path)
    if path.is_file() or model.resolve() in path.resolve().parents:
        raise RerankError(f"{path}: name a new file, outside the model's folder")


def train(
    lang: str,
    train: Files = (),
    *,
    dev: File | None = None,
    pretrain: Files = (),
    raw: Files = (),
    trees: Files = (),
    dev_trees: File | None = None,
    morphemes: Files = (),
    dev_morphemes: File | None = None,
    paradigms: File | None = None,
    hypotheses: Files = (),
    dictionary: File | None = None,
    inflections: File | None = None,
    vectors: File | None = None,
    encoder: File | None = None,
    fine_tune: bool = False,
    teacher: "File | Model | None" = None,
    teacher_words: int = 1_000_000,
    tagger: str | None = None,
    search: int = 0,
    grammars: int = 8,
    features: Sequence[str] = (),
    parsers: Sequence[str] = (),
    out: File | None = None,
    preset: str = "balanced",
    folds: int = 5,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    licence: str | None = None,
    compact: bool = False,
    quiet: bool = False,
) -> "Model":
    """Train a model, save it in `out` or else where `load(lang)` finds it, and return it."""
    from rerank import storage
    from rerank.destination import check_destination, new_folder
    from rerank.training.rescoring import RescoringRun
    from rerank.training.run import Run
    from rerank.training.teaching import hire
    from rerank.treebanks.files import write_text

    storage.check_language(lang)
    options = _options(
        preset, folds, seed, (jobs, scheduler, device), quiet, grammars, tagger, search, fine_tune
    )
    options = options._replace(features=_own(features), parsers=_own(parsers))
    reranks = paths(train) and preset != "fast"
    treebanks, lemmas, lists = paths(train) + paths(trees), paths(morphemes), paths(hypotheses)
    for option, given, partner, has in (
        ("fine-tune", fine_tune, "--encoder", encoder),
        ("feature", features, "--train, at a preset other than fast", reranks),
        ("parser", parsers, "--train, at a preset other than fast", reranks),
        ("inflections", inflections, "--train", paths(train)),
        ("dev-morphemes", dev_morphemes, "--morphemes", lemmas),
        ("paradigms", paradigms, "--morphemes and --dictionary", lemmas and dictionary),
        ("hypotheses", lists, "--raw, for the language models", paths(raw)),
        ("raw", paths(raw), "--train, --trees or --hypotheses", treebanks + lists),
        ("dictionary", dictionary, "--train, --trees or --morphemes", treebanks + lemmas),
        ("vectors", vectors, "--train or --trees", treebanks),
        ("encoder", encoder, "--train or --trees", treebanks),
    ):
        if given and not has:
            raise RerankError(f"--{option} goes with {partner}")
    if not treebanks + lemmas + lists:
        raise RerankError(
            "nothing to learn from: give --train, --trees, --morphemes or --hypotheses"
        )
    if teacher and not (paths(train) and paths(raw) + paths(pretrain)):
        raise RerankError("--teacher needs --train, and --raw or --pretrain to annotate")
    if teacher_words < 0:
        raise RerankError(f"teacher words must be at least 0, not {teacher_words}")
    folder = storage.user_models() / lang if out is None else Path(out)
    if out is None and (folder / storage.MANIFEST).exists():
        raise RerankError(f"a model for {lang} is installed; to replace it, pass --out {folder}")
    check_destination(folder, replace_model=True)
    if paradigms:
        _check_new_file(Path(paradigms), folder)
    corpora = _corpora(
        train, dev, pretrain, raw, trees, dev_trees, folds, needs_dev=True, needs_trees=False
    )
    analyser = _analyser(lang, lemmas, dev_morphemes, dictionary, seed) if lemmas else None
    rescoring = (
        RescoringRun(lists, paths(raw), corpora[0] or corpora[1], bool(lemmas)) if lists else None
    )
    if isinstance(teacher, str | os.PathLike):
        teacher = load(teacher)
    hired = hire(teacher, teacher_words) if teacher else None
    del teacher  # it may hold an encoder
    sources = _sources(dictionary, vectors, encoder, inflections)
    with new_folder(folder, replace_model=out is not None) as new:
        run = Run(*corpora, options, sources, hired, analyser, rescoring)
        if analyser and paradigms:
            write_text(analyser.data_set(), Path(paradigms))
        run.write_model(new, lang, licence, compact)
    return load(folder)


def jackknife(
    lang: str,
    train: Files = (),
    out: File | None = None,
    *,
    pretrain: Files = (),
    raw: Files = (),
    trees: Files = (),
    dictionary: File | None = None,
    vectors: File | None = None,
    encoder: File | None = None,
    tagger: str | None = None,
    grammars: int = 8,
    preset: str = "balanced",
    folds: int = 5,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    quiet: bool = False,
) -> None:
    """Write each fold's held-out tags and scored n-best lists into the new folder `out`."""
    from rerank import storage
    from rerank.destination import check_destination, new_folder
    from rerank.training.run import Run

    storage.check_language(lang)
    options = _options(preset, folds, seed, (jobs, scheduler, device), quiet, grammars, tagger)
    if not paths(train) + paths(trees):
        raise RerankError("nothing to learn from: give --train, --trees or both")
    if out is None:
        raise RerankError("jackknife needs the folder `out`")
    check_destination(Path(out), replace_model=False)
    corpora = _corpora(train, None, pretrain, raw, trees, None, folds, needs_dev=False)
    with new_folder(Path(out), replace_model=False) as new:
        Run(*corpora, options, _sources(dictionary, vectors, encoder)).write_folds(new)
