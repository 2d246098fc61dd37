"""Preparing the sources that describe words, and describing the training data with them."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from rerank.corpus import Corpus
from rerank.features.parameters import Parameters
from rerank.features.sources import dictionary_files
from rerank.features.sources.describer import DICTIONARY, ENCODER, add_states, forms_of
from rerank.features.sources.dictionary_compiling import choose_columns, compile_dictionary
from rerank.features.sources.pretrained import Pretrained, choose_encoder
from rerank.features.sources.raw import learn_from_text
from rerank.features.sources.word_table import read_vectors
from rerank.progress import Meter
from rerank.stages import Job, Stages, load
from rerank.taggers.morphemes.vectors import AnalysingDescriber
from rerank.training.morphemes import MorphemeRun
from rerank.treebanks.sentence import Sentence, Treebank, batches, words_of

_SAMPLE, _CHUNK = 2000, 25_000
_ENCODING_COST = 700


class Sources(NamedTuple):
    """As the user names them. The raw text is the corpus's."""

    dictionary: str | Path | None
    vectors: Path | None
    encoder: str | None
    inflections: Path | None = None


def sentences_of(corpora: Iterable[Corpus]) -> list[Sentence]:
    return [s for c in corpora for t in (*c.train, c.dev, *c.pretrain) for s in t.sentences]


def read_sources(
    sources: Sources, corpora: Sequence[Corpus], morphemes: MorphemeRun | None, meter: Meter
) -> dict[str, Parameters]:
    """This is also their check, so it comes before all training."""
    own = [sentence for corpus in corpora for t in corpus.train for sentence in t.sentences]
    forms, found = [word.form for word in words_of(own)], {}
    if sources.encoder:
        sample = own[:: 1 + len(forms) // _SAMPLE]
        found[ENCODER] = choose_encoder(sources.encoder, forms_of(sample))
    if sources.vectors:
        found["embeddings"] = read_vectors(sources.vectors, set(forms))
    if sources.dictionary:
        meter.say(f"compiling the dictionary {sources.dictionary}")
        entries = (
            dictionary_files.pymorphy_entries()
            if sources.dictionary == dictionary_files.PYMORPHY
            else dictionary_files.read_entries(Path(sources.dictionary))
        )
        entries = morphemes.noting_forms(entries) if morphemes else entries
        compiled = compile_dictionary(entries, str(sources.dictionary))
        if morphemes and not forms:
            forms = [form for word, own in morphemes.forms.items() for form in (word, *own)]
        found[DICTIONARY] = choose_columns(compiled, forms[:: 1 + len(forms) // 50_000])
    if corpora and (raw := corpora[0].raw):
        meter.say("counting the words of the plain text")
        lines = chain(*raw, *corpora[0].further_raw)
        found = learn_from_text(chain(*raw), lines) | found
    return found


def source_files(sources: Sources, found: dict[str, Parameters]) -> list[dict[str, Any]]:
    """What the manifest says about them."""
    files: list[dict[str, Any]] = []
    if sources.dictionary:
        words = found[DICTIONARY].settings["forms"]
        files.append({"role": DICTIONARY, "file": Path(sources.dictionary).name, "words": words})
    if sources.vectors:
        words = len(found["embeddings"].arrays["words"])
        files.append({"role": "vectors", "file": sources.vectors.name, "words": words})
    if sources.encoder:
        name, revision = (found[ENCODER].settings[key] for key in ("name", "revision"))
        files.append({"role": ENCODER, "file": name, "revision": revision, "words": 0})
    return files


def encoding_cost(corpora: Sequence[Corpus]) -> float:
    return _ENCODING_COST * sum(map(len, sentences_of(corpora)))


def encode(encoder: Parameters, treebank: Treebank) -> Parameters:
    states = Pretrained(encoder.settings).vectors(forms_of(treebank.sentences), rough=True)
    return Parameters({}, {"states": states})


def describe(stages: Stages, sources: dict[str, Path], corpora: Sequence[Corpus]) -> None:
    """Each sentence goes through the encoder once, however many folds and taggers read it."""
    files = [t for corpus in corpora for t in (*corpus.train, corpus.dev, *corpus.pretrain)]
    chunks = [t.having(own) for t in files for own in batches(t.sentences, _CHUNK)]
    # Before the other sources are added, so that changing those does not repeat this.
    encoded = []
    if ENCODER in sources:
        encoded = stages.run(
            "encoder", [Job(encode, (sources[ENCODER], c), c.size) for c in chunks]
        )
    keys = {name: path.name for name, path in sources.items() if name != ENCODER}
    AnalysingDescriber(keys, lambda name: load(sources[name])).describe(sentences_of(corpora))
    for chunk, path in zip(chunks, encoded):
        add_states(chunk.sentences, load(path).arrays["states"], path.name)
