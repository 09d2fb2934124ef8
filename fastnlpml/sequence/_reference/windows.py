"""Adding each window's weights, one record at a time."""

import numpy as np


def push_windows(
    ids: np.ndarray,
    starts: np.ndarray,
    records: np.ndarray,
    origins: np.ndarray,
    spans: np.ndarray,
    n_labels: int,
    scores: np.ndarray,
) -> None:
    for place, shape in np.argwhere(ids < len(starts) - 1):
        record = records[starts[ids[place, shape]] : starts[ids[place, shape] + 1]]
        is_dense = len(record) == spans[shape]
        offsets, weights = (np.arange(len(record)), record) if is_dense else record.reshape(-1, 2).T
        np.add.at(scores, place * n_labels + origins[shape] + offsets, weights.view(np.float32))
