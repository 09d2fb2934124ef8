"""Each token's score for each label, from a model's sparse weights."""

import numpy as np

from fastnlpml._runtime.jit import kernel
from fastnlpml._runtime.machine import prefetch
from fastnlpml._runtime.vector import convert, fma, load, splat, store

LANES = 8
_AHEAD = 24


@kernel
def emission_scores(
    indptr: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    entries: np.ndarray,
    dense: np.ndarray,
    n_labels: int,
) -> np.ndarray:
    """scores[token, label] = the sum of value * weight over the token's attributes.

    ``entries[a]`` is (row of ``dense``, label, the bits of a float32 weight): a's weights
    are that row plus that one weight. Most attributes have a single weight, and point to a row of
    zeros, so there is no branch to mispredict. ``dense`` is padded to a multiple of LANES.
    """
    n_tokens, width = len(indptr) - 1, dense.shape[1]
    scores, singles = np.zeros(n_tokens * n_labels + LANES), entries.view(np.float32)
    for token in range(n_tokens):
        first, last = np.uintp(indptr[token]), np.uintp(indptr[token + 1])
        for lane in range(0, width, LANES):
            total = splat(0.0, LANES)
            for at in range(first, last):
                row = convert(load(dense, entries[ids[at], 0] * width + lane, LANES), np.float64)
                total = fma(row, np.float64(values[at]) if len(values) else 1.0, total)
            store(scores, token * n_labels + lane, total)
        for at in range(first, last):
            prefetch(
                entries, 3 * np.int64(ids[np.uintp(min(np.int64(at) + 2 * _AHEAD, len(ids) - 1))])
            )
            prefetch(
                dense, entries[ids[np.uintp(min(np.int64(at) + _AHEAD, len(ids) - 1))], 0] * width
            )
            weight = np.float64(singles[ids[at], 2]) * (values[at] if len(values) else 1.0)
            scores[np.uintp(token * n_labels + entries[ids[at], 1])] += weight
    return scores[: n_tokens * n_labels].reshape(n_tokens, n_labels)
