"""Tuning a reranker. No peer installs with pip, so the yardstick is the NumPy reference."""

import numpy as np
import pytest

from benchmarks import data
from fastnlpml import metrics, selection


def n_best_lists(n_lists, n_best):
    """Systems' translations with words dropped. Features: noisy counts of those, and length."""
    (gold, systems), rng = data.wmt22(), np.random.default_rng(0)
    outputs, hypotheses, features = list(systems.values()), [], []
    for at in range(n_lists):
        rows = [outputs[rank % len(outputs)][at].split() for rank in range(n_best)]
        kept = [np.array(words, object)[rng.random(len(words)) > 0.15] for words in rows]
        lengths = np.array([len(words) for words in kept])
        dropped = np.array([len(words) for words in rows]) - lengths
        hints = dropped[:, None] * np.linspace(-1, 1, 9) + rng.normal(0, 3, (n_best, 9))
        features.append(np.column_stack([hints, lengths]))
        hypotheses.append(list(map(" ".join, kept)))
    return np.array(features), hypotheses, gold[:n_lists]


@pytest.mark.parametrize("method", ["mert", "risk"])
def test_tune_weights(job, method):
    features, hypotheses, gold = n_best_lists(300, 100)

    def bleu(weights):
        best = (features @ weights).argmax(axis=1)
        return metrics.score("bleu", gold, [r[at] for r, at in zip(hypotheses, best, strict=True)])

    few = features[:20], hypotheses[:20], gold[:20]
    options = {"method": method, "n_restarts": 3}
    job(
        f"`tune_weights` by {method}, 300 lists of 100, 10 features, 3 restarts",
        ours=lambda: selection.tune_weights(features, hypotheses, gold, **options),
        peers={},
        check=lambda ours, other: np.allclose(ours, other, atol=1e-4),
        reference=lambda: selection.tune_weights(*few, method=method, n_restarts=0, max_iter=3),
        quality={"BLEU": bleu},
    )
