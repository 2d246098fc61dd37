"""Annotating sentences a batch at a time, as they are read, here or in other processes."""

import gc
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from typing import Any, TypeVar

from rerank.treebanks.outputs import Document
from rerank.treebanks.sentence import Sentence, batches, uncollected
from rerank.workers import Files, Workers

Item = TypeVar("Item")
Annotator = Callable[[list[Sentence]], list[Sentence]]
Formatter = Callable[[Sentence], str]

_FIRST_BATCH, _BATCH = 500, 15_000


def with_identity(sentences: Iterable[Sentence], first: int = 1) -> Iterator[Sentence]:
    """Finished sentences: each has an id and a text, and no description."""
    for number, sentence in enumerate(sentences, first):
        sentence.description = {}
        if sentence.comment("sent_id") is None:
            sentence.comments.append(f"# sent_id = {number}")
        if sentence.comment("text") is None:
            sentence.comments.append(f"# text = {sentence.text}")
        if sentence.confidence is not None:
            sentence.comments.append(f"# confidence = {sentence.confidence:.4g}")
        yield sentence


def formatted(formatter: Formatter, sentences: Iterable[Sentence]) -> tuple[int, str]:
    """The number of words, and their text."""
    batch = list(sentences)
    return sum(map(len, batch)), "".join(map(formatter, batch))


class _Batch(list[Sentence]):
    def __reduce__(self) -> tuple[Any, ...]:
        """Packed at once, and not by joblib's pickler, which takes twice as long over words."""
        return _unpacked, (pickle.dumps(list(self), pickle.HIGHEST_PROTOCOL),)


@uncollected()
def _unpacked(data: bytes) -> list[Sentence]:
    return pickle.loads(data)


def _finished(annotator: Annotator, batch: list[Sentence], first: int, finish: Callable) -> Any:
    with uncollected():
        return finish(with_identity(annotator(batch), first))


def _in_own_process(call: Callable[[], Item]) -> Item:
    """joblib collects garbage after each call, which must not go through the model each time."""
    result = call()
    gc.collect()
    gc.freeze()
    return result


class Stream(Iterator[Sentence]):
    """The batches, and so the results, do not depend on the `workers`."""

    def __init__(
        self, given: Iterable[Sentence], annotator: Annotator, workers: Workers, files: Files
    ) -> None:
        self._batches = batches(given, _BATCH, _FIRST_BATCH)
        self._annotator, self._workers, self._files = annotator, workers, files

    def _results(self, finish: Callable[[Iterable[Sentence]], Item]) -> Iterator[Item]:
        calls = _calls(self._batches, self._annotator, finish)
        if self._workers.scheduler:
            return self._workers.ordered(calls, self._files)
        if self._workers.jobs > 1:
            return self._workers.ordered((partial(_in_own_process, own) for own in calls), dict)
        return (call() for call in calls)

    @cached_property
    def _sentences(self) -> Iterator[Sentence]:
        return chain.from_iterable(self._results(_Batch))

    def __next__(self) -> Sentence:
        return next(self._sentences)

    def document(self) -> Document:
        with uncollected():
            return Document(self._sentences)

    def formatted(self, formatter: Formatter) -> Iterator[tuple[int, str]]:
        """Each batch as text, which is far quicker to send than its sentences."""
        return self._results(partial(formatted, formatter))


def _calls(
    batches: Iterator[list[Sentence]], annotator: Annotator, finish: Callable
) -> Iterator[Callable[[], Any]]:
    first = 1
    while True:
        with uncollected():
            batch = next(batches, None)
        if batch is None:
            return
        yield partial(_finished, annotator, _Batch(batch), first, finish)
        first += len(batch)
