"""Decoding any model's scores: the best path, the marginals and the n best paths."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastnlpml._arrays import offsets_from
from fastnlpml._checks import check_flag, check_integer
from fastnlpml._threads import map_blocks, progress_bar, ranges_by_size
from fastnlpml.sequence._lattice.lattice import Lattice

_SCORES_PER_BLOCK = 2**18
_MOST_TOKENS_PER_BLOCK = 2**15


def viterbi(
    emissions: ArrayLike,
    transitions: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
    progress: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the path with the highest score through each sequence.

    A path's score is the sum of its start, emission, transition and end scores, and ``-inf``
    forbids. A tie goes to the lowest last label, then the lowest label before it, and so on.

    The search is exact (Viterbi, 1967). It skips a label only when that is so far behind the best
    that none of its transitions can win, so it is fastest where the emissions are confident. Work
    is in float64, with the same bits in any batch. Sequences share the threads.

    Parameters
    ----------
    emissions : array of shape (n_tokens, n_labels)
        Each label's score at each token, with the sequences stacked.
    transitions : array of shape (n_labels, n_labels)
        ``transitions[i, j]`` scores the move from label i to label j.
    lengths : array of int, optional
        The number of tokens in each sequence. By default there is one sequence.
    start, end : array of shape (n_labels,), optional
        The scores of beginning and of finishing on each label.
    progress : bool
        Show a progress bar on a terminal.

    Returns
    -------
    labels : array of shape (n_tokens,)
    scores : array of shape (n_sequences,)
        An empty sequence scores 0.

    Raises
    ------
    ValueError
        If every path of a sequence is forbidden, or for NaN, ``+inf`` or a sum above float64's
        largest. A path whose sum is below float64's lowest counts as forbidden.

    Examples
    --------
    >>> from fastnlpml.sequence import viterbi
    >>> viterbi([[1, 0], [0, 2], [3, 0]], [[0, -1.5], [0, 0]], lengths=[2, 1])
    (array([1, 1, 0]), array([2., 3.]))
    """
    scores, lattice = _checked(emissions, transitions, start, end)
    offsets = check_lengths(lengths, len(scores))
    labels = np.empty(len(scores), np.int64)

    def decode(tokens: slice, block: np.ndarray, first: int) -> np.ndarray:
        labels[tokens], totals = lattice.viterbi(_float64(scores[tokens]), block, first)
        return totals

    return labels, map_sequences(decode, offsets, lattice.n_labels, progress)


