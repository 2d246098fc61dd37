"""Sentences as the objects of other libraries."""

from typing import TYPE_CHECKING, Any

from rerank.errors import RerankError, needs_extra

if TYPE_CHECKING:
    from rerank.treebanks.sentence import Sentence

_COLUMNS = ("form", "lemma", "upos", "xpos", "feats")


def nltk_tree(text: str) -> Any:
    with needs_extra("interop", "to_nltk"):
        import nltk
    return nltk.Tree.fromstring(text)


def _require_heads(sentence: "Sentence") -> None:
    if any(word.head is None for word in sentence.words):
        raise RerankError("the sentence has no dependencies; parse it first")


def nltk_graph(sentence: "Sentence") -> Any:
    with needs_extra("interop", "to_nltk"):
        import nltk
    _require_heads(sentence)
    rows = [
        "\t".join(map(str, (w.id, *(getattr(w, c) for c in _COLUMNS), w.head, w.deprel, "_", "_")))
        for w in sentence.words
    ]
    root = next(word.deprel for word in sentence.words if word.head == 0)
    return nltk.DependencyGraph(rows, cell_separator="\t", top_relation_label=root)


def networkx_graph(sentence: "Sentence") -> Any:
    with needs_extra("interop", "to_networkx"):
        import networkx
    graph = networkx.DiGraph()
    graph.add_node(0)
    graph.add_nodes_from((w.id, {c: getattr(w, c) for c in _COLUMNS}) for w in sentence.words)
    if sentence.trees and sentence.words[0].head is None:
        parents = [0] * len(sentence)
        for number, (label, start, end) in enumerate(sentence.trees[0].phrases, len(sentence) + 1):
            graph.add_node(number, label=label)
            graph.add_edge(parents[start], number)
            parents[start:end] = [number] * (end - start)
        graph.add_edges_from((parent, word) for word, parent in enumerate(parents, 1))
        return graph
    _require_heads(sentence)
    for word in sentence.words:
        graph.add_edge(word.head, word.id, deprel=word.deprel, probability=word.arc_probability)
    return graph
