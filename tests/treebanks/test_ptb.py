import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerank import Phrase, PhraseTree, RerankError
from rerank.treebanks.brackets import bracket_errors, chain_set, phrases_of, tree_brackets
from rerank.treebanks.ptb import MAX_DEPTH, parse_ptb

CLEAN = "(ROOT (S (NP-SB (N##Case=Nom## Bär)) (VP (V schläft))))"

labels = st.sampled_from(["S", "NP", "NP-SB", "P+D"])
leaves = st.builds("({} {})".format, labels, st.sampled_from(["a", "-LRB-", "é_b", "#", "*"]))
nodes = st.recursive(
    leaves,
    lambda own: st.builds(
        lambda a, b: f"({a} {' '.join(b)})", labels, st.lists(own, min_size=1, max_size=3)
    ),
)


def read(text):
    return [sentence.trees[0] for sentence in parse_ptb(text.splitlines(True), "t.ptb")]


@given(nodes)
def test_round_trip_through_text_and_arrays(text):
    [tree] = read(text)
    assert nltk.Tree.fromstring(str(tree)) == nltk.Tree.fromstring(f"(ROOT {text})")
    chains = chain_set([tree])
    brackets = tree_brackets(tree, {chain: number for number, chain in enumerate(chains)})
    back = phrases_of((start, end, chains[c]) for start, end, c in brackets[0].tolist())
    assert back == [
        phrase._replace(label=phrase.label.removesuffix("-SB")) for phrase in tree.phrases
    ]
    assert bracket_errors(tree, brackets, chains).tolist() == [0]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "(S (NP-SB (N##Case=Nom## Bär)) (VP (V schläft)))",
        "((S(NP-SB(N##Case=Nom## Ba\u0308r))(VP(V schläft))))\r\n\r\n",
        "\n( (TOP\n  (S\n\t(NP-SB (N##Case=Nom##\n Bär))\n\n    (VP (V schläft))) ) )",
        "(VROOT (S=2 (NP-SB-1 (N##Case=Nom## Bär)) (VP (V schläft) (NP (NP (-NONE- *T*-1))))))",
        "(ROOT-1 (S (NP-SB (N##Case=Nom## Bär)) (ROOT (VP (V schläft)))))",
        f"(())\n\ufeff{CLEAN}\n( (S (-NONE- *)))",
    ],
)
def test_files_as_they_come(text):
    assert list(map(str, read(text))) == [CLEAN]


def test_a_lemma_is_no_part_of_a_tag():
    [sentence] = parse_ptb(["(NP (NN-HD##lem=Bär|case=nom## Bären) ($-LRB- -LRB-) (# #))"], "t")
    tags = [(word.upos, word.feats) for word in sentence]
    assert tags == [("NN", "case=nom"), ("$-LRB-", "_"), ("#", "_")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{CLEAN}\n{CLEAN[:-1]}\n{CLEAN}\n{CLEAN})", "2: the tree that starts here lacks"),
        ("(S (A a))\n(S (A a)\n(S (A a))", "2: the tree that starts here lacks"),
        ("(S (A a))\n(S (A a)\n(S (A a))\n(S (A a)))\n", "2: the tree that starts here lacks"),
        (f"{CLEAN}\n\n{CLEAN})", "3: a closing bracket too many"),
        (f"{CLEAN}\nword", "2: 'word' is in no tree"),
        ("(S (N New York))", "1: the word 'York' has no tag"),
        ("(S\n the (N dog))", "2: the word 'the' has no tag"),
        ("(S (N a) (V))", r"1: \(V\) needs both"),
        ("(S (N a) ((V b)))", "1: a bracket inside the tree has no label"),
        ("(S " * (MAX_DEPTH + 1), "1: the tree is deeper"),
        ("(S " + "(A a)" * 1001 + ")", "1: the sentence is longer"),
    ],
)
def test_faults_name_their_line(text, message):
    with pytest.raises(RerankError, match=f"^t.ptb:{message}"):
        read(text)


@given(st.lists(st.text("a() \\\u00a0\u2028#-_", min_size=1), min_size=1, max_size=4))
def test_any_word_stays_one_leaf(words):
    tree = PhraseTree(words, ["$("] * len(words), [Phrase("S", 0, len(words))])
    assert len(nltk.Tree.fromstring(str(tree)).leaves()) == len(words)
    assert len(read(str(tree))[0].words) == len(words)
