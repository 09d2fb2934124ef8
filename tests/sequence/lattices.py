"""Random lattices of awkward kinds, and every path through a small one."""

import itertools

import numpy as np

KINDS = ("plain", "ties", "peaked", "forbidden", "wide", "wide and forbidden", "masked")


def random_lattice(seed, kind, n_tokens, n_labels):
    """Emissions, transitions, start and end. Staying on one of the labels is always allowed."""
    rng = np.random.default_rng(seed)
    shapes = [(n_tokens, n_labels), (n_labels, n_labels), n_labels, n_labels]
    parts = [rng.normal(size=shape) for shape in shapes]
    if kind == "ties":
        parts = [part.round() for part in parts]
    if kind == "peaked":
        parts[0] *= 20
    if "wide" in kind:
        parts = [part * 10.0 ** rng.integers(0, 4) for part in parts]
    if "forbidden" in kind or kind == "masked":
        safe = rng.integers(n_labels)
        for part, spared in zip(parts, [np.s_[:, safe], (safe, safe), safe, safe], strict=True):
            barred = rng.random(part.shape) < rng.choice([0, 0.3, 0.7])
            barred[spared] = False
            part[barred] = -1e30 if kind == "masked" else -np.inf
    return parts


def every_path(emissions, transitions, start, end):
    """The allowed paths and their scores, best first, with ties read from the last token back."""
    n_tokens, n_labels = emissions.shape
    paths = np.array(list(itertools.product(range(n_labels), repeat=n_tokens)))[:, ::-1]
    scores = start[paths[:, 0]] + emissions[0, paths[:, 0]]
    for token in range(1, n_tokens):
        scores = scores + transitions[paths[:, token - 1], paths[:, token]]
        scores = scores + emissions[token, paths[:, token]]
    scores = scores + end[paths[:, -1]]
    order = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]
    return paths[order], scores[order]
