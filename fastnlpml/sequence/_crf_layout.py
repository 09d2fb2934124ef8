"""Which weights a CRF has, on any device.

They are the (attribute, label) pairs seen in training, in order of attribute, and then the
transitions seen.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fastnlpml.sequence._attributes import Attributes
from fastnlpml.sequence._kernels.crf_weights import count_pairs
from fastnlpml.sequence._sentences import OPEN
from fastnlpml.sequence._weights import StateWeights


class CRFLayout(ABC):
    def __init__(
        self,
        attributes: Attributes,
        n_attributes: int,
        codes: np.ndarray,
        n_labels: int,
        has_transitions: bool,
    ) -> None:
        indptr, ids, values, offsets = attributes
        self._n_labels = n_labels
        by_label = np.argsort(codes, kind="stable")[np.count_nonzero(codes == OPEN) :]
        self._starts, self._labels, squares, self._uses = count_pairs(
            indptr, ids, values, codes, by_label, n_attributes
        )
        moves = _count_moves(codes, offsets, n_labels) * has_transitions
        self._moves = np.nonzero(moves)
        self.squared_values = np.concatenate([squares, moves[self._moves]])

    @abstractmethod
    def __call__(self, weights: Any, gradient: Any) -> float:
        """The loss at float32 weights. Fills in its float64 gradient."""

    def model(self, weights: np.ndarray) -> tuple[StateWeights, np.ndarray]:
        """The state weights and the matrix of transitions."""
        states, transitions = weights[: len(self._labels)], np.zeros((self._n_labels,) * 2)
        transitions[self._moves] = weights[len(self._labels) :]
        return StateWeights(
            self._starts, self._labels, states.astype(np.float32), self._n_labels
        ), transitions


def _count_moves(codes: np.ndarray, offsets: np.ndarray, n_labels: int) -> np.ndarray:
    """How often each label follows each. An open label counts a share for every label."""
    within = np.ones(len(codes) + 1, bool)
    within[offsets] = False
    before, after = (part[within[1:-1]].astype(np.int64) + 1 for part in (codes[:-1], codes[1:]))
    counts = np.bincount(before * (n_labels + 1) + after, minlength=(n_labels + 1) ** 2)
    counts = counts.reshape(n_labels + 1, n_labels + 1)  # row and column 0 are for OPEN
    return counts[1:, 1:] + (counts[:1, 1:] + counts[1:, :1] + counts[0, 0] / n_labels) / n_labels
