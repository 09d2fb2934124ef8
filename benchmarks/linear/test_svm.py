"""Fitting support vector machines: classes, labels and NBSVM."""

import functools

import numpy as np
import pytest
from sklearn import svm
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks import data
from fastnlpml.classify import ThresholdClassifier
from fastnlpml.linear import NBSVM, LinearSVC
from fastnlpml.text import CountVectorizer, TfidfVectorizer
from tests import corpora
from tests.linear.margin_data import reuters, svm_objective

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def matrices(vectorizer, train, test):
    X = vectorizer.fit_transform(train.texts)
    return X, train.labels, vectorizer.transform(test.texts), test.labels


def corpus(name, vectorizer):
    return matrices(vectorizer, data.labelled(name, "train"), data.labelled(name, "test"))


def stories(split):
    """Reuters, or generated texts that each join two topics, of which a few are common."""
    if corpora.available():
        return reuters(split)
    texts, labels = map(np.array, data.zipf_texts(9000, 90, 12, seed=len(split)))
    rng, size = np.random.default_rng(0), 7769 if split == "train" else 3019
    pairs = zip(range(size), rng.choice(np.argsort(labels)[:1000], size), strict=True)
    joined = [(" ".join(texts[list(pair)]), labels[list(pair)].tolist()) for pair in pairs]
    return corpora.Labelled(*map(list, zip(*joined, strict=True)))


@functools.cache
def many_labels():
    X, y, T, gold = matrices(TfidfVectorizer(), stories("train"), stories("test"))
    binarizer = MultiLabelBinarizer()
    Y, gold = binarizer.fit_transform(y), binarizer.transform(gold)

    def f1(average, model):
        return f1_score(gold, model.predict(T), average=average, zero_division=0)

    return X, Y, {f"{kind}-F1": functools.partial(f1, kind) for kind in ("micro", "macro")}


def test_newsgroups(job):
    X, y, T, gold = corpus("20newsgroups", TfidfVectorizer())
    value = functools.partial(svm_objective, X=X, y=y)
    job(
        "`LinearSVC()`, 20 Newsgroups TF-IDF",
        ours=lambda: LinearSVC().fit(X, y),
        peers={"scikit-learn LinearSVC": lambda: svm.LinearSVC(random_state=0).fit(X, y)},
        check=lambda ours, theirs: value(ours) <= value(theirs) * (1 + 1e-4),
        quality={"objective": value, "accuracy": lambda model: model.score(T, gold)},
    )


def test_nbsvm(job):
    vectorizer = CountVectorizer(binary=True, ngram_range=(1, 2), tokenizer="words")
    X, y, T, gold = corpus("imdb", vectorizer)
    positive = np.array(y) == max(y)

    def by_the_paper():
        p, q = (1 + np.ravel(X[rows].sum(axis=0)) for rows in (positive, ~positive))
        r = np.log(p / p.sum()) - np.log(q / q.sum())
        model = svm.LinearSVC(random_state=0).fit(X.multiply(r).tocsr(), y)
        model.coef_ = r * (0.75 * np.abs(model.coef_).mean() + 0.25 * model.coef_)
        model.intercept_ *= 0.25
        return model

    job(
        "`NBSVM()`, IMDB binary 1-2-grams",
        ours=lambda: NBSVM().fit(X, y),
        peers={"scikit-learn LinearSVC on the same ratios": by_the_paper},
        check=lambda ours, theirs: np.mean(ours.predict(T) == theirs.predict(T)) > 0.995,
        quality={"accuracy": lambda model: model.score(T, gold)},
    )


def test_labels(job):
    X, Y, quality = many_labels()
    peer = OneVsRestClassifier(svm.LinearSVC(random_state=0), n_jobs=2)
    job(
        "`LinearSVC()`, Reuters TF-IDF, 90 labels",
        ours=lambda: LinearSVC().fit(X, Y),
        peers={"scikit-learn one-vs-rest LinearSVC, two jobs": lambda: peer.fit(X, Y)},
        check=lambda ours, theirs: all(f1(ours) > f1(theirs) - 2e-3 for f1 in quality.values()),
        quality=quality,
    )


def test_thresholds(job):
    X, Y, quality = many_labels()
    peer = OneVsRestClassifier(svm.LinearSVC(random_state=0), n_jobs=2)
    macro_f1, target = quality["macro-F1"], 0.45 * corpora.available()
    job(
        "`ThresholdClassifier()`, Reuters TF-IDF, 90 labels",
        ours=lambda: ThresholdClassifier().fit(X, Y),
        peers={"scikit-learn one-vs-rest LinearSVC, no thresholds": lambda: peer.fit(X, Y)},
        check=lambda ours, theirs: macro_f1(ours) >= max(macro_f1(theirs), target),
        quality=quality,
    )
