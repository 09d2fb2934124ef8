"""Seeded texts for tests that need more than a few."""

import numpy as np


def zipf_texts(n_texts, length=60, seed=0, n_topics=3):
    """Texts of Zipf-distributed words, and labels. Each label has some words of its own."""
    rng = np.random.default_rng(seed)
    stems = np.array(["w", "Wé", "слово", "a_rather_long_word"])
    labels, texts = rng.integers(n_topics, size=n_texts), []
    for label in labels:
        ranks = rng.zipf(1.3, rng.integers(2 * length)) % 20_000
        ranks = np.where(ranks > 20, ranks // n_topics * n_topics + label, ranks)
        texts.append(" ".join(np.strings.add(stems[ranks % 4], ranks.astype(str))))
    return texts, [f"topic {label}" for label in labels]
