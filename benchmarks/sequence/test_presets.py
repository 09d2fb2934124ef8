"""Taggers with the ready-made features, beside NLTK and CRFsuite."""

import random

import numpy as np
import pycrfsuite
import pytest
from nltk.tag import perceptron

from benchmarks import data
from fastnlpml import metrics
from fastnlpml.sequence import CRF, GreedyTagger, PerceptronTagger, Templates
from tests import corpora
from tests.chunking import TEMPLATES, feature_strings

CRFSUITE = "python-crfsuite, with feature building"


def tag_with_nltk(train, test):
    random.seed(0)
    tagger = perceptron.PerceptronTagger(load=False)
    tagger.train([list(zip(*pair, strict=True)) for pair in zip(*train, strict=True)], nr_iter=5)
    return [[tag for _, tag in tagger.tag(sentence)] for sentence in test]


def tag_with_crfsuite(path, features_of, train, test, algorithm="lbfgs", **params):
    trainer, tagger = pycrfsuite.Trainer(algorithm, params, verbose=False), pycrfsuite.Tagger()
    for sentence, tags in zip(*train, strict=True):
        trainer.append(features_of(sentence), tags)
    trainer.train(str(path))
    tagger.open(str(path))
    return [tagger.tag(features_of(sentence)) for sentence in test]


def shape(word):
    marks = [
        "X" if c.isupper() else "x" if c.islower() else "d" if c.isdigit() else c for c in word
    ]
    return "".join(mark for at, mark in enumerate(marks) if not at or mark != marks[at - 1])


def word_shape_and_affixes(sentence):
    lower = ["<s>", *map(str.lower, sentence), "</s>"]
    shapes = ["<s>", *map(shape, sentence), "</s>"]
    return [
        [
            "bias",
            *(f"w{row}={lower[at + row]}" for row in (-1, 0, 1)),
            *(f"shape{row}={shapes[at + row]}" for row in (-1, 0, 1)),
            *(f"prefix{n}={lower[at][:n]}" for n in (1, 2, 3)),
            *(f"suffix{n}={lower[at][-n:]}" for n in (1, 2, 3)),
        ]
        for at in range(1, len(sentence) + 1)
    ]


def quality_job(job, title, metric, gold, ours, peers, *, floor, slack=0.0):
    """On the public corpora, ours must reach ``floor`` and come within ``slack`` of each peer."""

    def grade(tags):
        return metrics.score(metric, gold, tags)

    def check(ours, theirs):
        assert np.array_equal(*([len(tags) for tags in side] for side in (ours, theirs)))
        if corpora.available():
            assert grade(ours) >= max(floor, grade(theirs) - slack)

    job(title, ours=ours, peers=peers, check=check, quality={metric.replace("_", " "): grade})


@pytest.mark.parametrize(
    ("name", "model", "floor"),
    [
        ("CRF", CRF(features="pos"), 0.943),
        ("GreedyTagger, 5 passes", GreedyTagger(features="pos", max_iter=5), 0.938),
    ],
    ids=["crf", "greedy"],
)
def test_upos(job, name, model, floor):
    train, (test, gold) = data.ewt("train"), data.ewt("test")
    ours = lambda: model.fit(*train).predict(test)  # noqa: E731
    peers = {"nltk PerceptronTagger, 5 passes": lambda: tag_with_nltk(train, test)}
    title = f"UPOS on English EWT, training and tagging: {name}"
    quality_job(job, title, "token_accuracy", gold, ours, peers, floor=floor)


def test_entities(job, tmp_path):
    train, (test, gold) = data.wnut17("train"), data.wnut17("test")
    quality_job(
        job,
        "Entities on WNUT-17, training and tagging: CRF, c2=1",
        "span_f1",
        gold,
        lambda: CRF(features="ner").fit(*train).predict(test),
        {CRFSUITE: lambda: tag_with_crfsuite(tmp_path / "m", word_shape_and_affixes, train, test)},
        floor=0.155,
    )


def test_structured_perceptron(job, tmp_path):
    train, (test, gold) = data.conll2000("train"), data.conll2000("test")

    def peer():
        return tag_with_crfsuite(
            tmp_path / "m", feature_strings, train, test, "ap", max_iterations=10
        )

    quality_job(
        job,
        "Chunking CoNLL-2000, training and tagging: averaged perceptron, 10 passes",
        "span_f1",
        gold,
        lambda: PerceptronTagger(Templates.parse(TEMPLATES)).fit(*train).predict(test),
        {CRFSUITE: peer},
        floor=0.93,
        slack=0.003,
    )
