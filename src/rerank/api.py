"""The library's functions, one for each command. Each imports only what it needs: torch is slow."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rerank.errors import RerankError, check_choice

if TYPE_CHECKING:
    from rerank.corpus import Corpus
    from rerank.model import Model
    from rerank.training.plan import Options
    from rerank.training.sources import Sources
    from rerank.treebanks.sentence import Sentence

File = str | os.PathLike[str]
Files = File | Sequence[File]
Scores = dict[str, dict[str, float]]

MAX_GRAMMARS, MAX_SEARCH = 64, 1000


def _paths(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else [Path(file) for file in files]


def load(name: File) -> "Model":
    """The installed model for a language code, or else the model in a folder."""
    from rerank import storage

    is_code = isinstance(name, str) and Path(name).name == name
    if (
        isinstance(name, str)
        and is_code
        and (name in storage.installed() or not Path(name).exists())
    ):
        name = storage.find_language(name)
    storage.read_manifest(Path(name))
    from rerank.model import Model

    return Model(Path(name))


def _options(
    preset: str,
    folds: int,
    seed: int,
    jobs: int | None,
    quiet: bool,
    grammars: int,
    tagger: str | None,
    search: int = 0,
    fine_tune: bool = False,
) -> "Options":
    import joblib

    from rerank.parsers.dependency.registry import PRESETS
    from rerank.taggers.tagger import TAGGERS
    from rerank.training.plan import Options

    check_choice("preset", preset, PRESETS)
    check_choice("tagger", tagger or "crf", TAGGERS)
    # Each job needs a gigabyte or more.
    workers = min(joblib.cpu_count(), 4) if jobs is None else jobs
    for name, value, least in (("folds", folds, 2), ("seed", seed, 0), ("jobs", workers, 1)):
        if not least <= value < 2**32:
            raise RerankError(f"{name} must be at least {least} and under 2**32, not {value}")
    if not 1 <= grammars <= MAX_GRAMMARS:
        raise RerankError(f"grammars must be from 1 to {MAX_GRAMMARS}, not {grammars}")
    if not 0 <= search <= MAX_SEARCH:
        raise RerankError(f"search must be from 0 to {MAX_SEARCH}, not {search}")
    return Options(preset, folds, seed, workers, quiet, grammars, tagger, search, fine_tune)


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
    if not _paths(train) and not _paths(trees):
        raise RerankError("nothing to learn from: give --train, --trees or both")
    if not _paths(train) and (dev or _paths(pretrain)):
        raise RerankError("--dev and --pretrain go with --train; for --trees there is --dev-trees")
    if not _paths(trees) and dev_trees:
        raise RerankError("--dev-trees goes with --trees")
    if _paths(train):
        dev_path = None if dev is None else Path(dev)
        arcs = read_corpus(
            _paths(train),
            dev_path,
            _paths(pretrain),
            _paths(raw),
            folds,
            needs_dev=needs_dev,
            needs_trees=needs_trees or bool(_paths(trees)),
        )
    if _paths(trees):
        dev_path = None if dev_trees is None else Path(dev_trees)
        phrases = read_tree_corpus(_paths(trees), dev_path, folds, needs_dev=needs_dev)
        phrases = phrases._replace(raw=arcs.raw) if arcs else with_raw(phrases, _paths(raw))
    return arcs, phrases


def train(
    lang: str,
    train: Files = (),
    *,
    dev: File | None = None,
    pretrain: Files = (),
    raw: Files = (),
    trees: Files = (),
    dev_trees: File | None = None,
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
    out: File | None = None,
    preset: str = "balanced",
    folds: int = 5,
    seed: int = 1,
    jobs: int | None = None,
    licence: str | None = None,
    compact: bool = False,
    quiet: bool = False,
) -> "Model":
    """Train a model, save it in `out` or else where `load(lang)` finds it, and return it."""
    from rerank import storage
    from rerank.training.run import Run
    from rerank.training.teaching import hire

    storage.check_language(lang)
    options = _options(preset, folds, seed, jobs, quiet, grammars, tagger, search, fine_tune)
    if fine_tune and not encoder:
        raise RerankError("--fine-tune goes with --encoder")
    if teacher and not (_paths(train) and _paths(raw) + _paths(pretrain)):
        raise RerankError("--teacher needs --train, and --raw or --pretrain to annotate")
    if inflections and not _paths(train):
        raise RerankError("--inflections goes with --train")
    if teacher_words < 0:
        raise RerankError(f"teacher words must be at least 0, not {teacher_words}")
    folder = storage.user_models() / lang if out is None else Path(out)
    if out is None and (folder / storage.MANIFEST).exists():
        raise RerankError(f"a model for {lang} is installed; to replace it, pass --out {folder}")
    storage.check_destination(folder, replace_model=True)
    corpora = _corpora(
        train, dev, pretrain, raw, trees, dev_trees, folds, needs_dev=True, needs_trees=False
    )
    if isinstance(teacher, str | os.PathLike):
        teacher = load(teacher)
    hired = hire(teacher, teacher_words) if teacher else None
    del teacher  # it may hold an encoder
    sources = _sources(dictionary, vectors, encoder, inflections)
    Run(*corpora, options, sources, hired).write_model(folder, lang, licence, compact)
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
    quiet: bool = False,
) -> None:
    """Write each fold's held-out tags and scored n-best lists into the new folder `out`."""
    from rerank import storage
    from rerank.training.run import Run

    storage.check_language(lang)
    options = _options(preset, folds, seed, jobs, quiet, grammars, tagger)
    if out is None:
        raise RerankError("jackknife needs the folder `out`")
    storage.check_destination(Path(out), replace_model=False)
    corpora = _corpora(train, None, pretrain, raw, trees, None, folds, needs_dev=False)
    Run(*corpora, options, _sources(dictionary, vectors, encoder)).write_folds(Path(out))


