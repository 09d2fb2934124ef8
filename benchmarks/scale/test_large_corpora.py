"""Arrow columns, long streams and saved models."""

import pickle

import numpy as np
import polars as pl
import pyarrow as pa
from sklearn import linear_model
from sklearn.feature_extraction import text
from sklearn.pipeline import make_pipeline

import fastnlpml
from benchmarks import data
from fastnlpml.classify import TextClassifier
from fastnlpml.naive_bayes import MultinomialNB
from fastnlpml.text import CountVectorizer


def test_counting_an_arrow_column(job):
    texts = data.labelled("imdb", "train").texts
    column, frame = pa.array(texts), pl.DataFrame({"word": texts}).with_row_index()

    def count(source):
        X = CountVectorizer().fit_transform(source)
        return X.nnz, X.data

    def count_in_polars():
        words = pl.col("word").str.to_lowercase().str.extract_all(r"\w\w+")
        pairs = frame.lazy().with_columns(words).explode("word").drop_nulls()
        counts = pairs.group_by("index", "word").len().collect()
        return len(counts), counts["len"].to_numpy()

    def agree(ours, theirs):  # Polars' \w also takes combining marks, and not ½ or ²
        np.testing.assert_allclose([ours[0], ours[1].sum()], [theirs[0], theirs[1].sum()], 1e-4)

    job(
        "Count each IMDB review's words, from an Arrow column",
        ours=lambda: count(column),
        peers={
            "fastnlpml, from a list": lambda: count(texts),
            "polars, splitting and counting on all cores": count_in_polars,
        },
        check=agree,
    )


def test_streamed_naive_bayes(job):
    rng, n_batches = np.random.default_rng(0), 8
    words = np.array([f"w{rank:x}" for rank in range(200_000)], object)
    ranks = rng.zipf(1.2, (n_batches * 10_000, 250)) % len(words)
    texts, labels = list(map(" ".join, words[ranks].tolist())), (ranks[:, 0] % 2).tolist()
    del ranks
    size = sum(map(len, texts)) / n_batches

    def stream(n_bytes):
        model = TextClassifier(CountVectorizer(), MultinomialNB())
        for batch in range(round(n_bytes / size)):
            rows = slice(first := batch % n_batches * 10_000, first + 10_000)
            model.partial_fit(texts[rows], labels[rows])
        return model.classifier_

    job(
        "Naive Bayes by `partial_fit` on 500 MB of generated text",
        ours=lambda: stream(5e8),
        peers={"fastnlpml, on 5 GB (10x is linear)": lambda: stream(5e9)},
        check=lambda short, long: np.testing.assert_allclose(
            long.feature_count_.sum(axis=1) / short.feature_count_.sum(axis=1), 10, 0.02
        ),
    )


def test_loading_and_scoring_one_text(job, tmp_path):
    texts, labels = data.labelled("imdb", "train")
    (model := TextClassifier().fit(texts, labels)).save(tmp_path / "ours")
    # The same vocabulary and weights in scikit-learn's classes.
    vectorizer = text.TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+")
    vectorizer.vocabulary_, vectorizer.idf_ = model.vectorizer_.vocabulary_, model.vectorizer_.idf_
    classifier = linear_model.LogisticRegression()
    for name in ("coef_", "intercept_", "classes_"):
        setattr(classifier, name, getattr(model.classifier_, name))
    (tmp_path / "theirs").write_bytes(pickle.dumps(make_pipeline(vectorizer, classifier)))
    del model, vectorizer, classifier

    def unpickle():
        with (tmp_path / "theirs").open("rb") as file:
            return pickle.load(file)

    one = [texts[0].encode("ascii", "ignore").decode()]
    job(  # Scores, since only our probabilities are calibrated.
        "Load the default IMDB classifier and score one text",
        ours=lambda: fastnlpml.load(tmp_path / "ours").decision_function(one),
        peers={"scikit-learn, unpickled": lambda: unpickle().decision_function(one)},
        check=np.testing.assert_allclose,
    )
