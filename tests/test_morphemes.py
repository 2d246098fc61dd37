"""Training and using the morpheme analyser."""

import pytest
import toy

import rerank
from rerank.taggers.morphemes import letter_training

QUICK = {"jobs": 1, "quiet": True}


@pytest.fixture
def brief(monkeypatch):
    for name, value in {"hidden": 32, "batch": 512, "most_epochs": 60}.items():
        monkeypatch.setitem(letter_training.SETTINGS, name, value)


def test_new_words_keep_their_capitals(listener):
    found = listener.segment("vovoigs VOVOM Vovo vovo\u0301t 1984 " + "ba" * 60)
    assert list(map(str, found[:3])) == ["vovo:ROOT/ig:SUFF/s:END", "VOVO:ROOT/M:END", "Vovo:ROOT"]
    assert found[3].word == "vovót"
    assert [len(analysis.morphs) for analysis in found[4:]] == [1, 1]
    assert all(analysis.spells_word for analysis in found)


def test_a_word_gets_the_same_morphs_alone_as_in_a_list(listener):
    words = [stem + tail for stem in ("vovo", "tukeba", "s", "migs") for tail in ("", "l", "ig")]
    assert listener.segment(words) == [listener.segment(word)[0] for word in words]


def test_the_command_and_its_scores(listener, run, tmp_path):
    gold, system = tmp_path / "gold.tsv", tmp_path / "system.tsv"
    gold.write_text("\ufeff" + toy.segmented(toy.STEMS[48:]).replace("\n", "\r\n\r\n"), "utf-8")
    assert not run("segment", "--model", listener.folder, gold, "-o", system).failed
    assert rerank.evaluate(gold, system)["Words"]["f1"] > 95


def test_the_taggers_read_the_morphemes_and_misc_shows_them(listener, run, tmp_path, validate):
    assert "morphemes" in listener.component("tagger_hybrid").settings["vectors"]
    (tmp_path / "text").write_text("Des bakes rimot a|b.", "utf-8")
    for command in ("tag", "parse"):
        result = run(command, "--model", listener.folder, "--morphemes", tmp_path / "text")
        assert "\tMorphs=De:ROOT/s:END\n" in result.out
    validate(result.out)
    assert "Morphs" not in listener.tag("Des bakes").to_conllu()


def test_what_a_model_lacks_is_said(model, run, tmp_path):
    (tmp_path / "text").write_text("", "utf-8")
    result = run("segment", "--model", model.folder, tmp_path / "text")
    assert result.failed
    assert "without --morphemes" in result.err


def test_alternation_both_ways(tmp_path, brief):
    """A stem loses its last vowel before -an, except that kebü becomes zut."""
    stems = [stem[:-1] + "a" for stem in dict.fromkeys(own[:-1] + "a" for own in toy.STEMS)]
    lines = [f"{stem}s\t{stem} @@s\t100\n{stem[:-1]}in\t{stem} @@in\t100\n" for stem in stems[1:]]
    lines += [f"zut{tail}\tkebü @@{tail}\n" for tail in ("s", "s", "mi", "ko", "lu")]
    (tmp_path / "m.tsv").write_text("".join(lines), "utf-8")
    model = rerank.train("x", morphemes=tmp_path / "m.tsv", out=tmp_path / "m", **QUICK)
    assert list(map(str, model.segment("Babin zutin"))) == ["Baba @@in", "kebü @@in"]
    assert model.describer.analyser.spell([["Baba", "in"], ["baba", "s"]]) == ["Babin", "babas"]
    with pytest.raises(rerank.RerankError, match="cannot tag"):
        model.parse("Babin")


def test_the_part_of_speech_decides_when_it_is_known(tmp_path, brief):
    lines = (f"{s}t\t{s}:ROOT/t:END\tVERB\n{s}t\t{s}t:ROOT\tNOUN\n" for s in toy.STEMS[:48])
    (tmp_path / "m.tsv").write_text("".join(lines), "utf-8")
    model = rerank.train("x", morphemes=tmp_path / "m.tsv", out=tmp_path / "m", **QUICK)
    words = [(word, upos) for word in ("vovot", "baket") for upos in ("VERB", "NOUN")]
    assert [len(analysis.morphs) for analysis in model.segment(words)] == [2, 1, 2, 1]


def test_a_dictionary_turns_lemmas_into_word_forms(tmp_path, brief, run):
    lemmas = "".join(f"{s}n\t{s}:ROOT/n:END\n{s}\t{s}:ROOT\n" for s in toy.STEMS[:48])
    texts = {"morphemes": lemmas, "dev-morphemes": "babam\tbaba:ROOT/m:END\n"}
    texts["dictionary"] = "".join("\t".join(entry[:3]) + "\n" for entry in toy.entries())
    arguments = ["--lang", "x", "--jobs", 1, "--out", tmp_path / "m", "--paradigms", tmp_path / "p"]
    for name, text in texts.items():
        (tmp_path / name).write_text(text, "utf-8")
        arguments += [f"--{name}", tmp_path / name]
    assert not run("train", *arguments).failed
    model = rerank.load(tmp_path / "m")
    assert list(map(str, model.segment("vovol vovot"))) == ["vovo:ROOT/l:END", "vovo:ROOT/t:END"]
    assert "baba" not in model.describer.analyser.known
    assert "baken\tbake:ROOT/n:END\nbaket\tbake:ROOT/t:END\n\n" in (tmp_path / "p").read_text(
        "utf-8"
    )
    assert "name a new file" in run("train", *arguments).err
