"""Metrics of probabilities, numbers and rankings, beside scikit-learn, SciPy and trec_eval."""

import math

import numpy as np
import pytrec_eval
import scipy.stats
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from fastnlpml import metrics, stats


def test_auc(job):
    rng = np.random.default_rng(0)
    gold = rng.integers(20, size=7_500)
    predicted = softmax(rng.normal(size=(len(gold), 20)) + 3 * np.eye(20)[gold], axis=1)
    job(
        "AUC, one against the rest, of 7,500 generated items in 20 classes",
        ours=lambda: metrics.score("roc_auc", gold, predicted),
        peers={
            "scikit-learn roc_auc_score": lambda: roc_auc_score(gold, predicted, multi_class="ovr")
        },
        check=math.isclose,
    )


def interval_job(job, title, name, gold, predicted, peer, statistic):
    options = {"n_resamples": 500, "method": "percentile", "random_state": 0}

    def ours():
        estimate = stats.confidence_interval(name, gold, predicted, **options)
        return estimate.low, estimate.high

    def theirs():
        result = scipy.stats.bootstrap(
            (gold, predicted), statistic, paired=True, batch=100, **options
        )
        return result.confidence_interval

    job(
        f"Interval of {title}, 5,000 generated items, 500 resamples",
        ours=ours,
        peers={peer: theirs},
        check=lambda ends, other: np.allclose(ends, other, atol=0.15 * np.ptp(ends), rtol=0),
    )


def test_auc_interval(job):
    rng = np.random.default_rng(0)
    gold = rng.integers(2, size=5_000)
    predicted = rng.normal(2.0 * gold)
    peer = "scipy bootstrap of roc_auc_score"
    interval_job(job, "AUC", "roc_auc", gold, predicted, peer, roc_auc_score)


def test_spearman_interval(job):
    rng = np.random.default_rng(0)
    gold = rng.integers(26, size=5_000) / 5

    def statistic(x, y):
        return scipy.stats.spearmanr(x, y).statistic

    peer = "scipy bootstrap of spearmanr"
    interval_job(job, "Spearman's rho", "spearman", gold, rng.normal(gold), peer, statistic)


def test_map(job):
    rng, names = np.random.default_rng(0), np.array([f"d{number}" for number in range(3_000)])
    gold = [dict.fromkeys(rng.choice(names, 30).tolist(), 1) for _ in range(200)]
    predicted = [rng.permutation(names)[:1_000].tolist() for _ in gold]
    judged = {str(query): grades for query, grades in enumerate(gold)}
    run = {str(q): {d: -float(r) for r, d in enumerate(row)} for q, row in enumerate(predicted)}

    def peer():
        results = pytrec_eval.RelevanceEvaluator(judged, ["map"]).evaluate(run)
        return np.mean([result["map"] for result in results.values()])

    job(
        "MAP of 200 generated queries, 1,000 documents each",
        ours=lambda: metrics.score("map", gold, predicted),
        peers={"pytrec-eval-terrier map": peer},
        check=math.isclose,
    )
