"""Training a network on the encoder, whatever it predicts."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rerank.devices import device_of
from rerank.features.parameters import Parameters, Settings
from rerank.features.replacement import frequent_words
from rerank.features.sources.describer import SOURCES
from rerank.features.sources.pretrained import has_bfloat16
from rerank.features.sources.vectors import vector_sizes
from rerank.features.spelling import tag_parts
from rerank.features.templates import find
from rerank.kernels import Array
from rerank.neural.encoder import Architecture, Inputs, Module
from rerank.neural.inputs import InputTable, length_batches, lexical_hashes, padded_width
from rerank.treebanks.folds import Progress, epochs, no_progress
from rerank.treebanks.sentence import Sentence, Tag, Treebank, Word, words_of

SETTINGS: Settings = {
    "rare_threshold": 8,
    "least_count": 2,
    "most_features": 40_000,
    "most_parts": 300,
    "spelling": [
        *("shape", "prefix1", "prefix2", "prefix3", "prefix5"),
        *("suffix1", "suffix2", "suffix3", "suffix4", "coda1", "inner1"),
    ],
    "reads": list(SOURCES),
    "embedding": 96,
    "hidden": 160,
    "layers": 2,
    "dropout": 0.3,
    "input_dropout": 0.3,
    "feature_dropout": 0.2,
    "lexical_scale": 0.05,
    "tagging_weight": 0.1,
    "smoothing": 0.05,
    "epochs": 52,
    "small_treebank": 20_000,
    "fine_tuning_share": 0.4,
    "batch": 400,
    "large_treebank": 80_000,
    "rate": 4e-3,
    "fine_tuning_rate": 2e-3,
    "decay": 0.05,
    "beta2": 0.95,
    "cooling": 0.8,
    "tuned_epochs": 10,
    "tuned_rate": 5e-5,
}

Loss = Callable[[Module, Inputs, Array, Tensor], tuple[Tensor, Tensor]]
"""From a batch's inputs, its sentences' numbers and each position's row in the `InputTable`, the
summed loss and the scores [sentence, position, part] of each word's tag."""


def _vocabularies(
    treebanks: Sequence[Treebank],
    sentences: list[Sentence],
    settings: Settings,
    start: Parameters | None,
) -> Parameters:
    arrays = frequent_words(treebanks, settings["rare_threshold"], start)
    hashes, counts = np.unique(lexical_hashes(sentences, settings, arrays), return_counts=True)
    ranked = np.argsort(-counts, kind="stable")[: settings["most_features"]]
    arrays["vocabulary"] = np.sort(hashes[ranked[counts[ranked] >= settings["least_count"]]])
    tags = Counter(word.tag for word in words_of(sentences))
    parts = Counter(part for tag in tags.elements() for part in tag_parts(tag))
    names = [part for part, _ in parts.most_common(settings["most_parts"])]
    if start:
        arrays["vocabulary"] = np.union1d(arrays["vocabulary"], start.arrays["vocabulary"])
        names = list(dict.fromkeys(start.settings["parts"] + names))
    sizes = vector_sizes(treebanks, settings["reads"])
    return Parameters({**settings, "parts": names, "vectors": sizes}, arrays)


def _target_tag(word: Word, treebank: Treebank) -> Tag:
    """The gold tag, except that the tagger is taken to be right in columns that the file lacks."""
    columns = zip(Tag._fields, word.gold or word.tag, word.tag)
    return Tag(*(gold if name in treebank.columns else own for name, gold, own in columns))


def _take_over(network: nn.Module, vocabulary: Array, start: Parameters) -> None:
    """Copy pretrained weights into a network whose vocabularies have grown."""
    for name, tensor in network.state_dict().items():
        if name not in start.arrays:
            continue  # a pretrained encoder's, which `start` left frozen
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
    count = settings["tuned_epochs" if "tuned" in settings else "epochs"]
    count *= min(1.0, (settings["small_treebank"] / size) ** 0.5)
    if own and any(treebank.source for treebank in treebanks):
        count *= settings["fine_tuning_share"]
    # It can also afford larger batches, which take less time a word.
    batch = int(settings["batch"] * np.clip((size / settings["large_treebank"]) ** 0.5, 1, 4))
    offsets = np.cumsum([0, *(len(treebank.sentences) for treebank in treebanks)])
    widths = np.array([padded_width(length) for length in lengths])
    batches = []
    for epoch in epochs(treebanks, max(1, round(count)), rng, no_progress):
        indices = np.array([offsets[t] + s for t, s in epoch])
        order = indices[np.argsort(-widths[indices], kind="stable")]
        cut = list(length_batches(lengths, order, batch))
        batches += [cut[i] for i in rng.permutation(len(cut))]
    return batches


def optimise(
    network: nn.Module,
    loss: Callable[[Array], Tensor],
    batches: Sequence[Array],
    settings: Settings,
    progress: Progress,
) -> None:
    """A step of AdamW a batch, at a rate that rises, stays and falls."""
    named = dict(network.named_parameters())
    tuned = [named.pop(name) for name in list(named) if name.startswith("encoder.tuned.")]
    groups = [{"params": list(named.values()), "peak": settings["rate"]}]
    groups += [{"params": tuned, "peak": settings["tuned_rate"]}] if tuned else []
    optimiser = torch.optim.AdamW(
        groups, betas=(0.9, settings["beta2"]), weight_decay=settings["decay"], fused=True
    )
    half = has_bfloat16()
    for done, batch in enumerate(batches):
        share = (done + 0.5) / len(batches)
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min(share / 0.05, 1, (1 - share) / settings["cooling"])
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            value = loss(batch)
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        progress(share)


def train_network(
    architecture: Architecture[Module],
    loss: Loss[Module],
    treebanks: Sequence[Treebank],
    settings: Settings,
    seed: int,
    start: Parameters | None,
    progress: Progress,
) -> Parameters:
    sentences = [sentence for treebank in treebanks for sentence in treebank.sentences]
    parameters = settings, arrays = _vocabularies(treebanks, sentences, settings, start)
    table = InputTable(sentences, parameters, learning=True)
    sources = np.array([treebank.source for treebank in treebanks for _ in treebank.sentences])
    gold_parts = table.part_table(
        [[(_target_tag(word, t), 1.0)] for t in treebanks for word in words_of(t.sentences)]
    )
    batches = _schedule(treebanks, table.lengths, settings, np.random.default_rng(seed))

    def total_loss(batch: Array) -> Tensor:
        rows = table.rows(batch)
        parsing, parts = loss(network, table.inputs(batch, sources[batch]), batch, rows)
        # Correcting the tagger is a second task, which teaches the encoder morphology.
        tagging = functional.binary_cross_entropy_with_logits(
            parts, gold_parts[rows].float(), reduction="none"
        ).sum(2)
        return (parsing + settings["tagging_weight"] * tagging[rows > 0].sum()) / settings["batch"]

    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = architecture(settings, len(arrays["vocabulary"]), len(settings["parts"]))
        if start:
            _take_over(network, arrays["vocabulary"], start)
        network.encoder.to(device_of(settings))
        rate = settings["fine_tuning_rate" if start else "rate"]
        optimise(network, total_loss, batches, settings | {"rate": rate}, progress)
    weights = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    return Parameters(settings, arrays | weights)
