"""Scores of predictions against gold answers. ``fastnlpml.stats`` gives each its interval."""

from fastnlpml.metrics._confusion import confusion_matrix
from fastnlpml.metrics._information import cross_entropy, entropy, js_divergence, kl_divergence
from fastnlpml.metrics._metric import Metric
from fastnlpml.metrics._registry import get, score
from fastnlpml.metrics._spans import spans, tags

__all__ = [
    "Metric",
    "confusion_matrix",
    "cross_entropy",
    "entropy",
    "get",
    "js_divergence",
    "kl_divergence",
    "score",
    "spans",
    "tags",
]
