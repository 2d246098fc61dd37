"""The entries are invented, and model-labelled."""

import gzip
import random
import unicodedata

import numpy as np
import pytest
import toy

from rerank import RerankError, storage
from rerank.features.sources import dictionary_files
from rerank.features.sources.dictionary import COMPOUND, EXACT, GUESSED, RECASED, Dictionary
from rerank.features.sources.dictionary_compiling import choose_columns, compile_dictionary
from rerank.features.sources.dictionary_files import Entry, read_entries


def compiled(entries, forms=("bakes",)):
    parameters = choose_columns(compile_dictionary(entries, "entries"), forms)
    return Dictionary(storage.decode(storage.encode(parameters))), parameters.settings


def read(tmp_path, text):
    (tmp_path / "d.tsv").write_bytes(text.encode())
    return list(read_entries(tmp_path / "d.tsv"))


def test_every_entry_comes_back():
    rng = random.Random(0)

    def word():
        return "".join(rng.choices("abäßж-", k=rng.randint(1, 6)))

    entries = [Entry(word(), word(), rng.choice(["N:SG", "V"]), None) for _ in range(400)]
    forms = sorted({entry.form for entry in entries})
    for form, found in zip(forms, compiled(entries)[0].lemmas(forms)):
        assert set(found) == {entry.lemma for entry in entries if entry.form == form}
        assert sum(lemma.probability for lemma in found.values()) == pytest.approx(1)


def test_grammemes_have_their_share_of_the_frequency():
    entries = [
        Entry("mila", "milo", "N:GEN", 7.57e-7),
        Entry("mila", "milo", "N:NOM N:ACC", 7.3e-7),
    ]
    dictionary, settings = compiled(entries, ["mila"])
    chances = dict(zip(settings["columns"], (dictionary.vectors(["mila"])[0] / 127) ** 2))
    wanted = {"N": 1, "GEN": 0.51, "ACC": 0.245, "= N:NOM": 0.245}
    assert {name: chances[name] for name in wanted} == pytest.approx(wanted, abs=0.04)


def test_unknown_words_are_guessed_from_endings():
    dictionary, _ = compiled(list(toy.entries()))
    expected = {
        "bakem": ("bake", "N:Acc", EXACT),
        "Bakem": ("bake", "N:Acc", RECASED),
        "zugbakel": ("zugbake", "N:Dat", COMPOUND),
        "xyzzot": ("xyzzon", "V:3", GUESSED),
    }
    for found, wanted in zip(dictionary.lemmas(list(expected)), expected.values()):
        lemma = max(found, key=found.get)
        assert (lemma, *found[lemma][1:]) == wanted
    assert dictionary.lemmas(["42", "?"]) == [{}, {}]
    assert not np.any(dictionary.vectors(["42"])[0, :-4])


def test_a_file_as_people_save_it(tmp_path):
    clean = "Häuser\tHaus\tN:PL N:GEN\t3\nRad fährt\tRad fahren\tV\n"
    saved = unicodedata.normalize("NFD", "\ufeff# note\n\n" + clean.replace("\n", "\r\n\r\n"))
    expected = [
        Entry("Häuser", "Haus", "N:PL N:GEN", 3),
        Entry("Rad fährt", "Rad fahren", "V", None),
    ]
    assert read(tmp_path, clean) == read(tmp_path, saved.rstrip()) == expected
    (tmp_path / "d.gz").write_bytes(gzip.compress(clean.encode()))
    assert list(read_entries(tmp_path / "d.gz")) == expected


@pytest.mark.parametrize("line", ["{lemma}\t{form}\t{tag}\t{form}|s\n", "{form}\t{lemma}\t{tag}\n"])
def test_unimorph_tags_with_the_lemma_first_or_second(tmp_path, line):
    entries = [Entry("goes", "go", "V;3;SG", None), Entry("went", "go", "V;PST", None)]
    text = "".join(line.format(form=e.form, lemma=e.lemma, tag=e.tags) for e in entries)
    assert read(tmp_path, text) == entries


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "d.tsv: has no entries"),
        ("a\tb\tN\na b N\n", "d.tsv:2: expected form, lemma"),
        ("a\t\tN\n", "d.tsv:1: expected form, lemma"),
        *(
            (f"a\tb\tN\t{x}\n", f"d.tsv:1: the frequency '{x}'")
            for x in ("-1", "nan", "inf", "often")
        ),
    ],
)
def test_a_bad_line_is_named(tmp_path, text, message):
    with pytest.raises(RerankError, match=message):
        read(tmp_path, text)


def test_pymorphy_gives_both_spellings_and_frequencies():
    found = {}
    for entry in dictionary_files.pymorphy_entries():
        found.setdefault(entry.form, []).append(entry)
        if len(found) > 30_000:
            break
    dotted = next(form for form in found if "ё" in form)
    assert found[dotted][0].tags in [entry.tags for entry in found[dotted.replace("ё", "е")]]
    assert max(found["а"], key=lambda entry: entry.frequency).tags == "CONJ"
