import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastnlpml.classify import TextClassifier
from fastnlpml.classify._text.kernels import has_near_tie, scale_scores, score_text, weigh_terms
from fastnlpml.classify._text.reference import class_probabilities
from fastnlpml.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from fastnlpml.text import CountVectorizer, TfidfVectorizer
from tests.equivalence import AWKWARD_TEXTS, assert_equivalent, assert_matches_reference

TRAIN = ["aa bb aa", "bb cc", "cc dd 猫 fig", "ee aa", "some words"]


@pytest.fixture(
    scope="module",
    params=[
        (
            TfidfVectorizer(tokenizer="pieces", ngram_range=(1, 2), sublinear_tf=True),
            None,
            [0, 1, 2, 1, 1],
        ),
        (CountVectorizer(), MultinomialNB(alpha=1e-9), [0, 1, 2, 0, 1]),
        (CountVectorizer(binary=True, unknown="?"), MultinomialNB(), [0, 1, 2, 3, 4]),
        (TfidfVectorizer(norm="l1"), BernoulliNB(binarize=0.3), [0, 1, 0, 1, 1]),
        (CountVectorizer(token_pattern=r"\S+", strip_accents="ascii"), None, [0, 1, 2, 1, 1]),
        (TfidfVectorizer(stemmer="english", stop_words=["bb"]), None, [0, 1, 2, 1, 1]),
        (CountVectorizer(analyzer="subwords", ngram_range=(2, 3)), None, [0, 1, 2, 1, 1]),
    ],
)
def model(request):
    vectorizer, classifier, labels = request.param
    return TextClassifier(vectorizer, classifier).fit(TRAIN, labels)


def both_ways(model, texts):
    model = copy.copy(model)  # whose scorer is made afresh
    together, alone = model.predict_proba([*texts, "", ""])[:-2], model.predict_proba([""])
    for text, expected in zip(texts, together, strict=True):
        np.testing.assert_allclose(model.predict_proba([text])[0], expected, 1e-12)
    return together.reshape(-1, alone.shape[1])


def compare(model, texts):
    vectorizer, form = model.vectorizer_, model.classifier_.__linear_form__()
    columns, analyze = vectorizer.vocabulary_, vectorizer.build_analyzer()
    counts = np.zeros((len(texts), len(columns) + 1))  # the last is for terms that have no column
    for row, text in zip(counts, texts, strict=True):
        for term in analyze(text):
            row[columns.get(term, columns.get(vectorizer.unknown, -1))] += 1
    is_one_step = vectorizer.__term_counter__().analyzer.is_one_step
    assert_matches_reference(
        lambda *_: both_ways(model, texts),
        class_probabilities,
        np.minimum(counts[:, :-1], 1 if vectorizer.binary else np.inf),
        getattr(vectorizer, "sublinear_tf", False),
        getattr(vectorizer, "idf_", 1.0),
        {"l1": 1, "l2": 2}.get(getattr(vectorizer, "norm", None)),
        form.binarize,
        form.weights,
        form.bias,
        through=[weigh_terms, score_text] if is_one_step else [weigh_terms],
    )


@given(
    st.lists(
        st.lists(st.sampled_from(["aa", "BB", "cc", "dd", "zz", "猫", "figs", "ée"])).map(" ".join)
    )
)
def test_score_text(model, texts):
    compare(model, texts)


def test_score_awkward_texts(model):
    for texts in AWKWARD_TEXTS.values():
        compare(model, texts)


@given(st.lists(st.sampled_from([-np.inf, -3.0, -1 - 1e-15, -1.0, 0.0]), min_size=6, max_size=6))
def test_has_near_tie(scores):
    for offsets in [0, 0, 1], [0, 1, 9], [0, 5, 9]:
        assert_equivalent(has_near_tie, np.reshape(scores, (2, 3)), np.array(offsets))


@pytest.mark.parametrize("classifier", [MultinomialNB(), ComplementNB()])
def test_naive_bayes_breaks_ties_as_it_does_on_the_matrix(classifier):
    random, words = np.random.default_rng(0), [f"w{n}" for n in range(12)]
    # The classes mirror each other, so a text that holds each word as often is a tie.
    train = [" ".join(np.repeat(own, np.arange(1, 13))) for own in (words, words[::-1])]
    model = TextClassifier(CountVectorizer(), classifier).fit(train, [0, 1])
    texts = [" ".join(random.permutation(words * (1 + n % 5))) for n in range(100)]
    for some in texts, [*train, "", "w1", "new"]:
        expected = model.classifier_.predict(model.vectorizer_.transform(some))
        np.testing.assert_array_equal(model.predict(some), expected)


@pytest.mark.parametrize("width", [1, 3, 200])
@pytest.mark.parametrize(
    "scaling", [(0.5, 2.0, 0.75, 3.0, 0.0), (0.1, 1.0, 0.0, 0.5, 0.0), (2.0, 1.0, 0.0, 0.0, 0.25)]
)
def test_scale_scores(width, scaling):
    random = np.random.default_rng(0)
    scores, shares = random.standard_normal((60, width)) * random.random((60, 1)), random.random(60)
    scores[0], scores[1:6, :2], shares[5:10] = 0, 4, 0  # ties, and texts with nothing known
    assert_equivalent(scale_scores, 3 * scores, shares, scaling)
