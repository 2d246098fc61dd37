import random

import pytest
import toy

import rerank
from rerank.treebanks.conllu import tree_fault


def conllu(*arcs):
    rows = (f"{i}\tbakes\t_\t_\t_\t_\t{h}\t{label}\t_\t_\n" for i, (h, label) in enumerate(arcs, 1))
    return "# sent_id = 1\n" + "".join(rows)


@pytest.mark.parametrize("preset", ["fast", "balanced", "best"])
def test_every_tree_holds_any_part_of_a_random_tree(both, preset):
    rng, given = random.Random(0), toy.sentences(60, 3)
    for sentence in given:
        order, share = rng.sample(sentence.words, len(sentence)), rng.choice([0, 0.2, 0.6, 1])
        for place, word in enumerate(order):
            head = rng.choice(order[:place]).id if place else 0
            label = rng.choice(["det", "obj", "nsubj:new", "unheard"]) if place else "root"
            word.head = head if rng.random() < share else None
            word.deprel = label if rng.random() < share else "_"
    text = rerank.Document(given).to_conllu()
    parsed = both.parse(
        text, source="conllu", keep_arcs=True, nbest=8, preset=preset, confidence=True
    )
    for sentence, own in zip(parsed, given, strict=True):
        for tree in sentence.nbest:
            assert not tree_fault(tree.heads)
            for word, head, deprel in zip(own, tree.heads, tree.deprels, strict=True):
                assert word.head in (None, head)
                assert word.deprel in ("_", deprel)
                assert (head == 0) == (deprel == "root")


def test_the_rest_is_completed(model):
    [gold] = toy.sentences(1, 4)
    [given] = toy.sentences(1, 4)
    for word in given.words[1:]:
        word.head, word.deprel = None, "_"
    [parsed] = model.parse(given.to_conllu(), source="conllu", keep_arcs=True, confidence=True)
    assert [(w.head, w.deprel) for w in parsed] == [(w.head, w.deprel) for w in gold]
    assert parsed.words[0].arc_probability == 1


@pytest.mark.parametrize(
    ("arcs", "line", "cause"),
    [
        ([("_", "_"), (3, "_"), (2, "_")], 3, "cycle"),
        ([(1, "_"), ("_", "_")], 2, "cycle"),
        ([(0, "_"), ("_", "root")], 3, "second root"),
        ([("_", "_"), (7, "_")], 3, "past the sentence"),
        ([("_", "_"), (1, "root")], 3, "root goes with HEAD 0"),
        ([(0, "obj"), ("_", "_")], 2, "root goes with HEAD 0"),
        ([("_", "obj"), (1, "_")], 2, "none can be the root"),
    ],
)
def test_impossible_constraints_are_refused(model, run, tmp_path, arcs, line, cause):
    (tmp_path / "a.conllu").write_text(conllu(*arcs), "utf-8")
    result = run("parse", "--model", model.folder, "--keep-arcs", tmp_path / "a.conllu")
    assert result.failed
    assert f"a.conllu:{line}: " in result.err
    assert cause in result.err


def test_text_has_no_arcs(model):
    with pytest.raises(rerank.RerankError, match="only CoNLL-U has arcs"):
        model.parse("Des bakes", keep_arcs=True)
