"""Every reader, on files as people save them and on damaged ones."""

import gzip
import random
import unicodedata

import fuzz
import pytest

import rerank
from rerank.treebanks.files import read_lines

SAMPLES = fuzz.samples()
TEXT = "Des lüsäs baket.\r\n\r\nDes bakes rimot."


@pytest.mark.parametrize("target", SAMPLES, ids=lambda target: target.__name__)
def test_damage_gives_a_result_or_one_line(target, tmp_path):
    sample, rng = SAMPLES[target], random.Random(0)
    (tmp_path / "whole").write_bytes(sample)
    target(tmp_path / "whole")
    for _ in range(40):
        start = rng.randrange(len(sample))
        end = start + rng.choice([0, 1, 5, 50])
        middle = rng.choice([b"", b"\n", b"\t", b"(", b"9" * 30, b"\xff", sample[:start][-30:]])
        fuzz.attempt(target, sample[:start] + middle + sample[end:], tmp_path)


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman", "utf-16", "utf-16-be", "utf-32"])
def test_another_encoding_is_refused_until_it_is_named(model, run, tmp_path, encoding):
    (path := tmp_path / "in.txt").write_bytes(TEXT.encode(encoding))
    refusal = run("parse", "--lang", "toy", path)
    assert refusal.failed
    assert "in.txt:1: not UTF-8" in refusal.err
    assert "--encoding" in refusal.err
    result = run("parse", "--lang", "toy", path, "--encoding", encoding)
    assert result.out == model.parse(TEXT).to_conllu()


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (b"a\nb\x81", "cp1252", ":2: not cp1252 text"),
        ("a\r\nb".encode("utf-16")[:-1], "utf-16", ":2: not utf-16 text"),
        (b"a", "klingon", "no such encoding"),
        (b"a", "hex", "no such encoding"),
        (("a\na" + "\u0301\u0323" * 600).encode(), "UTF-8", ":2: over 1000 combining marks"),
    ],
)
def test_what_cannot_be_decoded_is_named(tmp_path, data, encoding, message):
    (path := tmp_path / "in.txt").write_bytes(data)
    with pytest.raises(rerank.RerankError, match=message):
        list(read_lines(path, encoding))


@pytest.mark.parametrize("longest", [1, 2, 3, -1])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_however_they_are_cut(tmp_path, end, longest):
    text = end.join(["ab", "", "abcde", "a"])
    (path := tmp_path / "in.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    assert "".join(read_lines(path, None, longest)) == text
    path.write_bytes(gzip.compress(text.encode() + b"\xff"))
    with pytest.raises(rerank.RerankError, match=r"in\.gz:4: "):
        list(read_lines(path, None, longest))


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_conllu_as_windows_and_macos_save_it(model, files, tmp_path, end):
    text = unicodedata.normalize("NFD", files.test.read_text("utf-8")).rstrip().replace("\n", end)
    (path := tmp_path / "in.conllu").write_bytes((end + text).encode("utf-8-sig"))
    assert list(model.read([path])) == list(model.read([files.test]))
    with pytest.raises(rerank.RerankError, match=":4: this is CoNLL-U"):
        list(model.read([path], "text"))
