import gzip
import unicodedata

import conllu
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from rerank import RerankError, Sentence, Word
from rerank.treebanks.conllu import format_conllu, parse_conllu, read_conllu

CLEAN = "".join(map(format_conllu, toy.sentences(8)))


def row(number, head, form="a"):
    return f"{number}\t{form}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n"


forms = st.text(
    st.characters(categories=["L", "N", "P", "S"]) | st.just(" "), min_size=1, max_size=6
)


@given(
    st.lists(
        forms.map(lambda f: unicodedata.normalize("NFC", f.strip() or "_")), min_size=1, max_size=6
    )
)
def test_round_trip(forms):
    sentence = Sentence(
        [Word(i, form, form, head=i - 1, deprel="dep") for i, form in enumerate(forms, 1)]
    )
    assert list(parse_conllu(format_conllu(sentence).split("\n"), "x")) == [sentence]


def test_the_conllu_library_reads_the_same_words():
    for ours, theirs in zip(parse_conllu(CLEAN.split("\n"), "x"), conllu.parse(CLEAN), strict=True):
        words = [token for token in theirs if isinstance(token["id"], int)]
        assert [(w.form, w.head) for w in ours] == [(w["form"], w["head"]) for w in words]
        assert ours.text == theirs.metadata["text"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        unicodedata.normalize("NFD", CLEAN),
        "\n" + CLEAN.replace("\n\n", "\n \n\t\n\n"),
        CLEAN.rstrip("\n"),
        CLEAN.replace("\n", " \n"),
        CLEAN.replace("\n2\t", "\n1.1\tx\t_\t_\t_\t_\t_\t_\t1:dep\t_\n2\t"),
    ],
    ids=[
        "bom",
        "crlf",
        "cr",
        "nfd",
        "blank lines",
        "no final newline",
        "trailing spaces",
        "empty nodes",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "a.conllu").write_bytes(text.encode())
    (tmp_path / "a.conllu.gz").write_bytes(gzip.compress(text.encode()))
    assert (
        read_conllu(tmp_path / "a.conllu")
        == read_conllu(tmp_path / "a.conllu.gz")
        == toy.sentences(8)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (row(1, 0) + row(2, 1).replace("\t", " "), ":2: expected 10 columns"),
        (row(1, 0) + row(2, 3) + row(3, 2), ":2: the heads form a cycle"),
        (row(1, 1), ":1: the heads form a cycle"),
        ("# c\n" + row(1, 0) + row(2, 0), ":3: a second root"),
        (row(1, 0) + row(2, 7), ":2: HEAD 7 is past"),
        (row(1, 0) + row(2, "-1"), ":2: HEAD is '-1'"),
        (row(1, 0) + row(2, "_"), ":2: HEAD is missing"),
        (row(1, 0) + row(1, 0), ":2: ID is '1' where 2 is due; is a blank line missing"),
        (row(1, 0, ""), ":1: the FORM column is empty"),
        (row("1-3", "_") + row(1, 0) + row(2, 1), ":3: the sentence ends before"),
        (row("2-3", "_") + row(1, 0), ":1: the range 2-3"),
        (
            "".join(row(i, i - 1) for i in range(1, 1002)),
            ":1001: the sentence is longer than the limit",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_faults_name_their_line(tmp_path, text, message):
    (tmp_path / "bad.conllu").write_text(text)
    with pytest.raises(RerankError, match="bad.conllu" + message):
        read_conllu(tmp_path / "bad.conllu")


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_other_encodings_are_refused(tmp_path, encoding, line):
    (tmp_path / "a").write_text(row(1, 0) + row(2, 1, "ä"), encoding=encoding)
    with pytest.raises(RerankError, match=f"a:{line}: not UTF-8"):
        read_conllu(tmp_path / "a")


def test_a_cut_gzip_file_is_refused(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(CLEAN.encode())[:-20])
    with pytest.raises(RerankError, match="damaged gzip"):
        read_conllu(tmp_path / "a.gz")
