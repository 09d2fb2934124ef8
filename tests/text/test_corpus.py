import pickle

import numpy as np
import pytest

from fastnlpml.text import Corpus, CountVectorizer, HashingVectorizer, TfidfVectorizer
from tests.samples import zipf_texts

TEXTS = zipf_texts(200, 20)[0]


@pytest.mark.parametrize("kind", [CountVectorizer, TfidfVectorizer, HashingVectorizer])
@pytest.mark.parametrize("options", [{}, {"ngram_range": (1, 2), "stop_words": ["w4"]}])
def test_a_corpus_stands_for_its_texts(kind, options):
    corpus = pickle.loads(pickle.dumps(Corpus.from_texts(iter(TEXTS))))
    ours, plain = kind(**options), kind(**options)
    assert (ours.fit_transform(corpus[:150]) != plain.fit_transform(TEXTS[:150])).nnz == 0
    assert (ours.transform(corpus[150:]) != plain.transform(TEXTS[150:])).nnz == 0


def test_indexing():
    corpus = Corpus.from_texts(["A b", "", "c A"], tokenizer="words", lowercase=False)
    assert list(corpus) == [["A", "b"], [], ["c", "A"]]
    assert corpus[-1] == corpus[np.int64(2)] == ["c", "A"]
    assert list(corpus[[2, 2, 1]]) == [["c", "A"], ["c", "A"], []]
    assert list(corpus[np.array([True, False, False])]) == list(corpus[:1])
    assert len(corpus[[]]) == len(Corpus.from_texts([])) == 0
    for rows in (3, [0, 3], [True]):
        with pytest.raises(IndexError):
            corpus[rows]
    with pytest.raises(TypeError, match="Index a Corpus"):
        corpus["A"]


def test_a_part_knows_only_its_own_words():
    part, vectorizer = Corpus.from_texts(TEXTS)[::7], CountVectorizer()
    totals = vectorizer.fit_transform(TEXTS[::7]).sum(axis=0).A1
    assert part.vocabulary == vectorizer.get_feature_names_out().tolist()
    np.testing.assert_array_equal(part.frequencies(), totals)


def test_the_oov_curve_is_what_the_unknown_column_counts():
    corpus = Corpus.from_texts(TEXTS)
    sizes, rates = corpus[:150].oov_curve(corpus[150:])
    assert (sizes[0], rates[0], sizes[-1]) == (0, 1, len(corpus[:150].vocabulary))
    for size in (1, 40, sizes[-1]):
        X = CountVectorizer(max_features=size, unknown="?").fit(TEXTS[:150]).transform(TEXTS[150:])
        assert rates[size] == pytest.approx(X[:, -1].sum() / X.sum())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tokenizer": "words"}, "tokenizer=None.*tokenizer='words'"),
        ({"analyzer": "char"}, "character"),
    ],
)
def test_a_corpus_refuses_settings_that_it_cannot_honour(options, message):
    with pytest.raises(ValueError, match=message):
        CountVectorizer(**options).fit(Corpus.from_texts(TEXTS))
