"""Span F1, beside seqeval."""

import numpy as np
from seqeval.metrics import f1_score

from fastnlpml import metrics
from tests import corpora


def gold_and_systems():
    if corpora.available():
        systems = [corpora.wnut_tags(f"submissions/{name}") for name in corpora.WNUT_SYSTEMS]
        return corpora.wnut_tags("test.conll"), systems
    rng, names = np.random.default_rng(0), ["O"] * 50 + ["B-group", "I-group", "B-person"]
    gold = rng.choice(names, (1_287, 18))
    noise = rng.choice(names, (7, *gold.shape))
    return gold.tolist(), np.where(rng.random(noise.shape) < 0.5, gold, noise).tolist()


def test_span_f1(job):
    gold, systems = gold_and_systems()
    job(
        "Span F1 of the seven WNUT-17 submissions",
        ours=lambda: [metrics.score("span_f1", gold, system) for system in systems],
        peers={"seqeval f1_score": lambda: [f1_score(gold, system) for system in systems]},
        check=np.testing.assert_allclose,
        reference=True,
    )
