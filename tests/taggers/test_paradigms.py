"""The analyses are model-labelled."""

import pytest

from rerank import Analysis, Morph
from rerank.taggers.morphemes.alignment import surface_morphs
from rerank.taggers.morphemes.paradigms import Conventions, Inflector
from rerank.treebanks.morphemes import read_morphs

CLASSES = {"P": "PREF", "R": "ROOT", "S": "SUFF", "E": "END", "X": "POSTFIX"}


def analysis(short):
    morphs = tuple(Morph(own[:-1], CLASSES[own[-1]]) for own in short.split())
    return Analysis("".join(text for text, _ in morphs), morphs)


LEMMAS = [analysis("барабанR нS ыйE"), analysis("рукR аE")]


@pytest.mark.parametrize(
    ("lemma", "tag", "form"),
    [
        ("уголR екS", "NOUN,gent", "угольR кS аE"),
        ("булR кS аE", "NOUN,plur,gent", "булR окS"),
        ("коньR", "NOUN,plur", "конR иE"),
        ("синусR алS нS ыйE", "ADJS", "синусR алS енS"),
        ("писR аS тьS", "VERB,pres,2per", "пишR ешьE"),
        ("любR иS тьS", "VERB,pres,1per", "люблR юE"),
        ("рисR оваS тьS", "PRTF,pres", "рисR уS ющS егоE"),
        ("уP видR еS тьS", "PRTF,past,pssv", "уP видR еS ннS ыйE"),
        ("заP толкR нуS тьS", "VERB,futr PRTS,past", "заP толкR нуS тS"),
        ("уP мыR тьS сяX", "GRND,past", "уP мыR вшиS сьX"),
        ("читR аS тьS", "V;PST;FEM", "читR аS лS аE"),
        ("читR аS тьS", "VERB,impr,plur", "читR аS йS теE"),
    ],
)
def test_russian_forms(lemma, tag, form):
    wanted = analysis(form)
    assert Inflector(LEMMAS, is_russian=True).forms(analysis(lemma), {wanted.word: tag}) == [wanted]


def test_other_languages_get_an_ending_and_no_suppletive_forms():
    inflector, forms = Inflector(LEMMAS, is_russian=False), ["hochhäusern", "bauten"]
    built = inflector.forms(analysis("hochR hausR"), dict.fromkeys(forms, "N"))
    assert built == [analysis("hochR häusR ernE")]


def test_conventions_are_taken_from_examples_that_agree():
    pairs = [(analysis(f"{stem}R тьS"), analysis(f"{stem}R тьE")) for stem in ("мы", "пи", "ши")]
    pairs += [
        (analysis(f"{stem}R кS"), analysis(f"{stem}R к{kind}")) for stem, kind in zip("абв", "SSE")
    ]
    conventions = Conventions(pairs)
    assert conventions.apply(analysis("заP бR иS тьS")) == analysis("заP бR иS тьE")
    assert conventions.apply(analysis("гR кS")) == analysis("гR кS")


def test_underlying_morphs_find_their_letters():
    words = {"vissers": "vis @@er @@s", "aangebracht": "aan @@ge @@breng", "a": "b @@c"}
    words |= {"lopers": "loop @@er @@s", "eters": "eet @@er @@s"}
    found = surface_morphs([Analysis(word, read_morphs(text)) for word, text in words.items()])
    assert found[:3] == [("viss", "er", "s"), ("aan", "ge", "bracht"), ()]
