"""Fuzzing our readers: any bytes must give a result that can be written, or a one-line error.

python tests/fuzz.py READER [libFuzzer's options]

`test_readers.py` runs the same targets on a few seeded mutations.
"""

import json
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import toy

import rerank
from rerank import corpus, storage, tree_corpus
from rerank.features.parameters import Parameters
from rerank.features.sources.dictionary_compiling import compile_dictionary
from rerank.features.sources.dictionary_files import read_entries
from rerank.features.sources.word_table import read_vectors
from rerank.morpheme_corpus import read_morpheme_corpus
from rerank.treebanks import hypotheses, morphemes, nbest_files
from rerank.treebanks.conllu import format_conllu, parse_conllu, read_conllu
from rerank.treebanks.files import read_lines
from rerank.treebanks.ptb import parse_ptb


def conllu(path):
    written = "".join(map(format_conllu, read_conllu(path)))
    assert "".join(map(format_conllu, parse_conllu(written.split("\n"), "again"))) == written
    rerank.evaluate(path, path)
    corpus.read_treebank(path)


def brackets(path):
    for sentence in parse_ptb(read_lines(path), "trees"):
        [again] = parse_ptb([str(sentence.trees[0])], "again")
        assert again.trees[0].words == sentence.trees[0].words
    rerank.evaluate(path, path)
    tree_corpus.read_tree_corpus([path], path, 1, needs_dev=False)


def lists(path):
    nbest_files.aligned([nbest_files.read_lists(path)] * 2)


@cache
def _german():
    return rerank.load("de")


def text(path):
    for source in ("text", "lines", "tokens"):
        sentences = list(_german().read([path], source))
        again = parse_conllu("".join(map(format_conllu, sentences)).split("\n"), "again")
        assert [[w.form for w in s] for s in again] == [[w.form for w in s] for s in sentences]


def segmented(path):
    list(morphemes.parse_words(read_lines(path), "words"))
    rerank.evaluate(path, path)
    read_morpheme_corpus([path], None)


def recognised(path):
    for utterance in hypotheses.parse_utterances(read_lines(path), "lists"):
        assert json.loads(hypotheses.format_record(utterance.record)).keys() >= {"hypotheses"}
        if all("text" in own for own in utterance.hypotheses):
            utterance.errors()


def dictionary(path):
    storage.encode(compile_dictionary(read_entries(path), "dictionary"))


def vectors(path):
    storage.encode(read_vectors(path, ()))


def manifest(path):
    path.replace(path.with_name(storage.MANIFEST))
    rerank.load(path.parent).preset(None)


def component(path):
    storage.decode(path.read_bytes())


def _component_sample():
    arrays = {"weights": np.zeros(4100, np.float32), "keys": np.arange(3)}
    return storage.encode(Parameters({"bits": 12}, arrays))


def samples():
    """Each target's first input."""
    sentences = toy.sentences(3)
    entries = list(toy.entries())[:5]
    texts = {
        conllu: "".join(map(format_conllu, sentences)),
        brackets: toy.bracketed(sentences),
        lists: "-1.5\t( (S (N a) (V b)))\n-2\t( (S (X (N a)) (V b)))\n\n1 s\n-3\n(S1 (N c))\n",
        text: "Dr. Müller geht z. B. zum Arzt, so um 3.\r\n\r\n„www.a.de 😀“ a@b.de",
        segmented: "".join(toy.segmented().splitlines(True)[:14]),
        recognised: toy.recognised(1, 1),
        dictionary: "".join(f"{form}\t{lemma}\t{tags}\t2\n" for form, lemma, tags, _ in entries),
        vectors: "2 3\nder 0.5 -1 2e-3\nHund 0 0 1\n",
        manifest: json.dumps(storage.read_manifest(storage.BUNDLED / "de")),
    }
    return {target: own.encode() for target, own in texts.items()} | {
        component: _component_sample()
    }


def attempt(target, data, folder):
    (path := folder / "input").write_bytes(data)
    try:
        target(path)
    except rerank.RerankError as error:
        assert "\n" not in str(error)
        str(error).encode()


def main(name, *options):
    import atheris

    [(target, sample)] = [own for own in samples().items() if own[0].__name__ == name]
    with tempfile.TemporaryDirectory() as scratch:
        folder, found = Path(scratch), Path(scratch, "corpus")
        found.mkdir()
        (found / "sample").write_bytes(sample)
        # Only what a reader calls: numba cannot compile instrumented code.
        called = set()
        sys.setprofile(lambda frame, *_: called.add(frame.f_globals.get("__name__", "")))
        attempt(target, sample, folder)
        sys.setprofile(None)
        for module in (sys.modules[own] for own in called if own.startswith("rerank.")):
            _instrument(atheris, module)
        atheris.Setup([name, str(found), *options], lambda data: attempt(target, data, folder))
        atheris.Fuzz()


def _instrument(atheris, owner):
    for value in vars(owner).values():
        if getattr(value, "__module__", None) == getattr(owner, "__module__", owner.__name__):
            if isinstance(value, type):
                _instrument(atheris, value)
            elif type(value) is type(main) and not hasattr(value, "__wrapped__"):
                atheris.instrument_func(value)


if __name__ == "__main__":
    main(*sys.argv[1:])
