"""The tagger `bilstm`, after Anastasyev, Andrianov and Indenbom (2017)."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rerank.features.linear import best_indices
from rerank.features.parameters import Parameters, Settings
from rerank.kernels import Array, inner
from rerank.neural import training
from rerank.neural.encoder import Encoder, Inputs, load_network
from rerank.neural.inputs import InputTable
from rerank.neural.quantised import ByteLinear
from rerank.taggers.beliefs import LEAST_CHANCE, Beliefs, no_beliefs
from rerank.taggers.tagset import choose_classes, class_table, inventories, output_tags, with_tags
from rerank.treebanks.folds import Progress, no_progress
from rerank.treebanks.sentence import Sentence, Tag, Treebank


class Network(nn.Module):
    def __init__(self, settings: Settings, lexical: int, parts: int) -> None:
        super().__init__()
        self.encoder = Encoder(settings, lexical, parts)
        self.dense = nn.Linear(2 * settings["hidden"], settings["dense"])
        # Each row ends with a bias.
        self.classes = nn.Parameter(
            0.02 * torch.randn(len(settings["classes"]), settings["dense"] + 1)
        )

    def forward(self, inputs: Inputs) -> Tensor:
        states = self.encoder.drop(functional.relu(self.dense(self.encoder(inputs))))
        return functional.pad(states, (0, 1), value=1)

    def tag_weights(self, classes: Tensor) -> Tensor:
        """[unit, tag], from a `class_table`. A rare tag is scored by its parts."""
        padded = functional.pad(self.classes, (0, 0, 0, 1))
        return functional.embedding_bag(
            classes, padded, mode="sum", padding_idx=len(self.classes)
        ).T


def _classes(tags: Sequence[Tag], settings: Settings) -> Tensor:
    return torch.from_numpy(class_table(tags, settings["classes"]).astype(np.int64))


@inner
def _fill_beliefs(chances: Array, rows: Array, beliefs: Beliefs) -> None:
    """From `chances` [position, tag], and each position's row in the `InputTable`."""
    for position in range(len(rows)):
        word = rows[position] - 1
        if word >= 0:
            best = beliefs.tags[word]
            floor = min(LEAST_CHANCE, 0.5 / chances.shape[1])
            for k in range(best_indices(chances[position], floor, best)):
                beliefs.chances[word, k] = chances[position, best[k]]


class BilstmTagger:
    COST: ClassVar[int] = 1200
    SETTINGS: ClassVar[Settings] = {
        **training.SETTINGS,
        "spelling": [*training.SETTINGS["spelling"], "suffix5", "suffix6", "coda3", "inner2"],
        "marks": True,
        "most_parts": 0,
        "most_classes": 1500,
        "rare_threshold": 2,
        "embedding": 64,
        "hidden": 128,
        "dense": 128,
        "input_dropout": 0.1,
        "feature_dropout": 0.3,
        "epochs": 30,
        "weight": 1.2,
    }
    SPACE: ClassVar[dict[str, list]] = {
        "hidden": [96, 128, 192],
        "dropout": [0.2, 0.3, 0.4],
        "feature_dropout": [0.2, 0.3, 0.4],
        "rate": [2e-3, 4e-3, 7e-3],
        "epochs": [20, 30, 45],
    }

    def __init__(self, parameters: Parameters) -> None:
        self._parameters, self._network = parameters, load_network(Network, parameters)
        tags = [Tag(*tag) for tag in parameters.settings["tags"]]
        self._tags = ByteLinear(self._network.tag_weights(_classes(tags, parameters.settings)).T)

    @torch.inference_mode()
    def beliefs(self, sentences: Sequence[Sentence]) -> Beliefs:
        table, beliefs = InputTable(sentences, self._parameters), no_beliefs(sentences)
        for batch, inputs in table.batches():
            scores = self._tags(self._network(inputs)).flatten(0, 1)
            _fill_beliefs(scores.softmax(1).numpy(), table.rows(batch).numpy().ravel(), beliefs)
        return beliefs

    @staticmethod
    def train(
        treebanks: Sequence[Treebank],
        settings: Settings,
        seed: int,
        start: Parameters | None = None,
        progress: Progress = no_progress,
    ) -> Parameters:
        treebanks = with_tags(treebanks)
        classes = choose_classes(treebanks, settings["most_classes"], start)
        settings = settings | {"tags": output_tags(treebanks), "classes": classes}
        tags, golds = inventories(treebanks)
        tables = [_classes(own, settings) for own in tags]
        gold = torch.from_numpy(np.concatenate([[0], *(row for own in golds for row in own)]))
        files = torch.from_numpy(np.repeat(range(-1, len(tags)), [1, *(t.size for t in treebanks)]))

        def loss(network: Network, inputs: Inputs, _: Array, rows: Tensor) -> tuple[Tensor, Tensor]:
            states, total = network(inputs), torch.zeros(())
            for file in files[rows[rows > 0]].unique().tolist():
                # All positions are scored, as torch compiles kernels for each shape.
                scores = (states @ network.tag_weights(tables[file])).flatten(0, 1).float()
                wanted = torch.where(files[rows] == file, gold[rows], -1).flatten()
                total = total + functional.cross_entropy(
                    scores,
                    wanted,
                    ignore_index=-1,
                    reduction="sum",
                    label_smoothing=settings["smoothing"],
                )
            return total, states[:, :, :0]

        bare = [t.having([sentence.bare() for sentence in t.sentences]) for t in treebanks]
        return training.train_network(Network, loss, bare, settings, seed, start, progress)
