"""Parsing with probabilistic grammars."""

import functools
import math

import nltk
import numpy as np

from fastnlpml.metrics import score
from fastnlpml.parse import PCFG
from tests import corpora
from tests.parse.grammar_data import TELESCOPE, gum


@functools.cache
def treebank(split):
    if corpora.available():
        return gum("train") if split == "train" else gum("test", 20)
    size = {"train": 10_000, "test": 1000}[split]
    return PCFG.from_string(TELESCOPE).sample(size, max_length=20, random_state=size)


def viterbi(grammar, sentences):
    parser = nltk.ViterbiParser(grammar, max_time=None)
    return {"nltk ViterbiParser": lambda: [next(parser.parse(tokens)) for tokens in sentences]}


def same_probabilities(ours, theirs):
    expected = [math.log(t.prob()) if isinstance(t, nltk.Tree) else t.log_prob for t in theirs]
    np.testing.assert_allclose([tree.log_prob for tree in ours], expected, rtol=1e-9)


def test_toy_grammar(job):
    grammar = PCFG.from_string(TELESCOPE)
    sentences = [tree.leaves() for tree in grammar.sample(500, max_length=20, random_state=0)]
    job(
        "`PCFG.parse`, 500 sentences of a toy grammar",
        ours=lambda: grammar.parse(sentences),
        peers=viterbi(nltk.PCFG.fromstring(TELESCOPE), sentences),
        check=same_probabilities,
        reference=lambda: grammar.parse(sentences[:30]),
    )


def test_treebank_grammar(job):
    train = treebank("train")
    grammar = PCFG(horizontal=None, parent=False, unknown_words=False, function_labels=True)
    grammar.fit(train)
    rules = [rule for tree in train for rule in nltk.Tree.fromstring(str(tree)).productions()]
    theirs = nltk.induce_pcfg(nltk.Nonterminal(train[0].label), rules)
    # The peer takes seconds for each, and far longer for a sentence of usual length.
    sentences = [next(t.leaves() for t in train if len(t.leaves()) == n) for n in (3, 4, 5)]
    job(
        "`PCFG.parse`, sentences of 3, 4 and 5 tokens, GUM's plain grammar",
        ours=lambda: grammar.parse(sentences),
        peers=viterbi(theirs, sentences),
        check=same_probabilities,
    )


def test_fit(job):
    train = treebank("train")
    job("`PCFG.fit`, GUM train", ours=lambda: PCFG().fit(train), check=None)


def test_from_words(job):
    grammar, gold = PCFG().fit(treebank("train")), treebank("test")
    sentences = [tree.leaves() for tree in gold]
    job(
        "`PCFG.parse`, GUM test sentences of at most 20 tokens",
        ours=lambda: grammar.parse(sentences),
        check=same_probabilities,
        reference=lambda: grammar.parse(sentences[:5]),
        quality={"bracket F1": lambda trees: score("bracket_f1", gold, trees)},
    )
