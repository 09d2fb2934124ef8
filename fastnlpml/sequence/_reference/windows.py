"""Adding each window's weights, one record at a time."""

import numpy as np

from fastnlpml.sequence._reference.keys import find_keys, hash_templates


def score_windows(
    values: np.ndarray,
    rows: np.ndarray,
    n_rows: int,
    shapes: tuple,
    slots: np.ndarray,
    layout: tuple,
) -> np.ndarray:
    starts, records, origins, spans, n_labels = layout
    keys, scores = hash_templates(values, *shapes), np.zeros(n_rows * n_labels)
    ids = find_keys(slots, keys.ravel()).reshape(keys.shape)
    for place, shape in np.argwhere(ids < len(starts) - 1):
        record = records[starts[ids[place, shape]] : starts[ids[place, shape] + 1]]
        is_dense = len(record) == spans[shape]
        offsets, weights = (np.arange(len(record)), record) if is_dense else record.reshape(-1, 2).T
        np.add.at(scores, place * n_labels + origins[shape] + offsets, weights.view(np.float32))
    return scores.reshape(n_rows, n_labels)[rows].ravel()
