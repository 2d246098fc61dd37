"""The jobs of a training run that are more than one trainer's call, and reading their results."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rerank import merging
from rerank.confidence import Parse, train_confidence
from rerank.correction import Corrector, tag_errors, train_corrector
from rerank.dependency_model import parses_of
from rerank.features.parameters import Parameters, Settings
from rerank.features.sources.dictionary import Dictionary
from rerank.kernels import Array
from rerank.parsers.dependency.neural import NeuralParser
from rerank.parsers.dependency.registry import parser_class
from rerank.phrase_merging import merge_phrases
from rerank.phrase_model import PhraseModel
from rerank.reranker import HELD_OUT, List, train_reranker
from rerank.taggers.lemmatizer import Lemmatizer
from rerank.taggers.tagger import TAGGERS, Tagger
from rerank.taggers.tagset import gold_tag, with_tags
from rerank.treebanks.brackets import PhraseCandidates
from rerank.treebanks.folds import Progress, no_progress
from rerank.treebanks.sentence import Alternative, Sentence, Tag, Treebank, Word, batches, words_of
from rerank.treebanks.trees import Candidates


def pretrain_and_train_tagger(
    name: str, treebanks: Sequence[Treebank], settings: Settings, seed: int, progress: Progress
) -> Parameters:
    train, foreign = TAGGERS[name].train, with_tags([t for t in treebanks if t.source])
    start = train(foreign, settings, seed, None, no_progress) if foreign else None
    return train(treebanks, settings, seed, start, progress)


def _tagged_words(taggers: dict[str, Parameters], treebank: Treebank) -> list[Word]:
    tagger, sentences = Tagger(taggers), [sentence.bare() for sentence in treebank.sentences]
    for batch in batches(sentences):
        tagger.tag(batch)
    return words_of(sentences)


def try_tagger(
    name: str,
    treebanks: Sequence[Treebank],
    settings: Settings,
    seed: int,
    dev: Treebank,
    progress: Progress,
) -> Parameters:
    trained = pretrain_and_train_tagger(name, treebanks, settings, seed, progress)
    pairs = zip(_tagged_words({name: trained}, dev), words_of(dev.sentences))
    errors = sum(gold_tag(own, dev) != gold_tag(gold, dev) for own, gold in pairs)
    return Parameters({"errors": errors}, {})


def predict_tags(
    taggers: dict[str, Parameters],
    treebank: Treebank,
    lemmatizer: Parameters | None,
    dictionary: Parameters | None,
) -> Parameters:
    words = _tagged_words(taggers, treebank)
    if lemmatizer:
        Lemmatizer(lemmatizer, dictionary and Dictionary(dictionary)).lemmatize(words)
    numbers: dict[Tag, int] = {}

    def number(tag: Tag) -> int:
        return numbers.setdefault(tag, len(numbers))

    rows = [(w.lemma, number(w.tag), [(number(tag), p) for tag, p in w.tags]) for w in words]
    return Parameters({"words": rows, "tags": list(numbers)}, {})


def with_predicted_tags(sentences: Sequence[Sentence], prediction: Parameters) -> list[Sentence]:
    """Copies that keep the gold trees, from the result of `predict_tags`."""
    tags = [Tag(*tag) for tag in prediction.settings["tags"]]
    copies = [replace(s, words=[replace(word) for word in s.words]) for s in sentences]
    for word, (lemma, best, alternatives) in zip(words_of(copies), prediction.settings["words"]):
        word.gold, word.lemma = word.tag, lemma
        word.upos, word.xpos, word.feats = tags[best]
        word.tags = tuple((tags[tag], probability) for tag, probability in alternatives)
    return copies


def _pack_lists(lists: Sequence[List]) -> Parameters:
    arrays = {
        name: np.concatenate([array.ravel() for array in column])
        for name, column in zip(lists[0]._fields, zip(*lists))
    }
    return Parameters({"shapes": [[array.shape for array in c] for c in lists]}, arrays)


def unpack_lists(prediction: Parameters, kind: type[List]) -> list[List]:
    """From the result of `predict_lists` or `predict_phrase_lists`."""
    columns = []
    for name, shapes in zip(kind._fields, zip(*prediction.settings["shapes"])):
        pieces = np.split(prediction.arrays[name], np.cumsum([np.prod(shape) for shape in shapes]))
        columns.append([piece.reshape(shape) for piece, shape in zip(pieces, shapes)])
    return list(map(kind, *columns))


def predict_lists(models: dict[str, Parameters], treebank: Treebank, count: int) -> Parameters:
    parsers = [parser_class(name)(parameters) for name, parameters in models.items()]
    lists = []
    for batch in batches(treebank.sentences):
        lists += merging.merge([parser.chart(batch) for parser in parsers], count)
    return _pack_lists(lists)


def predict_phrase_lists(
    models: dict[str, Parameters], treebank: Treebank, sizes: Settings
) -> Parameters:
    model, lists = PhraseModel(models.__getitem__, {}), []
    for batch in batches(treebank.sentences):
        lists += merge_phrases(model.grammars.chart(batch), model.spans.chart(batch), sizes)
    return _pack_lists(lists)


def predict_phrases(
    models: dict[str, Parameters], treebank: Treebank, taggers: list[str]
) -> Parameters:
    model = PhraseModel(models.__getitem__, {"fast": taggers})
    trees = [tree for batch in batches(treebank.sentences) for tree in model.product_trees(batch)]
    return Parameters({"trees": [(tree.words, tree.tags, tree.phrases) for tree in trees]}, {})


def fit_reranker(
    held_out: Sequence[Treebank], predictions: dict[int, Parameters], settings: Settings
) -> Parameters:
    """The last of the folds is dev."""
    kind = PhraseCandidates if "chains" in settings else Candidates
    lists = [listed for fold in predictions.values() for listed in unpack_lists(fold, kind)]
    sentences = [sentence for treebank in held_out for sentence in treebank.sentences]
    return train_reranker(sentences, lists, len(lists) - len(held_out[-1].sentences), settings)


def _parsed(sentence: Sentence, listed: Candidates, scores: Array, labels: list[str]) -> Sentence:
    best = listed.select(np.asarray(scores.argmax()))
    deprels = [labels[label] for label in best.labels[1:].tolist()]
    return sentence.with_tree(Alternative(1, 1, best.heads[1:].tolist(), deprels, {}))


def _tag_columns(treebanks: Sequence[Treebank]) -> list[int]:
    return [c for c, name in enumerate(Tag._fields) if all(name in t.columns for t in treebanks)]


def fit_corrector(
    held_out: Sequence[Treebank],
    predictions: dict[int, Parameters],
    labels: list[str],
    settings: Settings,
) -> Parameters:
    """On the tree of each list with the best sum of scores. The last of the folds is dev."""
    lists = [listed for fold in predictions.values() for listed in unpack_lists(fold, Candidates)]
    sentences = (sentence for treebank in held_out for sentence in treebank.sentences)
    parsed = [_parsed(s, own, own.scores.sum((1, 2)), labels) for s, own in zip(sentences, lists)]
    training = len(lists) - len(held_out[-1].sentences)
    return train_corrector(parsed, _tag_columns(held_out), training, settings)


def fit_confidence(
    held_out: Sequence[Treebank],
    predictions: dict[int, Parameters],
    networks: dict[int, Parameters],
    reranker: Parameters,
    corrector: Parameters | None,
) -> Parameters:
    """From each fold's lists and neural parser, and the reranker's scores by cross-validation."""
    lists = [listed for fold in predictions.values() for listed in unpack_lists(fold, Candidates)]
    scores = [listed.scores.sum((1, 2)) for listed in lists]  # as a plain reranker has them
    if HELD_OUT in reranker.arrays:
        scores = np.split(reranker.arrays[HELD_OUT], np.cumsum(list(map(len, scores)))[:-1])
    labels, parses = reranker.settings["labels"], list[Parse]()
    for treebank, network in zip(held_out, networks.values()):
        parser = NeuralParser(network)
        for batch in batches(treebank.sentences):
            own = [column[len(parses) : len(parses) + len(batch)] for column in (lists, scores)]
            parsed = list(map(partial(_parsed, labels=labels), batch, *own))
            parses += parses_of(parsed, own[0], own[1], parser.chart(batch))
    parsed, columns = [parse.sentence for parse in parses], _tag_columns(held_out)
    if corrector:
        correct = Corrector(corrector).correct
        for batch in batches(parsed):
            correct(batch)
    right = [[not tag_errors(word.tag, word, columns) for word in own] for own in parsed]
    return train_confidence(parses, [s for t in held_out for s in t.sentences], right)
