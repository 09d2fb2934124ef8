"""Taggers with the ready-made features, beside NLTK and CRFsuite."""

import random

import pycrfsuite
import pytest
from nltk.tag import perceptron

from benchmarks import data
from fastnlpml import metrics
from fastnlpml.sequence import CRF, GreedyTagger, PerceptronTagger, Templates
from tests import corpora
from tests.chunking import TEMPLATES, feature_strings

CRFSUITE = "python-crfsuite with feature building"


def train_nltk(sentences, tags, n_passes):
    random.seed(0)
    tagger = perceptron.PerceptronTagger(load=False)
    pairs = [list(zip(*pair, strict=True)) for pair in zip(sentences, tags, strict=True)]
    tagger.train(pairs, nr_iter=n_passes)
    return lambda test: [[tag for _, tag in tagger.tag(sentence)] for sentence in test]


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
        assert list(map(len, ours)) == list(map(len, theirs))
        if corpora.available():
            assert grade(ours) >= max(floor, grade(theirs) - slack)

    job(title, ours=ours, peers=peers, check=check, quality={metric.replace("_", " "): grade})


@pytest.fixture(scope="module")
def nltk_tagger():
    """NLTK's default of five passes takes longer than all the rest, so it is not timed."""
    return train_nltk(*data.ewt("train"), n_passes=5)


@pytest.mark.parametrize(
    ("kind", "floor"), [(CRF, 0.943), (PerceptronTagger, 0.938), (GreedyTagger, 0.938)]
)
def test_upos_tagging(job, nltk_tagger, kind, floor):
    model, (test, gold) = kind(features="pos").fit(*data.ewt("train")), data.ewt("test")
    quality_job(
        job,
        f"UPOS tagging, English EWT test: `{kind.__name__}`",
        "token_accuracy",
        gold,
        lambda: model.predict(test),
        {"nltk PerceptronTagger, trained beforehand": lambda: nltk_tagger(test)},
        floor=floor,
    )


def test_upos_training(job):
    train, (test, gold) = data.ewt("train"), data.ewt("test")

    def accuracy(predict):
        return metrics.score("token_accuracy", gold, predict(test))

    job(
        "UPOS training, English EWT: `GreedyTagger`, 1 pass",
        ours=lambda: GreedyTagger(features="pos", max_iter=1).fit(*train).predict,
        peers={"nltk PerceptronTagger, 1 pass": lambda: train_nltk(*train, n_passes=1)},
        check=lambda ours, theirs: not corpora.available() or accuracy(ours) >= accuracy(theirs),
        quality={"token accuracy": accuracy},
    )


def test_entities(job, tmp_path):
    train, (test, gold) = data.wnut17("train"), data.wnut17("test")

    def peer():
        return tag_with_crfsuite(
            tmp_path / "m", word_shape_and_affixes, train, test, max_iterations=100
        )

    quality_job(
        job,
        "Entities on WNUT-17, training and tagging: CRF, c2=1",
        "span_f1",
        gold,
        lambda: CRF(features="ner").fit(*train).predict(test),
        {f"{CRFSUITE}, stopped at 100 iterations": peer},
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
