"""What a model makes of spoken words: the units that the language models count, and its scores."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

from rerank.model import Model
from rerank.treebanks.chunks import iob_tags
from rerank.treebanks.morphemes import Analysis
from rerank.treebanks.sentence import Sentence, Word, words_of

WORDS, MORPHEMES = "words", "morphemes"
GOES_ON = "@+"
"""Closes a morph that is not its word's last. In any unit, what follows the first @ is no text."""


class Reading(NamedTuple):
    units: dict[str, list[str]]
    """By stream. Which there are depends on what the model can do."""
    scores: dict[str, float]


def _morph_units(analyses: Sequence[Analysis], tags: Sequence[str]) -> dict[str, list[str]]:
    plain, tagged = [], []
    for (_, (*firsts, last), _), tag in zip(analyses, tags):
        plain += [*[text + GOES_ON for text, _ in firsts], last.text]
        tagged += [*[f"{text}@{kind}+" for text, kind in firsts], f"{last.text}@{last.kind}{tag}"]
    return {MORPHEMES: plain, "tagged morphemes": tagged}


def _reading(
    sentence: Sentence, model: Model, analyses: dict[str, Analysis], parse: bool
) -> Reading:
    forms = [word.form for word in sentence]
    tags = ["@" + word.part_of_speech for word in sentence]
    units, scores = {WORDS: forms}, {}
    if model.has_morphemes:
        units |= _morph_units([analyses[form] for form in forms], tags)
    if model.has_tagger:
        units["parts of speech"] = tags
        units["tags"] = [f"{tag}@{word.feats}" for tag, word in zip(tags, sentence)]
        scores["certainty"] = sum(log(w.tags[0][1] if w.tags else 0.01) for w in sentence)
    if model.has_chunks:
        units["chunk tags"] = [f"@{tag}" for tag in iob_tags(sentence.chunks or [], len(forms))]
        units["triples"] = list(map("".join, zip(forms, tags, units["chunk tags"])))
    if parse and model.has_parser:
        best = sentence.ranked
        scores["parser"] = next(iter(best[0].scores.values())) if best else 0
    return Reading(units, scores)


def read(model: Model, texts: Sequence[Sequence[str]], *, parse: bool) -> list[Reading]:
    """From each text's words, of which there may be none. Equal texts are read once."""
    sentences = {
        words: Sentence([Word(number, form) for number, form in enumerate(words, 1)])
        for words in dict.fromkeys(map(tuple, texts))
    }
    if model.has_tagger:
        given = {words: sentence for words, sentence in sentences.items() if words}
        trees, chunks = parse and model.has_parser, model.has_chunks
        read = model.annotate(given.values(), preset="fast", trees=trees, chunks=chunks)
        sentences.update(zip(given, read))
    forms = list({word.form: None for word in words_of(sentences.values())})
    analyses = dict(zip(forms, model.segment(forms))) if model.has_morphemes else {}
    readings = {words: _reading(own, model, analyses, parse) for words, own in sentences.items()}
    return [readings[tuple(words)] for words in texts]
