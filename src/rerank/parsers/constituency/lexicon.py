"""Tagged words as a grammar's terminals."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from rerank.features.parameters import Parameters, Settings
from rerank.features.replacement import frequent_words, replace_rare
from rerank.features.spelling import MORPHOLOGY, SPELLING, spelling_table, word_morphology
from rerank.features.templates import find
from rerank.kernels import Array
from rerank.parsers.constituency.forest import Lattice
from rerank.treebanks.sentence import Sentence, Treebank, Word, words_of

_CHOICES = 3


def _terminals(words: Sequence[Word], parameters: Parameters) -> Array:
    """Hashes [word, view]. A tag's state emits each view of the word on its own."""
    settings, arrays = parameters
    letters, tags = spelling_table(word.form for word in words), word_morphology(words)
    spelling = dict(zip(SPELLING, letters.T))
    views = spelling | dict(zip(MORPHOLOGY, tags.T))
    views["replaced"] = replace_rare(words, letters, tags, arrays)[0]
    signature = 31 * spelling["shape"] + spelling["suffix2"]
    views["plain"] = np.where(views["replaced"] == spelling["lower"], spelling["lower"], signature)
    return np.column_stack([views[name] + view for view, name in enumerate(settings["views"])])


def _keys(tags: Array, terminals: Array) -> Array:
    return (tags.astype(np.int64) << 32)[:, :, None] + terminals[:, None]


def _training_tag(word: Word, settings: Settings) -> str:
    """Headed trees are built on predicted tags, as their symbols depend on them."""
    return word.upos if settings["headed"] else (word.gold or word.tag).upos


def learn_lexicon(treebanks: Sequence[Treebank], settings: Settings) -> tuple[Parameters, Lattice]:
    """The lexicon, and the lattice of all training words with their one tag each."""
    words = [word for treebank in treebanks for word in words_of(treebank.sentences)]
    names = [_training_tag(word, settings) for word in words]
    counts = Counter(names)
    numbers = {name: number for number, (name, _) in enumerate(counts.most_common())}
    arrays = frequent_words(treebanks, settings["rare_threshold"], None)
    arrays["tag_shares"] = np.array([counts[name] / len(words) for name in numbers])
    lexicon = Parameters({**settings, "tags": list(numbers)}, arrays)
    tags = np.array([[numbers[name]] for name in names], np.int32)
    keys = _keys(tags, _terminals(words, lexicon))
    arrays["entries"] = np.unique(keys)
    rows = find(arrays["entries"], keys).astype(np.int32)
    return lexicon, Lattice(tags, np.ones(tags.shape, np.float32), rows)


def lattices(sentences: Sequence[Sentence], lexicon: Parameters) -> list[Lattice]:
    """A tag weighs its probability over its share of all words, much as the word's would."""
    settings, arrays = lexicon
    words, choices = words_of(sentences), 1 if settings["headed"] else _CHOICES
    numbers = {name: number for number, name in enumerate(settings["tags"])}
    tags = np.full((len(words), choices), -1, np.int32)
    weights = np.zeros(tags.shape, np.float32)
    for row, word in enumerate(words):
        chances = {numbers.get(word.upos, 0): 1e-6}
        for tag, probability in word.tags:
            number = numbers.get(tag.upos, 0)
            chances[number] = chances.get(number, 0) + probability
        for choice, (number, chance) in zip(range(choices), chances.items()):
            tags[row, choice], weights[row, choice] = number, chance
    weights /= arrays["tag_shares"][tags] ** settings["share_power"]
    rows = find(arrays["entries"], _keys(tags, _terminals(words, lexicon))).astype(np.int32)
    ends = pairwise(accumulate(map(len, sentences), initial=0))
    return [Lattice(tags[a:b], weights[a:b], rows[a:b]) for a, b in ends]