def _compared(gold: File, system: File) -> tuple[list["Sentence"], list["Sentence"]]:
    from rerank.treebanks.conllu import parse_conllu
    from rerank.treebanks.files import display_name, read_lines
    from rerank.treebanks.ptb import holds_trees, parse_ptb

    ours, theirs = ((list(read_lines(Path(p))), display_name(Path(p))) for p in (gold, system))
    if holds_trees(ours[0]):
        wanted, given = list(parse_ptb(*ours)), list(parse_ptb(*theirs, gaps=True))
    else:
        wanted, given = list(parse_conllu(*ours)), list(parse_conllu(*theirs))
    for path, sentences in ((gold, wanted), (system, given)):
        if not sentences:
            raise RerankError(f"{path}: has no sentences")
    return wanted, given


def compare(
    gold: File, system: File, train: Files, count: int
) -> tuple[Scores, list[dict[str, Any]]]:
    """What `evaluate` and `confusions` return, from one reading: a file may be a pipe."""
    from rerank.treebanks.confusions import commonest_confusions
    from rerank.treebanks.conllu import read_conllu
    from rerank.treebanks.metrics import score_sentences
    from rerank.treebanks.parseval import score_trees

    wanted, given = _compared(gold, system)
    if wanted[0].trees and _paths(train):
        raise RerankError(f"{gold}: --train goes with CoNLL-U, not with trees in brackets")
    if wanted[0].trees:
        scores, confused = score_trees(wanted, given), []
    else:
        known = {w.form for path in _paths(train) for s in read_conllu(path) for w in s}
        scores = score_sentences(wanted, given, known if _paths(train) else None)
        confused = commonest_confusions(wanted, given, count) if count else []
    return {name: score._asdict() for name, score in scores.items()}, confused


def evaluate(gold: File, system: File, *, train: Files = ()) -> Scores:
    """Precision, recall and F1 in percent: CoNLL 2018's for CoNLL-U, EVALB's for brackets.

    Words that the `train` files lack are also scored apart.
    """
    return compare(gold, system, train, 0)[0]


def confusions(gold: File, system: File, count: int = 10) -> list[dict[str, Any]]:
    """The commonest wrong values in CoNLL-U, each with `category`, `gold`, `system` and `count`."""
    return compare(gold, system, (), count)[1]


def oracle(model: "Model", gold: File, *, preset: str | None = None) -> dict[str, Any]:
    """What each parser, the merged list and the reranker achieve on gold trees of either kind."""
    from rerank.corpus import read_gold
    from rerank.oracles import oracle_report, phrase_report
    from rerank.tree_corpus import read_trees
    from rerank.treebanks.files import read_lines
    from rerank.treebanks.ptb import holds_trees

    lines = list(read_lines(Path(gold)))
    if holds_trees(lines):
        return phrase_report(model, read_trees(Path(gold), lines).sentences, preset)
    return oracle_report(model, read_gold(Path(gold), lines).sentences, preset)


def models() -> dict[str, dict[str, Any]]:
    """For each installed language, the model's manifest and its `folder`; or an `error`."""
    from rerank import storage

    found = {}
    for language, folder in storage.installed().items():
        try:
            found[language] = {**storage.read_manifest(folder), "folder": str(folder)}
        except RerankError as error:
            found[language] = {"error": str(error), "folder": str(folder)}
    return found
