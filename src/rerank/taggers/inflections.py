"""A dictionary as lessons for the lemmatizer, in the cells of paradigms that text seldom shows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from rerank.features.sources.dictionary import grammemes
from rerank.features.sources.dictionary_files import Entry
from rerank.treebanks.sentence import Sentence, Tag, Treebank, Word, words_of

_MOST_FORMS = 60_000


def _prefixes(tag: str) -> list[tuple[str, ...]]:
    """The longest first."""
    pieces = tuple(grammemes(tag))
    return [pieces[:length] for length in range(len(pieces), 0, -1)]


def new_forms(entries: Iterable[Entry], treebanks: Sequence[Treebank]) -> Treebank:
    """A sample of the forms that the treebanks lack of lemmas that they have, a sentence each.

    A form gets the tag that the treebanks give most to words with a like tag in the dictionary.
    """
    tags: dict[tuple[str, str], set[Tag]] = defaultdict(set)
    for word in (word for treebank in treebanks for word in words_of(treebank.sentences)):
        tags[word.form, word.lemma].add(word.tag)
    forms, lemmas = {form for form, _ in tags}, {lemma for _, lemma in tags}
    classes = {(lemma, tag.upos) for (_, lemma), own in tags.items() for tag in own}
    votes: dict[tuple[str, ...], Counter[Tag]] = defaultdict(Counter)
    new = []
    for entry in entries:
        if entry.form not in forms and entry.lemma in lemmas:
            new.append(entry)
        if own := sorted(tags.get((entry.form, entry.lemma), ())):
            for prefix in {prefix for tag in entry.tags.split() for prefix in _prefixes(tag)}:
                votes[prefix].update(own)
    winners = {prefix: max(own, key=own.__getitem__) for prefix, own in votes.items()}
    rng, sentences = np.random.default_rng(0), []
    for form, lemma, listed, _ in (new[i] for i in rng.permutation(len(new))[:_MOST_FORMS]):
        alternatives = listed.split()
        prefixes = _prefixes(alternatives[rng.integers(len(alternatives))])
        tag = next((winners[prefix] for prefix in prefixes if prefix in winners), None)
        if tag and (lemma, tag.upos) in classes:
            sentences.append(Sentence([Word(1, form, lemma, *tag)]))
    source = 1 + max(treebank.source for treebank in treebanks)
    return Treebank("inflections", sentences, frozenset(["lemma", *Tag._fields]), source)
