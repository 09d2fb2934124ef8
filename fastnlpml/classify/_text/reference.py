"""A linear classifier over TF-IDF, as the textbook has it (Manning et al., 2008, chapter 6)."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax


def class_probabilities(
    counts: np.ndarray,
    sublinear: bool,
    idf: np.ndarray | float,
    norm: int | None,
    threshold: float | None,
    weights: np.ndarray,
    bias: np.ndarray,
) -> np.ndarray:
    """From dense (n_texts, n_terms) counts. ``norm`` is 1, 2 or None."""
    tf = np.where(counts > 0, 1 + np.log(np.maximum(counts, 1)), 0) if sublinear else counts
    X = tf * idf
    if norm:
        X = X / np.maximum(np.linalg.norm(X, norm, axis=1, keepdims=True), 1e-300)
    if threshold is not None:
        X = (threshold < X).astype(float)
    return softmax(X @ weights + bias, axis=1)


def has_near_tie(scores: np.ndarray, offsets: np.ndarray) -> bool:
    n_terms, (second, top) = np.diff(offsets), np.sort(scores)[:, -2:].T
    with np.errstate(invalid="ignore"):
        is_clear = top - second > (n_terms + 2) * 2.0**-50 * abs(top)
    return bool(np.any((n_terms > 1) & ~is_clear))


def scale_scores(scores: np.ndarray, shares: np.ndarray, scaling: tuple[float, ...]) -> None:
    temperature, usual_lead, flattening, sure_lead, familiar_share = scaling
    for row, share in zip(scores, shares, strict=True):
        full = np.r_[0, row] if len(row) == 1 else row
        lead, chance = full.max() - full.mean(), 1 / len(full)
        factor = (usual_lead / (lead or usual_lead)) ** flattening / temperature
        if familiar_share:
            factor *= min(max(share, 1e-3) / familiar_share, 1)
        support = np.clip(lead * share / sure_lead, 1e-6, 1) if sure_lead else 1
        cap = chance + (1 - chance) * (2 * support**0.5 + support**12) / 3
        if softmax(factor * full).max() > cap and support < 1:
            factor = brentq(lambda f, s, p: softmax(f * s).max() - p, 0, factor, (full, cap), 1e-15)
        row *= factor
