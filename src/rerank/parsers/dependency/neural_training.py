"""Training the neural graph parser."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from rerank.features.parameters import Parameters, Settings
from rerank.features.spelling import tag_parts
from rerank.features.templates import find
from rerank.kernels import Array
from rerank.parsers.dependency.network import IMPOSSIBLE, Network
from rerank.parsers.dependency.neural_inputs import (
    InputTable,
    length_batches,
    lexical_hashes,
    padded_width,
)
from rerank.parsers.replacement import frequent_words
from rerank.treebanks.folds import Progress, epochs, no_progress
from rerank.treebanks.sentence import Tag, Treebank, Word, words_of
from rerank.treebanks.trees import gold_tree


def _vocabularies(
    treebanks: Sequence[Treebank], words: list[Word], settings: Settings, start: Parameters | None
) -> Parameters:
    arrays = frequent_words(treebanks, settings["rare_threshold"], start)
    hashes, counts = np.unique(lexical_hashes(words, settings, arrays), return_counts=True)
    ranked = np.argsort(-counts, kind="stable")[: settings["most_features"]]
    arrays["vocabulary"] = np.sort(hashes[ranked[counts[ranked] >= settings["least_count"]]])
    tags = Counter(word.tag for word in words)
    parts = Counter(part for tag in tags.elements() for part in tag_parts(tag))
    names = [part for part, _ in parts.most_common(settings["most_parts"])]
    if start:
        arrays["vocabulary"] = np.union1d(arrays["vocabulary"], start.arrays["vocabulary"])
        names = list(dict.fromkeys(start.settings["parts"] + names))
    return Parameters({**settings, "parts": names}, arrays)


def _target_tag(word: Word, treebank: Treebank) -> Tag:
    """The gold tag, except that the tagger is taken to be right in columns that the file lacks."""
    columns = zip(Tag._fields, word.gold or word.tag, word.tag)
    return Tag(*(gold if name in treebank.columns else own for name, gold, own in columns))


def _take_over(network: Network, vocabulary: Array, start: Parameters) -> None:
    """Copy pretrained weights into a network whose vocabularies have grown."""
    for name, tensor in network.state_dict().items():
        old = torch.from_numpy(start.arrays[name])
        if name == "encoder.lexical.weight":
            tensor[torch.from_numpy(find(vocabulary, start.arrays["vocabulary"]))] = old[1:]
        else:
            tensor[tuple(map(slice, old.shape))] = old


def _schedule(
    treebanks: Sequence[Treebank], lengths: Array, settings: Settings, rng: np.random.Generator
) -> list[Array]:
    """All batches of the run, as indices into the sentences of all treebanks."""
    own = sum(treebank.size for treebank in treebanks if treebank.source == 0)
    size = own or sum(treebank.size for treebank in treebanks)
    # A larger treebank needs fewer passes.
    count = settings["epochs"] * min(1.0, (settings["small_treebank"] / size) ** 0.5)
    if own and any(treebank.source for treebank in treebanks):
        count *= settings["fine_tuning_share"]
    offsets = np.cumsum([0, *(len(treebank.sentences) for treebank in treebanks)])
    widths = np.array([padded_width(length) for length in lengths])
    batches = []
    for epoch in epochs(treebanks, max(1, round(count)), rng, no_progress):
        indices = np.array([offsets[t] + s for t, s in epoch])
        order = indices[np.argsort(-widths[indices], kind="stable")]
        cut = list(length_batches(lengths, order, settings["batch"]))
        batches += [cut[i] for i in rng.permutation(len(cut))]
    return batches


def train_neural(
    treebanks: Sequence[Treebank],
    settings: Settings,
    seed: int,
    start: Parameters | None = None,
    progress: Progress = no_progress,
) -> Parameters:
    sentences = [sentence for treebank in treebanks for sentence in treebank.sentences]
    words = words_of(sentences)
    parameters = settings, arrays = _vocabularies(treebanks, words, settings, start)
    table = InputTable(sentences, parameters)
    sources = np.array([treebank.source for treebank in treebanks for _ in treebank.sentences])
    indices = {label: index for index, label in enumerate(settings["labels"])}
    trees = [gold_tree(sentence, indices) for sentence in sentences]
    heads, labels = (
        torch.from_numpy(np.concatenate([[0], *(array[0, 1:] for array in column)]))
        for column in zip(*trees)
    )
    gold_parts = table.part_table(
        [[(_target_tag(word, t), 1.0)] for t in treebanks for word in words_of(t.sentences)]
    )
    batches = _schedule(treebanks, table.lengths, settings, np.random.default_rng(seed))

    def loss(batch: Array) -> torch.Tensor:
        gold = table.rows(batch).flatten()
        arcs, label_states, states = network(table.inputs(batch, sources[batch]))
        cells = torch.arange(len(gold))
        row, dependent = cells // arcs.shape[1], cells % arcs.shape[1]
        label_scores = network.label_scores(label_states, row, heads[gold], dependent)
        labelling = functional.cross_entropy(
            label_scores, labels[gold], reduction="none", label_smoothing=settings["smoothing"]
        )
        possible = arcs > IMPOSSIBLE / 2
        any_head = ((arcs * possible).sum(-1) / possible.sum(-1)).flatten()
        attaching = -arcs[row, dependent, heads[gold]] - settings["smoothing"] * any_head
        # Correcting the tagger is a second task, which teaches the encoder morphology.
        tagging = functional.binary_cross_entropy_with_logits(
            network.gold_parts(states).flatten(0, 1), gold_parts[gold].float(), reduction="none"
        ).sum(1)
        total = attaching + labelling + settings["tagging_weight"] * tagging
        return total[gold > 0].sum() / settings["batch"]

    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = Network(settings, len(arrays["vocabulary"]), len(settings["parts"]))
        if start:
            _take_over(network, arrays["vocabulary"], start)
        rate = settings["fine_tuning_rate" if start else "rate"]
        optimiser = torch.optim.AdamW(
            network.parameters(),
            rate,
            (0.9, settings["beta2"]),
            weight_decay=settings["decay"],
            fused=True,
        )
        # Twice as fast where the processor has bfloat16, and far slower where it has not.
        half = torch.cpu._is_avx512_bf16_supported()
        for done, batch in enumerate(batches):
            share = (done + 0.5) / len(batches)
            optimiser.param_groups[0]["lr"] = rate * min(
                share / 0.05, 1, (1 - share) / settings["cooling"]
            )
            with torch.autocast("cpu", torch.bfloat16, enabled=half):
                value = loss(batch)
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
            progress(share)
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    return Parameters(settings, arrays | weights)
