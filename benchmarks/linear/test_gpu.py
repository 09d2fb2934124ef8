"""Logistic regression on a GPU, transfers included, beside our own threads."""

import numpy as np
import pytest
from scipy import sparse

from benchmarks.linear.test_logistic_regression import matrix
from fastnlpml.linear import LogisticRegression
from tests.devices import why_no_gpu
from tests.linear.problems import objective

pytestmark = pytest.mark.skipif(bool(why_no_gpu()), reason="needs a GPU and the cuda extra")

REPEATS = 40


def test_multinomial(job):
    X, y = matrix("20newsgroups", "TF-IDF")
    many, labels = sparse.vstack([X] * REPEATS, format="csr"), np.tile(y, REPEATS)

    def value(model):
        return objective(model, X, y, REPEATS)

    job(
        f'`LogisticRegression(device="cuda")`, 20 Newsgroups TF-IDF repeated {REPEATS} times',
        ours=lambda: LogisticRegression(device="cuda").fit(many, labels),
        peers={"fastnlpml on the CPU, all threads": lambda: LogisticRegression().fit(many, labels)},
        check=lambda ours, theirs: value(ours) == pytest.approx(value(theirs), rel=1e-4),
        quality={"objective": value},
    )
