"""Lazy stochastic gradient steps, beside eager ones."""

import numpy as np
import pytest

from fastnlpml._arrays import Rows
from fastnlpml.linear import SGDClassifier
from fastnlpml.linear._sgd import kernels, reference
from fastnlpml.linear._sgd.kernels import SGDState, Targets
from fastnlpml.linear._solvers.lanes import lane_rows, lanes_for
from tests.equivalence import assert_equivalent, assert_same

RNG = np.random.default_rng(0)
DENSE = RNG.normal(size=(30, 24)) * (RNG.random((30, 24)) < 0.5) * (np.arange(30) != 3)[:, None]
WEIGHTS = RNG.random(30)
MATRICES = pytest.mark.parametrize("X", [DENSE, Rows.from_dense(DENSE)], ids=["dense", "sparse"])


def fresh_start(width):
    rng, size = np.random.default_rng(1), 24 * lanes_for(width)
    targets = Targets(
        np.empty(0),
        rng.integers(256, size=(1, 30), dtype=np.uint8),
        WEIGHTS,
        rng.random((2, width)),
    )
    state = SGDState(*np.zeros((3, size)), *np.zeros((2, width)), np.array([1.0, 1, 0, 0, 1]))
    losses, norms, order = np.zeros(width), np.zeros((2, 8)), rng.integers(30, size=25)
    return order, targets, state, losses, norms


def run(module, X, width, rule):
    order, targets, state, losses, norms = fresh_start(width)
    while len(order):
        order = order[module.sweep(lane_rows(X, np.float32), order, targets, rule, state, losses) :]
        module.flush(state, norms)
    return state, losses, norms


@MATRICES
@pytest.mark.parametrize("width", [1, 3, 8])
@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "elasticnet", "alpha": 0.05, "average": 4},
        {"loss": "log_loss", "penalty": "l1", "alpha": 0.01, "learning_rate": "invscaling"},
        {"loss": "huber", "alpha": 7, "eta0": 0.1, "learning_rate": "constant", "average": True},
        {"alpha": 20, "eta0": 0.1, "learning_rate": "constant", "average": True},
        {"learning_rate": "pa1", "eta0": 0.1},
        {"learning_rate": "pa2"},
    ],
    ids=["elastic", "l1", "rescaling", "erasing", "pa1", "pa2"],
)
def test_lazy_steps_equal_eager_ones(X, width, options):
    rule = SGDClassifier(**options)._rule(X)
    assert_same(run(kernels, X, width, rule), run(reference, X, width, rule))


def test_one_sweep_and_the_flush_of_its_lazy_weights():
    rule = SGDClassifier(penalty="elasticnet", alpha=0.05, average=4)._rule(DENSE)
    order, targets, state, losses, norms = fresh_start(3)
    arguments = lane_rows(DENSE, np.float32), order, targets, rule, state, losses
    assert_equivalent(kernels.sweep, *arguments, view=lambda n_done, *given: (n_done, given[-1]))
    kernels.sweep(*arguments)
    assert_equivalent(kernels.flush, state, norms)


@pytest.mark.parametrize("name", SGDClassifier._losses)
def test_slopes_are_finite_differences(name):
    rule, evaluate = SGDClassifier(name)._rule(DENSE), kernels.loss_and_slope.py_func
    for target in (-1.0, 1.0):
        for score in np.linspace(-3.03, 3.01, 60):
            low, here, high = (
                evaluate(rule.loss, rule.threshold, target, score + h) for h in (-1e-6, 0, 1e-6)
            )
            assert here[1] == pytest.approx((high[0] - low[0]) / 2e-6, abs=1e-7)
            assert_same(here, reference.loss_and_slope(rule.loss, rule.threshold, target, score))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_decay_weights(dtype):
    weights = DENSE.ravel().astype(dtype)
    assert_equivalent(kernels.decay_weights, weights, 0.3, np.zeros_like(weights))


@pytest.mark.parametrize("size", [0, 1, 300])
def test_number_columns(size):
    indices, places = (RNG.integers(90, size=n, dtype=np.uint32) for n in (size, 90))
    arguments = indices, places, *np.zeros((2, size), np.uint32)
    assert_equivalent(
        kernels.number_columns, *arguments, view=lambda n, *given: (given[2], given[3][:n])
    )
