"""A run as a whole, from corpora to a folder."""

from importlib.metadata import version
from pathlib import Path

from rerank import storage
from rerank.corpus import Corpus
from rerank.features.templates import HASH
from rerank.model import Model
from rerank.progress import Meter
from rerank.stages import Stages
from rerank.training.dependencies import DependencyRun
from rerank.training.phrases import PhraseRun
from rerank.training.plan import Options
from rerank.tree_corpus import tokenised_alike
from rerank.treebanks.metrics import score_sentences
from rerank.treebanks.parseval import score_trees


class Run:
    """Either corpus may be absent."""

    def __init__(self, arcs: Corpus | None, trees: Corpus | None, options: Options) -> None:
        self._arcs, self._trees, self._options = arcs, trees, options
        self._dependencies = arcs and DependencyRun(arcs, options)
        self._phrases = trees and PhraseRun(trees, options)
        self._halves = [half for half in (self._phrases, self._dependencies) if half]
        costs = {name: cost for half in self._halves for name, cost in half.costs().items()}
        self._meter = Meter(costs, quiet=options.quiet)
        self._stages = Stages(options.workers, self._meter)
        self._files = [*(arcs.files if arcs else []), *(trees.files if trees else [])]
        for file in self._files:
            if file["words"]:
                self._meter.say(f"{file['role']}: {file['file']}, {file['words']:,} words")

    def _path_source(self) -> PhraseRun | None:
        if not (self._arcs and self._trees and self._options.preset == "best"):
            return None
        if tokenised_alike(self._arcs, self._trees):
            return self._phrases
        self._meter.say(
            "the treebanks are not seen to tokenise alike: paths come from derived trees"
        )
        return None

    def _dev_scores(self, model: Model) -> dict[str, float]:
        preset, found = self._options.preset, {}
        if self._arcs:
            gold = self._arcs.dev.sentences
            scores = score_sentences(gold, list(model.annotate(gold, preset=preset)))
            found = {
                name: scores[name] for name in ("UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS")
            }
        if self._trees:
            gold = self._trees.dev.sentences
            scores = score_trees(gold, list(model.annotate(gold, preset=preset, phrases=True)))
            found |= {name: scores[name] for name in ("Tags", "Brackets")}
        return {name: round(score.f1, 2) for name, score in found.items()}

    def write_model(self, folder: Path, language: str, licence: str | None) -> None:
        components = self._phrases.components(self._stages) if self._phrases else {}
        if self._dependencies:
            components |= self._dependencies.components(self._stages, self._path_source())
        manifest: storage.Manifest = {
            "rerank": version("rerank-parser"),
            "language": language,
            "licence": licence or (self._arcs.licence if self._arcs and not self._trees else None),
            "data": self._files,
            "preset": self._options.preset,
            "folds": self._options.folds,
            "seed": self._options.seed,
            "hash": HASH,
            "dev": {},
            "labels": self._dependencies.labels if self._dependencies else [],
        }
        with storage.new_folder(folder, replace_model=True) as new:
            storage.write_model(new, manifest, components)
            manifest["dev"] = self._dev_scores(Model(new))
            storage.write_model(new, manifest, components)

    def write_folds(self, folder: Path) -> None:
        files = [half.fold_files(self._stages) for half in self._halves]
        with storage.new_folder(folder, replace_model=False) as new:
            for name, text in (file for own in files for file in own.items()):
                (new / name).write_bytes(text.encode())
