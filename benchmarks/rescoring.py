"""Word error rate on the lists that recogniser.py wrote, perplexity, and word boundaries.

python benchmarks/rescoring.py DATA LISTS_FOLDER MODELS_FOLDER
"""

import sys
from itertools import accumulate
from pathlib import Path

import numpy as np
from recogniser import texts
from tables import print_rows

import rerank
from rerank.api.rescoring import read_utterances
from rerank.rescoring import rescorer
from rerank.rescoring.boundaries import Boundaries
from rerank.treebanks.bootstrap import interval, resampled_shares
from rerank.treebanks.hypotheses import spoken

WORD_NGRAMS = ("score", "first", "length", "unknown words", "words")


def load_or_train(data, lists, out):
    if out.exists():
        return rerank.load(out)
    raw, lemmas = lists / "train.txt", data / "morphemes/ru_tikhonov"
    lines = texts([data / "tagged/ru_morphorueval/train.conllu.gz"])
    raw.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return rerank.train(
        "ru",
        data / "ud/ru_taiga",
        morphemes=lemmas / "train.tsv",
        dev_morphemes=lemmas / "dev.tsv",
        raw=raw,
        hypotheses=lists / "dev.jsonl",
        preset="fast",
        out=out,
    )


def word_errors(model, lists):
    dev, test = (list(read_utterances(lists / f"{split}.jsonl")) for split in ("dev", "test"))
    learned, features = (rescorer.all_features(model, own) for own in (dev, test))
    plain = rescorer.train_rescorer({name: learned[name] for name in WORD_NGRAMS}, dev)
    errors = [np.array(utterance.errors()) for utterance in test]
    systems = {
        "The recogniser": features["score"],
        "Rescored with word n-grams alone": rescorer.scores_of(features, plain),
        "Rescored": rescorer.scores_of(features, model.component(rescorer.RESCORER)),
        "Oracle": -np.concatenate(errors),
    }
    cuts, words = np.cumsum([len(own) for own in errors]), [len(own.reference) for own in test]
    wrong = {
        name: np.array([own[s.argmax()] for own, s in zip(errors, np.split(scores, cuts))])
        for name, scores in systems.items()
    }

    def gain(name, over):
        samples = resampled_shares(wrong[over] - wrong[name], wrong[over])
        low, high = interval(samples)
        return f"{100 - 100 * wrong[name].sum() / wrong[over].sum():.1f}% ({low:.1f} to {high:.1f})"

    first, second, *_ = wrong
    rows = [
        [name, f"{100 * own.sum() / sum(words):.2f}", gain(name, first), gain(name, second)]
        for name, own in wrong.items()
    ]
    print_rows(["", "WER", "Below the recogniser", "Below word n-grams"], rows)


def word_boundaries(model, sentences):
    morphs = [[[m.text for m in own.morphs] for own in model.segment(words)] for words in sentences]
    flat = [[morph for word in sentence for morph in word] for sentence in morphs]
    ends = Boundaries(model.component(rescorer.BOUNDARIES)).ends(flat)
    wrong = sum(len(set(accumulate(map(len, s))) ^ set(own)) for s, own in zip(morphs, ends))
    return 100 - 100 * wrong / sum(len(own) - 1 for own in flat)


def main(data, lists, models):
    model = load_or_train(Path(data), Path(lists), Path(models, "ru_rescoring"))
    word_errors(model, Path(lists))
    rows = []
    for split in ("dev", "test"):
        paths = sorted(Path(data, "tagged/ru_morphorueval").glob(f"{split}*"))
        sentences = [words for text in texts(paths) if (words := spoken(text))]
        surprise = rescorer.Evidence(model).surprise(sentences)
        found = rescorer.perplexities(surprise, sum(len(words) + 1 for words in sentences))
        cells = [f"{own:,.0f}" for own in found.values()]
        rows.append([split, *cells, f"{word_boundaries(model, sentences):.2f}"])
    print_rows(["", "Perplexity: words", "Perplexity: morphemes", "Word boundaries"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