def forward_backward(
    emissions: ArrayLike,
    transitions: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
    progress: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Find each label's probability at each token, where a path's is ``exp(score) / Z``.

    The parameters are those of `viterbi`. It multiplies scaled probabilities (Rabiner, 1989), and
    where underflow could matter it redoes the sequence in logs, which is several times slower.
    Marginals are right to rounding, except that one below 1e-90 may be off by that much. Forbid
    with ``-inf``: a mask such as -1e4 gives the same results, but more often by the slow route.

    Returns
    -------
    marginals : array of shape (n_tokens, n_labels)
        Each row sums to 1.
    log_z : array of shape (n_sequences,)
        The log of the sum of ``exp(score)`` over all paths. It is 0 for an empty sequence.

    Examples
    --------
    >>> import numpy as np
    >>> from fastnlpml.sequence import forward_backward
    >>> marginals, log_z = forward_backward(np.zeros((2, 2)), [[0, -np.inf], [0, 0]])
    >>> marginals.round(2).tolist(), np.exp(log_z).round(2).tolist()
    ([[0.33, 0.67], [0.67, 0.33]], [3.0])
    """
    scores, lattice = _checked(emissions, transitions, start, end)
    offsets = check_lengths(lengths, len(scores))
    marginals = np.empty(scores.shape)

    def add_up(tokens: slice, block: np.ndarray, first: int) -> np.ndarray:
        return lattice.marginals(_float64(scores[tokens]), block, first, marginals[tokens])[1]

    return marginals, map_sequences(add_up, offsets, lattice.n_labels, progress)


def n_best(
    emissions: ArrayLike,
    transitions: ArrayLike,
    *,
    n: int = 5,
    start: ArrayLike | None = None,
    end: ArrayLike | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Find the ``n`` best paths through one sequence, or all allowed paths if there are fewer.

    The other parameters, and the order of ties, are those of `viterbi`. A search that would
    need more than 4 GiB is refused.

    Returns
    -------
    paths : array of shape (n_paths, n_tokens)
    scores : array of shape (n_paths,)
        The best comes first.

    Examples
    --------
    >>> from fastnlpml.sequence import n_best
    >>> paths, scores = n_best([[1, 0], [0, 2]], [[0, -1.5], [0, 0]], n=3)
    >>> paths.tolist(), scores.tolist()
    ([[1, 1], [0, 1], [0, 0]], [2.0, 1.5, 1.0])
    """
    scores, lattice = _checked(emissions, transitions, start, end)
    return lattice.n_best(_float64(scores), check_integer(n, "n", 1))


def map_sequences(
    task: Callable[[slice, np.ndarray, int], np.ndarray],
    offsets: np.ndarray,
    n_labels: int,
    progress: bool,
) -> np.ndarray:
    """Join ``task(tokens, offsets, first sequence)`` over blocks: a number per sequence."""
    size = min(max(_SCORES_PER_BLOCK // n_labels, 1), _MOST_TOKENS_PER_BLOCK)
    with progress_bar(check_flag(progress, "progress"), "Decoding", len(offsets) - 1) as advance:

        def run(bounds: tuple[int, int]) -> np.ndarray:
            block = offsets[bounds[0] : bounds[1] + 1]
            totals = task(slice(block[0], block[-1]), block - block[0], bounds[0])
            advance(len(totals))
            return totals

        return np.concatenate([np.empty(0), *map_blocks(run, ranges_by_size(offsets, size))])


def check_lengths(lengths: Any, n_tokens: int) -> np.ndarray:
    """The offsets of sequences of these lengths, which must cover the tokens exactly."""
    if lengths is None:
        return np.array([0, n_tokens], np.int64)
    counts = real_array(lengths, "lengths")
    if counts.ndim != 1:
        raise ValueError(f"lengths has shape {counts.shape}. Pass a list, one number per sequence.")
    if not (valid := (counts >= 0) & (counts <= n_tokens) & (counts == np.floor(counts))).all():
        at = int(np.argmin(valid))
        raise ValueError(
            f"lengths[{at}] is {counts[at]}, but must be a whole number from 0 to the number of "
            f"tokens, {n_tokens:,}."
        )
    offsets = offsets_from(counts.astype(np.int64))
    if offsets[-1] != n_tokens:
        raise ValueError(
            f"lengths add up to {offsets[-1]:,}, but there are {n_tokens:,} tokens. "
            "Give the length of every sequence."
        )
    return offsets


def real_array(values: Any, name: str) -> np.ndarray:
    """An array of real numbers, in their own type so that a large one is not copied."""
    try:
        array = np.asarray(values)
        array = array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, but its type is {array.dtype}.")
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries. Fill them first.")
    return array


def _float64(scores: np.ndarray) -> np.ndarray:
    return np.require(scores, np.float64, ["C", "A"])


def _checked(emissions: Any, transitions: Any, start: Any, end: Any) -> tuple[np.ndarray, Lattice]:
    """The emissions' values are left to the kernels, which have to read them anyway."""
    moves = real_array(transitions, "transitions")
    if moves.ndim != 2 or moves.shape[0] != moves.shape[1] or not moves.size:
        raise ValueError(
            f"transitions has shape {moves.shape}, but must be (n_labels, n_labels), with at least "
            "one label."
        )
    n_labels = len(moves)
    scores = real_array(emissions, "emissions")
    scores = scores.reshape(0, n_labels) if scores.shape == (0,) else scores
    if scores.ndim != 2 or scores.shape[1] != n_labels:
        raise ValueError(
            f"emissions has shape {scores.shape}, but must be (n_tokens, {n_labels}) to match "
            "transitions. Stack the sequences' rows, and pass their lengths."
        )
    edges = [
        None if edge is None else _check_scores(edge, name, (n_labels,))
        for name, edge in (("start", start), ("end", end))
    ]
    return scores, Lattice(_check_scores(moves, "transitions", moves.shape), *edges)


def _check_scores(values: Any, name: str, shape: tuple[int, ...]) -> np.ndarray:
    scores = real_array(values, name).astype(np.float64, copy=False)
    if scores.shape != shape:
        raise ValueError(f"{name} has shape {scores.shape}, but must be {shape}: one per label.")
    if not (valid := scores < np.inf).all():
        place = np.argwhere(~valid)[0].tolist()
        raise ValueError(
            f"{name}{place} is {scores[tuple(place)]}. Scores must be finite, or -inf to forbid."
        )
    return scores
