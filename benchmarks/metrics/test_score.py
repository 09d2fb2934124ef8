"""One score, beside scikit-learn."""

import math

import numpy as np
from sklearn.metrics import f1_score

from benchmarks import data
from fastnlpml import metrics


def test_macro_f1(job):
    gold = list(data.labelled("20newsgroups", "test")[1])
    rng = np.random.default_rng(0)
    predicted = np.where(rng.random(len(gold)) < 0.85, gold, rng.permutation(gold)).tolist()
    job(
        "Macro-F1 of the labels of 20 Newsgroups test",
        ours=lambda: metrics.score("macro_f1", gold, predicted),
        peers={"scikit-learn f1_score": lambda: f1_score(gold, predicted, average="macro")},
        check=math.isclose,
    )
