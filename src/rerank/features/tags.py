"""What a reranker sees of one word's possible tag in a given tree: agreement and government.

Each arc that touches the word gives features. Their roles are the word `d` with the tag in
question, and its neighbour `n` across the arc.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rerank.features.arcs import agreement
from rerank.features.columns import Columns
from rerank.features.parameters import Settings
from rerank.features.spelling import MORPHOLOGY, morphology_table, word_morphology
from rerank.features.templates import (
    Templates,
    compile_templates,
    conjoin,
    fill_slots,
    stable_hashes,
    token_keys,
)
from rerank.kernels import Array, kernel
from rerank.treebanks.sentence import BLANK, Sentence, Tag, universal, words_of

SETTINGS: Settings = {
    "bits": 15,
    "tag_groups": {
        "relations": conjoin(
            "@link", "d.upos, d.core, d.morph, d.upos n.upos, d.upos d.Case n.upos"
        ),
        "agreement": conjoin(
            "@link", "@case, @number, @gender, @person, d.upos n.upos @case @number @gender"
        ),
        "government": conjoin(
            "@link",
            """d.Case n.lemma, d.upos n.lemma, d.Case n.label, d.Case n.marker, d.Case n.form,
            d.Gender d.Number n.form, d.Case d.marker n.lemma""",
        ),
    },
}
_COLUMNS = ("form", "lemma", "label", "marker", *MORPHOLOGY)
_EXTRAS = ("link", "case", "number", "gender", "person")


class Doubts(NamedTuple):
    """The words of some sentences that have several tags, each of which is a candidate."""

    words: Array  # indices among all words
    sizes: Array  # how many tags each has


def doubts(sentences: Sequence[Sentence]) -> Doubts:
    sizes = np.array([len(word.tags) for word in words_of(sentences)])
    return Doubts(np.flatnonzero(sizes > 1), sizes[sizes > 1])


@kernel
def _slots(templates: Templates, table: Array, arcs: Array) -> Array:
    """[arc, template], for arcs given as rows of `table` for `d` and `n`, and a link."""
    keys, slots = (
        token_keys(templates, table),
        np.empty((len(arcs), len(templates.seeds)), np.uint32),
    )
    for a, (own, neighbour, link) in enumerate(arcs):
        code = agreement(table, own, neighbour)
        extras = (link, code // 27, code // 9 % 3, code // 3 % 3, code % 3)
        fill_slots(templates, keys, (own, neighbour), extras, slots[a])
    return slots


class TagFeatures:
    def __init__(self, settings: Settings) -> None:
        self.columns = Columns(["scores"], settings["tag_groups"], settings["bits"])
        self._templates = compile_templates(self.columns.templates, "dn", _COLUMNS, _EXTRAS)

    def matrix(self, sentences: Sequence[Sentence], doubted: Doubts) -> sparse.coo_array:
        """A row for each tag of each doubted word."""
        words = words_of(sentences)
        heads: list[int] = []
        for sentence in sentences:
            start = len(heads) - 1
            heads += [start + word.head if word.head else len(words) for word in sentence.words]
        table = np.zeros((len(words) + 1, 4), np.uint32)  # the last row is the root's
        table[:-1, 0] = stable_hashes([word.form.lower() for word in words])
        table[:-1, 1] = stable_hashes([word.lemma for word in words])
        table[:-1, 2] = stable_hashes([word.deprel for word in words])
        cases = {own for own in {word.deprel for word in words} if universal(own) == "case"}
        markers = [i for i, word in enumerate(words) if word.deprel in cases]
        table[[heads[i] for i in markers], 3] = table[markers, 1]
        options = [option for word in doubted.words.tolist() for option in words[word].tags]
        others = morphology_table([Tag("", "", BLANK), *(tag for tag, _ in options)])
        owners, tags = (
            doubted.words.repeat(doubted.sizes),
            np.vstack([word_morphology(words), others]),
        )
        table = np.hstack([np.vstack([table, table[owners]]), tags])
        dependents = sparse.csr_array(
            (np.ones(len(words)), (heads, range(len(words)))), (len(words) + 1,) * 2
        )
        above, below = dependents[owners].nonzero()
        rows = np.concatenate([np.arange(len(owners)), above])
        neighbours = np.concatenate([np.take(heads, owners), below])
        links = np.concatenate([table[owners, 2], table[below, 2] + 1])
        slots = _slots(
            self._templates,
            table,
            np.column_stack([len(words) + 1 + rows, neighbours, links]).astype(np.int64),
        )
        columns = self.columns.offsets + (slots & self.columns.mask)
        entries = np.repeat(rows, slots.shape[1]), columns.ravel(), np.ones(slots.size)
        return self.columns.matrix([np.log([chance for _, chance in options])[:, None]], [entries])
