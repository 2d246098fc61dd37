"""The tagger `hybrid`, after Tsuboi (2014): its features and its training."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch

from rerank.features import ftrl, linear
from rerank.features.parameters import Parameters, Settings
from rerank.features.sources import distributions
from rerank.features.sources.describer import ENCODER, SOURCES
from rerank.features.sources.distributions import DISTRIBUTIONS
from rerank.features.sources.vectors import ONE, vector_sizes, word_vectors
from rerank.features.spelling import (
    AGREEMENT,
    MORPHOLOGY,
    SPELLING,
    morphology_table,
    spelling_table,
)
from rerank.features.templates import compile_templates, conjoin, token_keys
from rerank.kernels import Array
from rerank.neural.quantised import ByteLinear
from rerank.taggers import crf_tagger, greedy
from rerank.taggers.beliefs import Beliefs, no_beliefs, shared_sums
from rerank.taggers.tagset import choose_classes, class_table, inventories, output_tags, with_tags
from rerank.treebanks.folds import Progress, epoch_count, epochs, no_progress
from rerank.treebanks.sentence import Sentence, Tag, Treebank, batches, words_of

_BATCH = 4000


def build_hybrid(settings: Settings, tags: list[Tag], source: int) -> greedy.Hybrid:
    history = compile_templates(settings["history_templates"], "ab", MORPHOLOGY, ["word", "suffix"])
    sizes = settings["vectors"]
    # An encoder's vectors, which come last, have seen the neighbours already.
    used = [sum(sizes.values()) - bool(at) * sizes.get(ENCODER, 0) for at in settings["window"]]
    group = 1 if settings["pooling"] == "relu" else settings["group"]
    return greedy.Hybrid(
        compile_templates(settings["word_templates"], "w", SPELLING, ["source"]),
        history,
        token_keys(history, morphology_table(tags)),
        classes := class_table(tags, settings["classes"]),
        len(settings["classes"]),
        shared_sums(classes, len(settings["classes"])),
        source,
        np.column_stack([settings["window"], used, 1 + np.cumsum(used) - used]),
        settings["filters"] // group,
        group,
        greedy.POOLINGS.index(settings["pooling"]),
    )


def _vectors(sentence: Sentence, settings: Settings) -> Array:
    return np.concatenate([word_vectors(sentence, name) for name in settings["vectors"]], 1)


def random_weights(
    model: greedy.Hybrid, settings: Settings, rng: np.random.Generator
) -> greedy.Weights:
    sizes = (
        (1 + model.window[:, 1].sum()) * model.units * model.group,
        settings["most_classes"] * model.units,
    )
    dense = (settings["spread"] * rng.standard_normal(size, np.float32) for size in sizes)
    return greedy.Weights(linear.zero_weights(settings["bits"]), *dense)


class HybridTagger:
    COST: ClassVar[int] = 400
    SETTINGS: ClassVar[Settings] = {
        "bits": 21,
        "most_classes": 400,
        "word_templates": crf_tagger.SETTINGS["word_templates"],
        "history_templates": [
            *(f"b.{column}" for column in ("upos", "xlast", "tag", "core", *AGREEMENT)),
            *conjoin("a.upos b.upos", ", a.Case, b.Case, a.Number a.Gender"),
            *("a.core b.core", "a.morph", "b.core @word", "b.upos @suffix", "b.morph @suffix"),
        ],
        DISTRIBUTIONS: distributions.SETTINGS,
        "reads": [DISTRIBUTIONS, *SOURCES],
        "window": [-1, 0, 1, 2],
        "pooling": "l2",
        "filters": 128,
        "group": 4,
        "spread": 0.03,
        "epochs": 10,
        "pretraining_epochs": 2,
        "margin": 1.0,
        "rate": 0.006,
        "network_rate": 0.025,
        "l1": 0.0,
        "l2": 0.0,
        "word_dropout": 0.3,
        "sharpness": 4.5,
        "weight": 1.0,
    }
    SPACE: ClassVar[dict[str, list]] = {
        "pooling": list(greedy.POOLINGS),
        "filters": [64, 128, 256],
        "group": [2, 4, 8],
        "spread": [0.01, 0.03, 0.1],
        "epochs": [6, 10, 15],
        "rate": [0.003, 0.006, 0.012],
        "network_rate": [0.01, 0.02, 0.04],
        "l1": [0.0, 0.01, 0.3],
        "l2": [0.0, 10.0, 100.0],
    }

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = settings, arrays = parameters
        self._model = build_hybrid(settings, [Tag(*tag) for tag in settings["tags"]], 0)
        self._hashed = linear.compact(arrays["hashed"])
        self._bias, window = arrays["filters"][0], self._model.window
        filters = np.zeros((len(window), len(self._bias), window[:, 1].max()), np.float32)
        for own, (_, used, first) in zip(filters, window):
            own[:, :used] = arrays["filters"][first : first + used].T
        self._filters = ByteLinear(torch.from_numpy(filters).flatten(0, 1))
        self._outputs = ByteLinear(torch.from_numpy(arrays["outputs"]))

    def _network(self, sentences: Sequence[Sentence], forms: list[str], lengths: Array) -> Array:
        """Its scores [word, class]."""
        sizes, numbers = self._parameters.settings["vectors"], dict[object, int]()
        # Only an encoder tells two occurrences of a form apart.
        keys = range(len(forms)) if ENCODER in sizes else forms
        rows = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        examples = np.empty(len(numbers), np.int64)
        examples[rows] = np.arange(len(rows))
        vectors = np.hstack(
            [
                distributions.vectors([forms[i] for i in examples.tolist()], self._parameters)
                if name == DISTRIBUTIONS
                else np.vstack([word_vectors(sentence, name) for sentence in sentences])[examples]
                for name in sizes
            ]
        )
        steps = torch.from_numpy(vectors[:, : len(self._filters.steps)])
        parts = self._filters.of_bytes(steps, np.full(len(steps), 1 / ONE, np.float32))
        parts = parts.reshape(len(steps), -1, len(self._bias))
        units = greedy.hidden_units(self._model, self._bias, parts, rows, lengths)
        return self._outputs(torch.from_numpy(units)).numpy()

    def beliefs(self, sentences: Sequence[Sentence]) -> Beliefs:
        found, sharpness = [], self._parameters.settings["sharpness"]
        for batch in batches(sentences, _BATCH):
            forms = [word.form for word in words_of(batch)]
            lengths = np.array([len(sentence) for sentence in batch])
            evidence = spelling_table(forms), self._network(batch, forms, lengths), lengths
            found.append(no_beliefs(batch))
            greedy.fill_beliefs(self._model, self._hashed, *evidence, sharpness, found[-1])
        return Beliefs(*map(np.vstack, zip(*found)))

    @staticmethod
    def train(
        treebanks: Sequence[Treebank],
        settings: Settings,
        seed: int,
        start: Parameters | None = None,
        progress: Progress = no_progress,
    ) -> Parameters:
        counted, treebanks = distributions.count_distributions(
            with_tags(treebanks), settings[DISTRIBUTIONS], start
        )
        settings = (
            settings
            | counted.settings
            | {
                "tags": output_tags(treebanks),
                "classes": choose_classes(treebanks, settings["most_classes"], start),
                "vectors": vector_sizes(treebanks, settings["reads"]),
            }
        )
        tags, golds = inventories(treebanks)
        models = [build_hybrid(settings, own, t.source) for own, t in zip(tags, treebanks)]
        rng, names = np.random.default_rng(seed), greedy.Weights._fields
        weights = (
            [start.arrays[name] for name in names]
            if start
            else random_weights(models[0], settings, rng)
        )
        hashed, filters, outputs = (
            ftrl.new_ftrl(own, settings[rate], 0.01, settings["l1"], settings["l2"])
            for own, rate in zip(weights, ("rate", "network_rate", "network_rate"))
        )
        learners, steps = (hashed, filters, outputs), 0
        for epoch in epochs(treebanks, epoch_count(treebanks, settings), rng, progress):
            for t, s in epoch:
                sentence = treebanks[t].sentences[s]
                spelling = spelling_table(word.form for word in sentence.words)
                crf_tagger.hide_words(spelling, settings["word_dropout"], rng)
                evidence = spelling, _vectors(sentence, settings)
                greedy.learn(models[t], learners, *evidence, golds[t][s], settings["margin"], steps)
                steps += 1
        arrays = {name: ftrl.averaged(learner, steps) for name, learner in zip(names, learners)}
        for name in names[1:]:
            arrays[name] = arrays[name].reshape(
                -1, settings["filters"] if name == "filters" else models[0].units
            )
        return Parameters(settings, counted.arrays | arrays)
