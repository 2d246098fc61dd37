"""Function tags for a finished tree, from the span parser's labeller."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from rerank.features.parameters import Settings
from rerank.kernels import Array
from rerank.treebanks.brackets import phrases_of
from rerank.treebanks.phrase_tree import Phrase


class FunctionTagger:
    """A span's chain and its word's tag take only functions that they have in training."""

    def __init__(self, settings: Settings) -> None:
        self._classes, self._chains = settings["classes"], settings["chains"]
        self._functions: dict[str, list[str]] = settings["tag_functions"]
        by_chain = defaultdict(list)
        for number, (chain, _, _) in enumerate(self._classes):
            by_chain[chain].append(number)

        @lru_cache(maxsize=100_000)
        def options(chain: int, tag: str | None) -> list[int]:
            allowed = self._functions.get(tag or "", [""])
            return [number for number in by_chain[chain] if self._classes[number][2] in allowed]

        self._options = options

    def label(
        self, brackets: Array, tags: Sequence[str], table: Array, rows: Array
    ) -> tuple[list[Phrase], list[str]]:
        """The phrases of one tree [bracket, 3], and each word's function.

        `table` and `rows` are what the span chart's `class_scores` gives for the brackets.
        """
        spans, functions = [], [self._functions.get(tag, [""])[0] for tag in tags]
        for (start, end, chain), row in zip(brackets.tolist(), rows.tolist()):
            if end:
                labels = self._chains[chain]
                if options := self._options(chain, tags[start] if end - start == 1 else None):
                    best = max(options, key=table[row].item) if len(options) > 1 else options[0]
                    _, labels, function = self._classes[best]
                    if end - start == 1:
                        functions[start] = function
                spans.append((start, end, labels))
        return phrases_of(spans), functions
