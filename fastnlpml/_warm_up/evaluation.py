"""Metrics, intervals and tests."""

import numpy as np

from fastnlpml import metrics, stats
from fastnlpml._warm_up import cyclic_labels


def run(texts: list[str]) -> None:
    _resample(texts)
    _score_sentences(texts)
    _score_numbers(texts)


def _resample(texts: list[str]) -> None:
    values = np.sqrt(np.arange(len(texts)))
    for groups in (None, cyclic_labels(50)):
        for statistic in ("mean", "std", "median", np.ptp):
            stats.bootstrap(values, statistic, n_resamples=20, groups=groups, random_state=0)
        for n_classes in (2, 100):
            gold, predicted = cyclic_labels(n_classes), cyclic_labels(n_classes + 1)
            stats.confidence_interval(
                "macro_f1", gold, predicted, n_resamples=20, groups=groups, random_state=0
            )
    stats.report(cyclic_labels(5), cyclic_labels(4), n_resamples=20, random_state=0)
    systems = {"a": np.cos(values), "b": np.sin(values)}
    for metric in ("mae", "pearson", "spearman"):
        stats.compare(metric, values, systems, n_resamples=20, random_state=0)
    many = {shift: np.cos(values + shift) for shift in range(8)}
    stats.compare("mae", values, many, n_resamples=20, random_state=0)


def _score_sentences(texts: list[str]) -> None:
    for name in ("span_f1", "token_accuracy", "segmentation_f1"):
        metrics.score(name, [["B", "I", "O"]], [["B", "I", "O"]])


def _score_numbers(texts: list[str]) -> None:
    for name in ("roc_auc", "pearson", "spearman"):
        stats.confidence_interval(
            name, cyclic_labels(2), cyclic_labels(7), n_resamples=20, random_state=0
        )
