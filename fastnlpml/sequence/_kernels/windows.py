"""Adding the weights of templates that read the same window at different distances."""

import numpy as np

from fastnlpml._runtime.jit import kernel
from fastnlpml._runtime.machine import prefetch
from fastnlpml._runtime.vector import convert, load, store

N_TAGS = 4
_AHEAD = 16


@kernel
def add_windows(
    scores: np.ndarray, places: np.ndarray, ids: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> None:
    """scores[token] += weights[ids[places[token] + rows[t]], t], summed over templates t.

    ``weights`` is (n_windows + 1, n_templates, N_TAGS), and any larger id reads its last entry.
    """
    unknown, width = len(weights) - 1, len(rows) * N_TAGS
    for token in range(len(places)):
        coming = min(int(ids[np.uintp(min(places[token] + _AHEAD, len(ids) - 1))]), unknown)
        prefetch(weights, coming * width)
        prefetch(weights, coming * width + width - 1)
        total = load(scores, token * N_TAGS, N_TAGS)
        for template in range(len(rows)):
            window = min(int(ids[np.uintp(places[token] + rows[template])]), unknown)
            own = load(weights, window * width + template * N_TAGS, N_TAGS)
            total = total + convert(own, np.float64)
        store(scores, token * N_TAGS, total)
