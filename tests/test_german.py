"""The bundled model. The expected analyses are model-labelled."""

import pytest

import rerank
from rerank import storage
from rerank.treebanks.conllu import read_conllu
from rerank.treebanks.metrics import score_sentences


def test_is_small_and_credited():
    assert sum(path.stat().st_size for path in (storage.BUNDLED / "de").iterdir()) < 30_000_000
    assert rerank.models()["de"]["licence"] == "CC BY-SA 4.0"


def test_parses(german, validate):
    document = german.parse("Den Hund bringt der Mann zum Tierarzt.")
    assert [(w.form, w.lemma, w.upos, w.head, w.deprel) for w in document[0]] == [
        ("Den", "der", "DET", 2, "det"),
        ("Hund", "Hund", "NOUN", 3, "obj"),
        ("bringt", "bringen", "VERB", 0, "root"),
        ("der", "der", "DET", 5, "det"),
        ("Mann", "Mann", "NOUN", 3, "nsubj"),
        ("zu", "zu", "ADP", 8, "case"),
        ("dem", "der", "DET", 8, "det"),
        ("Tierarzt", "Tierarzt", "NOUN", 3, "obl"),
        (".", ".", "PUNCT", 3, "punct"),
    ]
    validate(document.to_conllu())


@pytest.mark.parametrize(
    "sentences",
    [
        ["Wir treffen uns z. B. am 3. Mai bei Dr. Weber.", "Danach gehen wir essen."],
        ["Es gibt Obst, z. B. Äpfel.", "Z. B. regnet es.", "Er ist 30.", "Sie ist 25."],
        ["Er sagte: „Ich komme morgen.“", "Dann ging er."],
        ["»Wo bist du?«, fragte sie.", "»Im Garten.«", "Sie lachte."],
        [
            "„Komm her!“ rief er.",
            "Es war im Jahr 1999.",
            "Im 19. Jahrhundert gab es ca. 300 Häuser.",
        ],
    ],
)
def test_sentence_ends(german, sentences):
    assert [sentence.text for sentence in german.tag(" ".join(sentences))] == sentences


@pytest.mark.parametrize(
    "text", ["Es gibt Obst, z. B. Äpfel.", "Z. B. regnet es.", "Ich bin z. Z. krank."]
)
def test_an_abbreviation_is_no_contraction(german, text):
    assert not german.tag(text)[0].multiwords


def test_a_period_stays_on_abbreviations_and_ordinals(german):
    [sentence] = german.tag("„Dr. Weber zahlt z. B. 3,5 oder 1.000 Euro am 3. Mai.“")
    expected = "„ Dr. Weber zahlt z. B. 3,5 oder 1.000 Euro am 3. Mai . “"
    assert " ".join(token.form for token in sentence.tokens()) == expected


def test_lemmas_of_forms_that_news_seldom_has(german):
    document = german.tag("Du fährst zu den alten Häusern. Wann nimmst du das Buch?")
    lemmas = {word.form: word.lemma for sentence in document for word in sentence}
    assert [lemmas[form] for form in ("fährst", "Häusern", "nimmst")] == [
        "fahren",
        "Haus",
        "nehmen",
    ]


def test_serves_best_and_derived_phrases(german):
    [sentence] = german.parse("Der Mann sieht den Hund.", preset="best", phrases=True)
    assert set(sentence.nbest[0].scores) >= {"grammars", "spans"}
    assert sentence.trees[0].phrases == [("S", 0, 6), ("NP-nsubj", 0, 2), ("NP-obj", 3, 5)]


def test_chunks_and_confidence(german):
    [sentence] = german.chunk("Der alte Mann fährt mit dem Zug.")
    assert sentence.chunks == [("NP", 0, 3), ("PP", 4, 7)]
    text = "Der Mann sieht den Hund.\nHund der sieht mit Mann weil den."
    clear, muddled = german.parse(text, source="lines", confidence=True)
    assert clear.confidence > 0.5 > 5 * muddled.confidence


def test_the_manifest_has_the_true_dev_scores(german, corpora, validate):
    gold = read_conllu(corpora / "de_gsd" / "dev.conllu")
    parsed = rerank.Document(german.annotate(gold, preset=german.manifest["preset"]))
    scores = score_sentences(gold, parsed)
    for name, score in german.manifest["dev"].items():
        assert scores[name].f1 == pytest.approx(score, abs=0.1)
    validate(parsed.to_conllu())
