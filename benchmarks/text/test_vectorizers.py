"""Raw text to a matrix, beside scikit-learn's vectorizers of the same names."""

import numpy as np
import pytest
from sklearn.feature_extraction import text as sklearn_text

from benchmarks import data
from fastnlpml import text

JOBS = {
    "Count words": ("CountVectorizer", {}, None),
    r"Count matches of `\w+`": ("CountVectorizer", {"token_pattern": r"\w+"}, None),
    "Count words without accents": ("CountVectorizer", {"strip_accents": "unicode"}, None),
    "Count word 1-2-grams": ("CountVectorizer", {"ngram_range": (1, 2)}, None),
    "TF-IDF, `min_df=2`": ("TfidfVectorizer", {"min_df": 2, "sublinear_tf": True}, None),
    "Hash words": ("HashingVectorizer", {}, None),
    "Count character 2-4-grams": (
        "CountVectorizer",
        {"analyzer": "char_wb", "ngram_range": (2, 4)},
        2_500,
    ),
}


def same_matrix(ours, theirs):
    assert ours.shape == theirs.shape
    ours, theirs = ours.sorted_indices(), theirs.sorted_indices()
    np.testing.assert_array_equal(ours.indptr, theirs.indptr)
    np.testing.assert_array_equal(ours.indices, theirs.indices)
    np.testing.assert_allclose(ours.data, theirs.data, rtol=1e-9)


@pytest.mark.parametrize("title", JOBS)
def test_fit_transform(job, title):
    name, options, n_texts = JOBS[title]
    texts = data.labelled("imdb", "train").texts[:n_texts]

    def fit_transform(library, texts=texts):
        return getattr(library, name)(**options).fit_transform(texts)

    job(
        f"{title}, {len(texts):,} IMDB reviews",
        ours=lambda: fit_transform(text),
        peers={f"scikit-learn {name}": lambda: fit_transform(sklearn_text)},
        check=same_matrix,
        reference=lambda: fit_transform(text, texts[: len(texts) // 100]),
    )


def test_another_script(job):
    cyrillic = {ord("A") + n: 0x410 + n for n in range(26)}
    cyrillic |= {latin + 32: own + 32 for latin, own in cyrillic.items()}
    texts = [own.translate(cyrillic) for own in data.labelled("imdb", "train").texts[:12_500]]
    job(
        f"Count words, {len(texts):,} IMDB reviews respelt in Cyrillic letters",
        ours=lambda: text.CountVectorizer().fit_transform(texts),
        peers={"scikit-learn": lambda: sklearn_text.CountVectorizer().fit_transform(texts)},
        check=same_matrix,
    )


def test_stems(job):
    texts = data.labelled("imdb", "train").texts
    job(
        f"Count stems, {len(texts):,} IMDB reviews",
        ours=lambda: text.CountVectorizer(stemmer="english").fit_transform(texts),
        peers={"fastnlpml, without stems": lambda: text.CountVectorizer().fit_transform(texts)},
        check=lambda stems, words: np.array_equal(stems.sum(axis=1), words.sum(axis=1)),
    )


def test_transform(job):
    train, test = (data.labelled("20newsgroups", split).texts for split in ("train", "test"))
    ours, peer = text.CountVectorizer().fit(train), sklearn_text.CountVectorizer().fit(train)
    job(
        "Count with a fitted vocabulary, 20 Newsgroups test",
        ours=lambda: ours.transform(test),
        peers={"scikit-learn CountVectorizer": lambda: peer.transform(test)},
        check=same_matrix,
    )


def test_memory_of_long_ngrams(job):
    texts = data.labelled("imdb", "train").texts
    vectorizer = text.CountVectorizer(ngram_range=(13, 13)).fit(texts[:400])
    texts = (texts * 4)[:85_000]
    job(
        f"Count the 13-grams of 400 IMDB reviews in {sum(map(len, texts)) / 1e6:,.0f} MB of them",
        ours=lambda: vectorizer.transform(texts),
        check=None,
    )


def test_memory_of_one_document(job):
    document = " ".join(data.labelled("imdb", "train").texts * 4)[:100_000_000]
    job(
        f"Count the words of one document of {len(document) / 1e6:,.0f} MB",
        ours=lambda: text.CountVectorizer().fit_transform([document]),
        check=None,
    )


def test_text_outside_ascii(job):
    texts = data.labelled("waimai_10k", "train").texts
    options = {"analyzer": "char", "ngram_range": (1, 3)}
    job(
        "Count character 1-3-grams, waimai",
        ours=lambda: text.CountVectorizer(**options).fit_transform(texts),
        peers={
            "scikit-learn CountVectorizer": lambda: sklearn_text.CountVectorizer(
                **options
            ).fit_transform(texts)
        },
        check=same_matrix,
    )
