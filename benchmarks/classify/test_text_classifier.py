"""Raw text to labels, beside scikit-learn pipelines."""

import numpy as np
import pytest
import sklearn.naive_bayes
from sklearn.feature_extraction import text as sklearn_text
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks import data
from fastnlpml.classify import TextClassifier
from fastnlpml.naive_bayes import MultinomialNB
from fastnlpml.text import CountVectorizer
from tests import corpora

TITLES = {
    "imdb": "IMDB",
    "20newsgroups": "20 Newsgroups",
    "trec_qc": "TREC questions",
    "waimai_10k": "waimai",
}


@pytest.fixture(scope="module")
def naive_bayes():
    train = data.labelled("20newsgroups", "train")
    peer = make_pipeline(sklearn_text.CountVectorizer(), sklearn.naive_bayes.MultinomialNB())
    return TextClassifier(CountVectorizer(), MultinomialNB()).fit(*train), peer.fit(*train)


def test_naive_bayes_on_a_test_set(job, naive_bayes):
    model, peer = naive_bayes
    texts, labels = data.labelled("20newsgroups", "test")
    job(
        "Naive Bayes `predict` from raw text, 20 Newsgroups test",
        ours=lambda: model.predict(texts),
        peers={"scikit-learn pipeline": lambda: peer.predict(texts)},
        check=np.testing.assert_array_equal,
        quality={"accuracy": lambda predicted: np.mean(predicted == labels)},
    )


def test_naive_bayes_on_one_short_text(job, naive_bayes):
    model, peer = naive_bayes
    texts = ["The shuttle launch was delayed again because of a fault in the main engine."]
    job(
        "Naive Bayes `predict`, one short text",
        ours=lambda: model.predict(texts),
        peers={"scikit-learn pipeline": lambda: peer.predict(texts)},
        check=np.testing.assert_array_equal,
    )


@pytest.mark.parametrize("corpus", TITLES)
def test_default_recipe(job, corpus):
    train, (texts, labels) = data.labelled(corpus, "train"), data.labelled(corpus, "test")
    options = {"ngram_range": (1, 2), "sublinear_tf": True}
    if corpus == "waimai_10k" and corpora.available():
        options["analyzer"] = "char"  # scikit-learn's words are whole clauses in Chinese

    def peer():
        pipeline = make_pipeline(sklearn_text.TfidfVectorizer(**options), LinearSVC())
        return pipeline.fit(*train).predict(texts)

    def accuracy(predicted):
        return np.mean(predicted == labels)

    def as_accurate(ours, theirs):  # the models differ, so their labels do too
        assert accuracy(ours) >= accuracy(theirs) - 0.01

    job(
        f"`TextClassifier()`, fit and predict, {TITLES[corpus]}",
        ours=lambda: TextClassifier().fit(*train).predict(texts),
        peers={"scikit-learn TF-IDF 1-2-grams, LinearSVC": peer},
        check=as_accurate,
        quality={"accuracy": accuracy},
    )
