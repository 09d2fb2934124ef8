"""List Viterbi: keep the n best paths into every label."""

import numpy as np

Scored = tuple[float, list[int]]


def ranked_paths(
    emissions: np.ndarray, leaving: np.ndarray, arriving: np.ndarray, leads: np.ndarray, n: int
) -> tuple[np.ndarray, np.ndarray]:
    def best_into(label: int, kept: list[Scored]) -> list[Scored]:
        moved = [(score + arriving[label, path[-1]], path) for score, path in kept]
        return sorted((pair for pair in moved if pair[0] > -np.inf), key=lambda pair: -pair[0])[:n]

    length, n_labels = emissions.shape
    kept = [(leaving[n_labels, label] + emissions[0, label], [label]) for label in range(n_labels)]
    for row in emissions[1:]:
        kept = [
            (score + row[label], [*path, label])
            for label in range(n_labels)
            for score, path in best_into(label, kept)
        ]
    kept = best_into(n_labels, kept)
    paths = np.array([path for _, path in kept], np.int64).reshape(-1, length)
    return paths, np.array([score for score, _ in kept], np.float64)
