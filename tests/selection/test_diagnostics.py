import numpy as np
import pytest
from scipy import stats
from sklearn import model_selection as peer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from fastnlpml import selection
from fastnlpml.classify import TextClassifier
from fastnlpml.linear import LogisticRegression
from fastnlpml.naive_bayes import ComplementNB, MultinomialNB
from fastnlpml.sequence import CRF, HMMTagger
from fastnlpml.text import CountVectorizer
from tests.equivalence import on_each_thread_count
from tests.samples import zipf_texts

TEXTS, LABELS = zipf_texts(240, 12)
TEXTS = [text + "." * at for at, text in enumerate(TEXTS)]  # so that no two are equal
BAYES = TextClassifier(CountVectorizer(), MultinomialNB())
RNG = np.random.default_rng(0)
POINTS, COINS = RNG.normal(size=(400, 3)), np.arange(400) % 2


def test_a_memoriser_of_noise_fools_632_but_not_632_plus():
    def estimate(**options):
        model = KNeighborsClassifier(1)
        return selection.bootstrap_632(
            model, POINTS, COINS, n_resamples=30, random_state=0, **options
        )

    assert estimate().value == pytest.approx(0.368 + 0.632 * 0.5, abs=0.03)
    assert estimate(plus=True).value == pytest.approx(0.5, abs=0.04)
    assert estimate(plus=True, metric="mcc").value == pytest.approx(0, abs=0.08)


def test_632_is_repeatable_and_serves_texts_and_taggers():
    results = on_each_thread_count(
        lambda: selection.bootstrap_632(BAYES, TEXTS, LABELS, n_resamples=9, random_state=1)
    )
    assert len({result.distribution.tobytes() for result in results}) == 1
    assert selection.cross_validate(BAYES, TEXTS, LABELS).estimate.low < results[0].value < 1
    sentences = [text.split() for text in TEXTS]
    tags = [[word[0] for word in sentence] for sentence in sentences]
    assert (
        0.8
        < selection.bootstrap_632(
            HMMTagger(), sentences, tags, plus=True, n_resamples=3, random_state=0
        ).value
        <= 1
    )


def test_bias_and_variance():
    def split(model, y):
        return selection.bias_variance(model, POINTS, y, n_resamples=70, random_state=0)

    y = POINTS[:, 0] ** 2
    rigid, supple = split(LinearRegression(), y), split(KNeighborsRegressor(1), y)
    assert rigid.loss == pytest.approx(rigid.bias + rigid.variance)
    assert rigid.bias > supple.bias
    assert rigid.variance < supple.variance
    assert split(DummyClassifier(), np.arange(400) < 100) == (0.25, 0.25, 0)
    assert split(KNeighborsClassifier(1), COINS).variance > 0.1


def test_a_validation_curve_equals_scikit_learns():
    options = {"param_name": "vectorizer__min_df", "param_range": [1, 2, 9]}
    curve = selection.validation_curve(BAYES, TEXTS, LABELS, cv=3, **options)
    folds = peer.StratifiedKFold(3, shuffle=True, random_state=0)
    np.testing.assert_allclose(
        (curve.train_scores, curve.test_scores),
        peer.validation_curve(BAYES, TEXTS, LABELS, cv=folds, **options),
    )
    assert "vectorizer__min_df 9: training" in str(curve)
    assert curve.to_pandas().loc[9, "test_low"] == curve.estimates[2].low


def test_a_learning_curve_rises_on_data_that_is_grouped_by_class():
    labels, texts = zip(*sorted(zip(LABELS, TEXTS, strict=True)), strict=True)
    curve = selection.learning_curve(
        TextClassifier(), texts, labels, train_sizes=[1.0, 3, 0.25], cv=3
    )
    assert curve.values == [3, 40, 160]
    assert (np.diff([estimate.value for estimate in curve.estimates]) > 0).all()
    np.testing.assert_array_equal(
        curve.test_scores[-1],
        selection.cross_validate(TextClassifier(), texts, labels, cv=3).scores,
    )
    with pytest.raises(ValueError, match="from 1 to 160"):
        selection.learning_curve(BAYES, texts, labels, train_sizes=[161], cv=3)


@pytest.mark.parametrize(("n_classes", "k"), [(2, 4), (3, 8)])
def test_information_criteria_of_logistic_regression(n_classes, k):
    y = np.arange(400) % n_classes
    model = LogisticRegression(C=np.inf).fit(POINTS, y)
    deviance = 2 * log_loss(y, model.predict_proba(POINTS), normalize=False)
    assert selection.aic(model, POINTS, y) == pytest.approx(deviance + 2 * k)
    assert selection.bic(model, POINTS, y) == pytest.approx(deviance + k * np.log(400))


def test_information_criteria_of_other_models():
    y = POINTS[:, 0] + np.sin(np.arange(400))
    model = LinearRegression().fit(POINTS, y)
    errors = y - model.predict(POINTS)
    assert selection.aic(model, POINTS, y) == pytest.approx(
        10 - 2 * stats.norm(0, errors.std()).logpdf(errors).sum()
    )

    # Two priors and two words leave 1 + 2 free parameters, and each text has probability 1/2 * 2/3.
    assert selection.aic(BAYES.fit(["aa", "bb"], [0, 1]), ["aa", "bb"], [0, 1]) == pytest.approx(
        6 + 4 * np.log(3)
    )

    sentences, tags = [[["a"], ["b"]], [["b"]]], [["A", "B"], ["A"]]
    crf = CRF().fit(sentences, tags)
    found = [
        dict(zip(map(tuple, (p for p, _ in paths)), (s for _, s in paths), strict=True))
        for paths in crf.predict_n_best(sentences)
    ]
    assert selection.aic(crf, sentences, tags) == pytest.approx(
        8 - 2 * (found[0]["A", "B"] + found[1]["A",])
    )
    with pytest.raises(TypeError, match="no likelihood"):
        selection.aic(ComplementNB().fit([[1], [2]], [0, 1]), [[1], [2]], [0, 1])


def test_a_perfect_632_estimate_has_some_width():
    found = selection.bootstrap_632(
        MultinomialNB(), [[2, 0], [0, 2]] * 20, [0, 1] * 20, n_resamples=9
    )
    assert 0.9 < found.low < found.value == found.high == 1
