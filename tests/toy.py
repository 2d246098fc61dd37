"""A small invented language with case, agreement, contractions and crossing arcs.

Its annotation is model-labelled: it follows from the rules below.
"""

import itertools
import json
import random
import re

import numpy as np

from rerank.features.sources.dictionary_files import Entry
from rerank.treebanks.conllu import format_conllu, tree_fault
from rerank.treebanks.sentence import Sentence, Token, Treebank, Word, annotated_columns

SYLLABLES = ["ba", "ke", "lü", "mo", "ri", "sä", "tu", "vo"]
STEMS = ["".join(pair) for pair in itertools.product(SYLLABLES, repeat=2)]
CASES = {"Nom": "s", "Acc": "m", "Dat": "l"}


def sentence(rng, number):
    """Built from nodes [form, lemma, upos, feats, head node, deprel]."""
    stem = rng.choice(STEMS)
    verb = [stem + "t", stem + "n", "VERB", "Tense=Pres", None, "root"]

    def phrase(case, deprel):
        stem, ending = rng.choice(STEMS), CASES[case]
        noun = [stem + ending, stem, "NOUN", f"Case={case}", verb, deprel]
        nodes = [["de" + ending, "de", "DET", f"Case={case}", noun, "det"], noun]
        if case == "Dat":
            nodes.insert(0, ["na", "na", "ADP", "_", noun, "case"])
        return nodes

    phrases = [phrase("Nom", "nsubj"), phrase("Acc", "obj"), phrase("Dat", "obl")][
        : rng.randint(1, 3)
    ]
    subject = phrases[0][-1]
    rng.shuffle(phrases)
    nodes = [*phrases[0], verb, *itertools.chain(*phrases[1:])]
    if rng.random() < 0.3:
        stem = rng.choice(STEMS)
        nodes.append([stem + "ig", stem + "ig", "ADJ", "Degree=Pos", subject, "amod"])
    nodes.append([".", ".", "PUNCT", "_", verb, "punct"])
    ids = {id(node): i for i, node in enumerate(nodes, 1)}
    words = [
        Word(i, form, lemma, upos, upos[0], feats, ids.get(id(head), 0), deprel)
        for i, (form, lemma, upos, feats, head, deprel) in enumerate(nodes, 1)
    ]
    words[0].form = words[0].form.capitalize()
    words[-2].misc = "SpaceAfter=No"
    contractions = [Token(w.id, w.id + 1, w.form + "l", "_") for w in words if w.upos == "ADP"]
    result = Sentence(words, contractions)
    result.comments = [f"# sent_id = {number}", f"# text = {result.text}"]
    return result


def sentences(count, seed=0):
    rng = random.Random(seed)
    return [sentence(rng, number) for number in range(1, count + 1)]


def treebank(count, seed=0, source=0, without=()):
    found = sentences(count, seed)
    for word in itertools.chain(*found):
        word.tags = ((word.tag, 1.0),)
        for column in without:
            setattr(word, column, None if column == "head" else "_")
    return Treebank("toy", found, annotated_columns(found), source)


def write(path, found):
    path.write_text("".join(map(format_conllu, found)), encoding="utf-8")
    return path


def bracketed(found):
    """Phrase structure with function tags, features, and a chain of five over each verb."""

    def tree(sentence):
        parts = []
        for word in sentence:
            tag = word.upos.lower() + (f"##{word.feats}##" if word.feats != "_" else "")
            leaf = f"({tag} {word.form})"
            if word.upos == "NOUN":
                function = {"nsubj": "-SB", "obj": "-OA"}.get(word.deprel, "")
                parts.append(f"(NP{function} {parts.pop()} {leaf})")
                if word.deprel == "obl":
                    parts[-2:] = [f"(PP-MO {parts[-2]} {parts[-1]})"]
            elif word.upos == "VERB":
                parts.append(f"(V4 (V3-X (V2 (V1 (V0 {leaf})))))")
            else:
                parts.append(leaf.replace("adj", "adj-PD"))
        return f"(ROOT (S {' '.join(parts)}))\n"

    return "".join(map(tree, found))


def all_bracketings(start, end):
    """The sets of spans of two or more words that form a tree over a span, which they include."""
    if end - start == 1:
        return [frozenset()]
    found = []
    for count in range(1, end - start):
        for cuts in itertools.combinations(range(start + 1, end), count):
            parts = itertools.starmap(all_bracketings, itertools.pairwise((start, *cuts, end)))
            found += [frozenset([(start, end)]).union(*own) for own in itertools.product(*parts)]
    return found


def all_trees(words):
    """The heads, with a 0 in front, of every single-rooted tree."""
    for heads in itertools.product(range(words + 1), repeat=words):
        if not tree_fault(list(heads)):
            yield np.array([0, *heads], np.int32)


def finite_difference(function, weights, index, step=1e-2):
    """The slope of `function()` along one of the `weights` that it reads."""
    value, ends = weights[index], []
    for sign in (1, -1):
        weights[index] = value + sign * step
        ends.append(function())
    weights[index] = value
    return (ends[0] - ends[1]) / (2 * step)


def entries():
    """A dictionary of the open classes, in a tagset of its own."""
    for stem in STEMS:
        yield from (Entry(stem + ending, stem, f"N:{case}", None) for case, ending in CASES.items())
        yield Entry(stem + "t", stem + "n", "V:3", None)
        yield Entry(stem + "ig", stem + "ig", "A", None)


def write_encoder(folder):
    """A tiny transformer with random weights, which reads letters and has a window of 24."""
    import tokenizers
    import torch
    import transformers

    special = {name: f"[{name}]" for name in ("pad_token", "unk_token", "cls_token", "sep_token")}
    letters = sorted(set("".join(SYLLABLES) + "dgn."))
    pieces = [*special.values(), *letters, *(f"##{letter}" for letter in letters)]
    model = tokenizers.models.WordPiece(dict(zip(pieces, itertools.count())), unk_token=pieces[1])
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.BertProcessing((pieces[3], 3), (pieces[2], 2))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(
        folder
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 26}
    config = transformers.BertConfig(
        vocab_size=len(pieces), num_hidden_layers=4, num_attention_heads=2, **sizes
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(len(folder.name))
        transformers.BertModel(config).save_pretrained(folder)
    return folder


def segmented(stems=STEMS[:48]):
    """Lines with classes. The other stems are left for new words."""
    tails = ["", "/s:END", "/m:END", "/l:END", "/t:END", "/ig:SUFF", "/ig:SUFF/s:END"]
    analyses = [f"{stem}:ROOT{tail}" for stem in [*stems, "de"] for tail in tails]
    return "".join(re.sub(r":[A-Z]+/?", "", own) + f"\t{own}\n" for own in analyses)


def recognised(count, seed):
    """N-best lists whose scores know little. All but one hypothesis have a wrong ending."""
    rng, lines = random.Random(seed), []
    for number, spoken in enumerate(sentences(count, seed)):
        forms = [word.form for word in spoken]
        texts = [" ".join(forms)]
        for word in spoken:
            if word.upos == "NOUN":
                wrong = word.form[:-1] + rng.choice(sorted(set("sml") - {word.form[-1]}))
                texts.append(" ".join([*forms[: word.id - 1], wrong, *forms[word.id :]]))
        hypotheses = [{"text": own, "score": rng.random()} for own in [*texts, ""]]
        hypotheses[-1]["score"] -= 1
        lines.append(json.dumps({"id": number, "reference": texts[0], "hypotheses": hypotheses}))
    return "\n".join(lines)
