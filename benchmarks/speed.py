"""Words per second on one core, from running text to CoNLL-U: spaCy, UDPipe 1 and our presets.

python benchmarks/speed.py DATA MODELS_FOLDER [INPUT...]

Each run has its own process, so that no system has seen the text's words. Loading is not timed.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tables import print_rows
from timing import SENTENCE, count_words, run, wikipedia

SYSTEMS = ("spaCy", "UDPipe 1", "fast", "balanced", "best")
# The words, the fewest words of a sentence, and the runs.
INPUTS = {
    "sentence": (2000, 0, 1),
    "100k": (100_000, 0, 3),
    "long": (30_000, 50, 1),
    "1M": (1_000_000, 0, 1),
}


def _spacy():
    import spacy

    nlp = spacy.load("de_core_news_sm", exclude=["ner"])

    def rows(sentence):
        for number, w in enumerate(sentence, 1):
            head = 0 if w.head.i == w.i else w.head.i - sentence.start + 1
            tags = f"{w.lemma_}\t{w.pos_}\t{w.tag_}\t{w.morph or '_'}"
            yield f"{number}\t{w.text}\t{tags}\t{head}\t{w.dep_}\t_\t_\n"

    def parse(text):
        # Paragraphs in small batches are its quickest way.
        docs = nlp.pipe((own.replace("\n", " ") for own in text.split("\n\n")), batch_size=32)
        return "".join("".join(rows(own)) + "\n" for doc in docs for own in doc.sents)

    return parse


def _load(system, udpipe):
    if system == "spaCy":
        return _spacy()
    if system == "UDPipe 1":
        import udpipe_peer

        parse = udpipe_peer.load(udpipe)
        return lambda text: parse(text, "text")
    import rerank

    model = rerank.load("de")
    return lambda text: model.parse(text, preset=system).to_conllu()


def time_one(system, udpipe, path, name):
    """Prints the words, and the seconds for the text or for its median sentence."""
    parse, text = _load(system, udpipe), Path(path).read_text("utf-8")
    parse(SENTENCE)
    words, seconds = 0, []
    for piece in filter(None, text.split("\n")) if name == "sentence" else [text]:
        start = time.perf_counter()
        output = parse(piece)
        seconds.append(time.perf_counter() - start)
        words += count_words(output)
    print(json.dumps([words, median(seconds)]))


def row(data, udpipe, name):
    words, shortest, runs = INPUTS[name]
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "text")).write_text(wikipedia(data, words, shortest), "utf-8")
        commands = [[sys.executable, __file__, "--one", own, udpipe, path, name] for own in SYSTEMS]
        turns = [[json.loads(run(command).output) for command in commands] for _ in range(runs)]
    words = turns[0][-1][0]  # the tokenizers differ a little; ours counts for all
    seconds = [median(own for _, own in column) for column in zip(*turns)]
    cells = (f"{1000 * s:.1f} ms" if name == "sentence" else f"{words / s:,.0f}" for s in seconds)
    ratios = (seconds[0] / seconds[2], seconds[1] / seconds[3], seconds[1] / seconds[4])
    return [name, f"{words:,}", *cells, *(f"{own:.2f}" for own in ratios)]


def main(data, models, *names):
    from udpipe_peer import model_for

    udpipe = model_for(Path(data, "ud/de_gsd"), Path(models))
    header = ["Input", "Words", *SYSTEMS, "fast / spaCy", "balanced / UDPipe", "best / UDPipe"]
    print_rows(header, (row(Path(data), udpipe, name) for name in names or INPUTS))


if __name__ == "__main__":
    time_one(*sys.argv[2:]) if sys.argv[1] == "--one" else main(*sys.argv[1:])
