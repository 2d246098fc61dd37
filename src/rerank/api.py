"""The library's functions, one for each command. Each imports only what it needs: torch is slow."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rerank.errors import RerankError, check_choice

if TYPE_CHECKING:
    from rerank.model import Model
    from rerank.training import Options

File = str | os.PathLike[str]
Files = File | Sequence[File]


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


def _options(preset: str, folds: int, seed: int, jobs: int | None, quiet: bool) -> "Options":
    import joblib

    from rerank.parsers.dependency.registry import PRESETS
    from rerank.training import Options

    check_choice("preset", preset, PRESETS)
    # Each job needs a gigabyte or more.
    workers = min(joblib.cpu_count(), 4) if jobs is None else jobs
    for name, value, least in (("folds", folds, 2), ("seed", seed, 0), ("jobs", workers, 1)):
        if not least <= value < 2**32:
            raise RerankError(f"{name} must be at least {least} and under 2**32, not {value}")
    return Options(preset, folds, seed, workers, quiet)


def train(
    lang: str,
    train: Files,
    *,
    dev: File | None = None,
    pretrain: Files = (),
    raw: Files = (),
    out: File | None = None,
    preset: str = "balanced",
    folds: int = 5,
    seed: int = 1,
    jobs: int | None = None,
    licence: str | None = None,
    quiet: bool = False,
) -> "Model":
    """Train a model, save it in `out` or else where `load(lang)` finds it, and return it."""
    from rerank import storage
    from rerank.corpus import read_corpus
    from rerank.training import Run

    storage.check_language(lang)
    options = _options(preset, folds, seed, jobs, quiet)
    folder = storage.user_models() / lang if out is None else Path(out)
    if out is None and (folder / storage.MANIFEST).exists():
        raise RerankError(f"a model for {lang} is installed; to replace it, pass --out {folder}")
    storage.check_destination(folder, replace_model=True)
    dev_path = None if dev is None else Path(dev)
    corpus = read_corpus(
        _paths(train), dev_path, _paths(pretrain), _paths(raw), folds, needs_dev=True
    )
    Run(corpus, options).write_model(folder, lang, licence)
    return load(folder)


def jackknife(
    lang: str,
    train: Files,
    out: File,
    *,
    pretrain: Files = (),
    preset: str = "balanced",
    folds: int = 5,
    seed: int = 1,
    jobs: int | None = None,
    quiet: bool = False,
) -> None:
    """Write each fold's held-out tags and scored n-best lists into the new folder `out`."""
    from rerank import storage
    from rerank.corpus import read_corpus
    from rerank.training import Run

    storage.check_language(lang)
    options = _options(preset, folds, seed, jobs, quiet)
    storage.check_destination(Path(out), replace_model=False)
    corpus = read_corpus(_paths(train), None, _paths(pretrain), [], folds, needs_dev=False)
    Run(corpus._replace(dev=corpus.dev.having([])), options).write_folds(Path(out))


def evaluate(gold: File, system: File) -> dict[str, dict[str, float]]:
    """The CoNLL 2018 metrics of two CoNLL-U files: precision, recall and F1, in percent."""
    from rerank.treebanks.conllu import read_conllu
    from rerank.treebanks.metrics import score_sentences

    wanted, given = read_conllu(Path(gold)), read_conllu(Path(system))
    for path, sentences in ((gold, wanted), (system, given)):
        if not sentences:
            raise RerankError(f"{path}: has no sentences")
    return {name: score._asdict() for name, score in score_sentences(wanted, given).items()}


def oracle(model: "Model", gold: File, *, preset: str | None = None) -> dict[str, Any]:
    """1-best and oracle LAS of each parser and of the merged list, and the reranked LAS."""
    from rerank.corpus import read_gold
    from rerank.oracles import oracle_report

    return oracle_report(model, read_gold(Path(gold)).sentences, preset)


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
