"""A CRF's negative log-likelihood and its gradient.

A frequent attribute is spread into a dense row, which vectors add at once. Each occurrence of a
rare one is listed pair by pair, so that its loop has no branch.
"""

from typing import NamedTuple

import numpy as np

from fastnlpml._runtime.pool import map_blocks, ranges_by_size
from fastnlpml.sequence._attributes import Attributes
from fastnlpml.sequence._crf_layout import CRFLayout
from fastnlpml.sequence._kernels.crf import log_likelihood
from fastnlpml.sequence._kernels.crf_lattice import LANES
from fastnlpml.sequence._kernels.crf_weights import add_at, split_attributes

BLOCKS_AT_ONCE = 16  # each has its own dense gradient
FEWEST_TOKENS, MOST_TOKENS = 1 << 13, 1 << 18  # in a block


class _Block(NamedTuple):
    offsets: np.ndarray
    codes: np.ndarray
    dense: tuple[np.ndarray, ...]  # indptr, each occurrence's row, values
    rare: tuple[np.ndarray, ...]  # indptr, each listed pair's weight, its label, values


class CRFObjective(CRFLayout):
    def __init__(
        self,
        attributes: Attributes,
        n_attributes: int,
        codes: np.ndarray,
        n_labels: int,
        has_transitions: bool,
    ) -> None:
        indptr, ids, values, offsets = attributes
        super().__init__(attributes, n_attributes, codes, n_labels, has_transitions)
        self._width = -(-n_labels // LANES) * LANES

        size = min(max(-(-len(codes) // BLOCKS_AT_ONCE), FEWEST_TOKENS), MOST_TOKENS)
        ranges, n_pairs = ranges_by_size(offsets, size), np.diff(self._starts)
        # A dense row costs every block a pass over it; a listed pair costs each occurrence a step.
        is_dense = 16 * self._uses * (n_pairs - 1) > self._width * len(ranges)
        rows = np.where(is_dense, np.cumsum(is_dense) - 1, -1).astype(np.int32)
        self._dense_pairs = np.flatnonzero(np.repeat(is_dense, n_pairs))
        self._cells = np.repeat(rows[is_dense], n_pairs[is_dense]) * np.int64(self._width)
        self._cells += self._labels[self._dense_pairs]
        self._dense = np.zeros((np.count_nonzero(is_dense), self._width), np.float32)

        def block(sentences: tuple[int, int]) -> _Block:
            own = offsets[sentences[0] : sentences[1] + 1]
            tokens = indptr[own[0] : own[-1] + 1]
            dense, rare = split_attributes(tokens, ids, values, rows, self._starts, self._labels)
            return _Block(own - own[0], codes[own[0] : own[-1]], dense, rare)

        self._blocks = map_blocks(block, ranges)

    def __call__(self, weights: np.ndarray, gradient: np.ndarray) -> float:
        """The loss at float32 weights. Fills in its float64 gradient."""
        self._dense.ravel()[self._cells] = weights[self._dense_pairs]
        transitions = np.zeros((self._n_labels, self._width), np.float32)
        transitions[self._moves] = weights[len(self._labels) :]

        def differentiate(block: _Block) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
            loss, by_cell, by_listed, by_move = log_likelihood(
                *block, self._dense, weights, transitions
            )
            return loss, by_cell.take(self._cells), by_listed, by_move

        gradient.fill(0)
        total, by_dense_pair = 0.0, np.zeros(len(self._cells))
        for first in range(0, len(self._blocks), BLOCKS_AT_ONCE):
            blocks = self._blocks[first : first + BLOCKS_AT_ONCE]
            for block, (loss, by_cell, by_listed, by_move) in zip(
                blocks, map_blocks(differentiate, blocks), strict=True
            ):
                total += loss
                by_dense_pair += by_cell
                add_at(gradient, block.rare[1], by_listed)
                gradient[len(self._labels) :] += by_move[self._moves]
        gradient[self._dense_pairs] = by_dense_pair
        return total if np.isfinite(total) else np.inf
