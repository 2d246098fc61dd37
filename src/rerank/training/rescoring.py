"""The rescorer's part of a training run, which starts from the model's other components."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import regex

from rerank.corpus import Corpus, read_raw
from rerank.errors import RerankError
from rerank.features.parameters import Parameters
from rerank.model import Draft, Model
from rerank.rescoring import boundaries, language_models, next_unit, readings, rescorer
from rerank.rescoring.language_models import component
from rerank.rescoring.readings import GOES_ON, MORPHEMES, WORDS
from rerank.stages import Job, Stages, load
from rerank.storage import Manifest
from rerank.treebanks.files import read_lines
from rerank.treebanks.hypotheses import Utterance, parse_utterances, spoken

_FEWEST_LISTS = 10
_LONGEST, _CHUNK, _MOST_FOR_MAXENT = 100, 2000, 1_000_000
_SENTENCE_END = regex.compile(r"(?<=\p{Ll}{3}[.!?…])\s+(?=\p{Lu})")

Parts = dict[int, Parameters]
"""The results of `_annotate`, in which a tab parts units and a line is a sentence."""


def _annotate(
    manifest: Manifest, components: dict[str, Parameters], lines: list[str]
) -> Parameters:
    texts = [spoken(piece) for line in lines for piece in _SENTENCE_END.split(line)]
    texts = [own[i : i + _LONGEST] for own in texts for i in range(0, len(own), _LONGEST)]
    found = readings.read(Draft(manifest, components), texts, parse=False)
    streams = {s: "\n".join("\t".join(own.units[s]) for own in found) for s in found[0].units}
    return Parameters(streams, {})


def _sentences(parts: Parts, stream: str) -> Iterator[list[str]]:
    return (
        line.split("\t") for part in parts.values() for line in part.settings[stream].split("\n")
    )


def _sample(parts: Parts, streams: Sequence[str]) -> Iterator[dict[str, list[str]]]:
    """The first sentences, as many as the maxent models take."""
    words = 0
    for own in zip(*(_sentences(parts, stream) for stream in [WORDS, *streams])):
        if words < _MOST_FOR_MAXENT:
            yield dict(zip([WORDS, *streams], own))
        words += len(own[0])


def _ngrams(parts: Parts, stream: str) -> Parameters:
    return language_models.train_stream(_sentences(parts, stream), stream)


def _next_unit(parts: Parts, seed: int) -> Parameters:
    streams = [s for s in ("parts of speech", "tags", "chunk tags") if s in parts[0].settings]
    return next_unit.train_next_unit(list(_sample(parts, streams)), next_unit.SETTINGS, seed)


def _boundaries(parts: Parts, seed: int) -> Parameters:
    lines = ("\n".join(units[MORPHEMES]) for units in _sample(parts, [MORPHEMES]))
    words = [
        [w.split("\t") for w in own.replace(GOES_ON + "\n", "\t").split("\n")] for own in lines
    ]
    return boundaries.train_boundaries(words, boundaries.SETTINGS, seed)


def _fit(
    manifest: Manifest, components: dict[str, Parameters], lists: list[Utterance]
) -> Parameters:
    features = rescorer.all_features(Draft(manifest, components), lists)
    return rescorer.train_rescorer(features, lists)


class RescoringRun:
    def __init__(
        self, paths: Sequence[Path], raw: Sequence[Path], corpus: Corpus | None, has_morphemes: bool
    ) -> None:
        """The plain text is the `corpus`'s, if there is one."""
        self._lists: list[Utterance] = []
        texts, _, self.files = (corpus.raw, [], []) if corpus else read_raw(raw)
        for path in paths:
            self._lists += (own := list(parse_utterances(read_lines(path), str(path))))
            words = sum(len(utterance.reference or ()) for utterance in own)
            self.files.append({"role": "hypotheses", "file": path.name, "words": words})
        for utterance in self._lists:
            if utterance.reference is None:
                raise RerankError(f"{utterance.place}: a list to learn from needs a reference")
            if not has_morphemes and any("text" not in own for own in utterance.hypotheses):
                raise RerankError(f"{utterance.place}: joining morphemes needs --morphemes")
        if len(self._lists) < _FEWEST_LISTS:
            raise RerankError(f"{paths[0]}: learning needs at least {_FEWEST_LISTS} lists")
        # The weights must not trust language models that have read the answers.
        references = {tuple(utterance.reference or ()) for utterance in self._lists} | {()}
        self._lines = [line for line in chain(*texts) if tuple(spoken(line)) not in references]
        if not self._lines:
            raise RerankError("--raw has no words but those of the references")

    def costs(self) -> dict[str, float]:
        words = sum(line.count(" ") + 1 for line in self._lines)
        hypotheses = sum(len(utterance.hypotheses) for utterance in self._lists)
        return {
            "annotating the plain text": 100 * words,
            "language models": 100 * words + 1e7,
            "rescorer": 2000 * hypotheses,
        }

    def dev_scores(self, model: Model) -> dict[str, float]:
        """On the training lists: errors by cross-validation, and the references' perplexity."""
        settings = model.component(rescorer.RESCORER).settings
        references = [utterance.reference or [] for utterance in self._lists]
        found = rescorer.Evidence(model).surprise(references)
        perplexities = rescorer.perplexities(found, sum(len(own) + 1 for own in references))
        rates = {f"WER {name}": settings[name] for name in ("before", "after")}
        return rates | {f"Perplexity by {name}": own for name, own in perplexities.items()}

    def components(
        self, stages: Stages, manifest: Manifest, others: dict[str, Path]
    ) -> dict[str, Path]:
        lines, seed = iter(self._lines), manifest["seed"]
        chunks = iter(lambda: list(islice(lines, _CHUNK)), [])
        annotating = [Job(_annotate, (manifest, others, chunk)) for chunk in chunks]
        parts = dict(enumerate(stages.run("annotating the plain text", annotating)))
        streams = list(load(parts[0]).settings)
        training = {component(stream): Job(_ngrams, (parts, stream)) for stream in streams}
        training[rescorer.NEXT_UNIT] = Job(_next_unit, (parts, seed), 5)
        if MORPHEMES in streams:
            training[rescorer.BOUNDARIES] = Job(_boundaries, (parts, seed), 5)
        own = stages.run_named("language models", training)
        spelling = language_models.train_spelling(load(own[component(WORDS)]))
        own[component("spelling")] = stages.keep(spelling)
        fitting = Job(_fit, (manifest, others | own, self._lists), reranks=True)
        return own | stages.run_named("rescorer", {rescorer.RESCORER: fitting})
