"""Viterbi's algorithm (1967): the best path through each lattice.

    best[t, j] = max_i(best[t - 1, i] + transition[i, j]) + emission[t, j]

``leaving[i]`` holds the transitions from label i, and ``arriving[j]`` those into j. The last
row of ``leaving`` is the start, and that of ``arriving`` the end. Both are padded with -inf.
"""

import numpy as np

from fastnlpml._compile import (
    Constant,
    In,
    In2D,
    fma,
    greater_mask,
    inline,
    kernel,
    load,
    max_lanes,
    maximum,
    prefetch,
    splat,
    store,
    trailing_zeros,
)
from fastnlpml.sequence._lattice.kernels.rows import (
    DOUBLE,
    LANES,
    best_sum,
    load_scores,
    longest,
    padded_tail,
)

FEW_LABELS = 4
_ALL_LANES = np.uint64(2**LANES - 1)
_AHEAD = 256  # scores
_SLACK = 2.0**-48  # of a score: more than its rounding, so a label that is ruled out cannot tie
_TINY = np.finfo(np.float64).tiny


@kernel
def pruning_margins(leaving: In2D[np.float64]) -> np.ndarray:
    """leads[b, i] >= max_j(transition[i, j] - transition[b, j]), and not negative.

    Once label b is further ahead of label i than this, i is the best predecessor of no label.
    """
    n_labels, width = len(leaving) - 1, leaving.shape[1]
    margins = np.zeros((n_labels, width))
    for leader in range(n_labels):
        for rival in range(n_labels):
            most = splat(0.0, LANES)
            for lane in range(0, width, LANES):
                own = load(leaving, leader * width + lane, LANES)
                own -= maximum(own * _SLACK, own * -_SLACK)
                # One that both lack gives NaN, which maximum passes over.
                most = maximum(load(leaving, rival * width + lane, LANES) - own, most)
            margins[leader, rival] = max_lanes(most) * (1 + _SLACK)
    return margins


@inline
def best_predecessor(best: np.ndarray, row: int, arriving: np.ndarray, label: int) -> int:
    """The lowest i with the highest best[row, i] + transition[i, label]."""
    width = arriving.shape[1]
    top = best_sum(best, row, arriving, label)
    for word in range(0, width, 64):
        lower = np.uint64(0)
        for lane in range(word, min(word + 64, width), LANES):
            sums = load(best, row * width + lane, LANES)
            sums += load(arriving, label * width + lane, LANES)
            lower |= greater_mask(top, sums) << np.uint64(lane - word)
        if ~lower:
            return min(word + trailing_zeros(~lower), len(arriving) - 2)
    return 0


@inline
def _best_contender(
    best: np.ndarray, row: int, contenders: np.ndarray, arriving: np.ndarray, label: int
) -> int:
    """As `best_predecessor`, among the labels that were not ruled out."""
    top, found = -np.inf, np.uint64(0)
    for word in range(contenders.shape[1]):
        left = contenders[row, word]
        while left:
            rival = np.uint64(64 * word + trailing_zeros(left))
            score = best[row, rival] + arriving[label, rival]
            top, found = (score, rival) if score > top else (top, found)
            left &= left - np.uint64(1)
    return np.int64(found)


@inline
def _mark_contenders(
    best: np.ndarray, row: int, top: float, margins: np.ndarray, contenders: np.ndarray
) -> None:
    """Set a bit for each label of a row that the leader does not rule out."""
    width, leader = best.shape[1], 0
    for word in range(0, width, 64):
        lower = np.uint64(0)
        for lane in range(word, min(word + 64, width), LANES):
            scores = load(best, row * width + lane, LANES)
            lower |= greater_mask(top, scores) << np.uint64(lane - word)
        if ~lower:
            leader = word + trailing_zeros(~lower)
            break
    floor = top - max(abs(top) * _SLACK, _TINY)
    for word in range(0, width, 64):
        kept = np.uint64(0)
        for lane in range(word, min(word + 64, width), LANES):
            reach = load(best, row * width + lane, LANES)
            reach += load(margins, leader * width + lane, LANES)  # NaN, so not kept, for -inf + inf
            kept |= greater_mask(reach, floor) << np.uint64(lane - word)
        contenders[row, word >> 6] = kept


@inline
def _extend(
    best: np.ndarray, row: int, leaving: np.ndarray, contenders: np.ndarray, lanes: Constant
) -> None:
    """best[row + 1, j] = max over contenders i of best[row, i] + transition[i, j].

    Three vectors stay in registers. Past the row's end, they overlap the last one.
    """
    width = best.shape[1]
    for lane in range(0, width, 3 * lanes):
        last = width - lanes
        a, b, c = min(lane, last), min(lane + lanes, last), min(lane + 2 * lanes, last)
        top_a = top_b = top_c = splat(-np.inf, lanes)
        for word in range(contenders.shape[1]):
            left = contenders[row, word]
            while left:
                label = 64 * word + trailing_zeros(left)
                score, start = best[row, np.uint64(label)], label * width
                top_a = maximum(top_a, load(leaving, start + a, lanes) + score)
                top_b = maximum(top_b, load(leaving, start + b, lanes) + score)
                top_c = maximum(top_c, load(leaving, start + c, lanes) + score)
                left &= left - np.uint64(1)
        store(best, (row + 1) * width + a, top_a)
        store(best, (row + 1) * width + b, top_b)
        store(best, (row + 1) * width + c, top_c)


@inline
def fill_best(
    emissions: np.ndarray,
    tail: np.ndarray,
    first: int,
    length: int,
    leaving: np.ndarray,
    margins: np.ndarray,
    contenders: np.ndarray,
    best: np.ndarray,
) -> bool:
    """Fill ``best`` for one sequence that is not empty. False means a NaN or +inf was met.

    ``contenders`` has a row of 64-bit words for each token, with a bit for each label.
    """
    n_labels, width = emissions.shape[1], leaving.shape[1]
    for lane in range(0, width, LANES):
        store(best, lane, load(leaving, n_labels * width + lane, LANES))
    for row in range(length):
        tops, faults = splat(-np.inf, LANES), splat(0.0, LANES)
        start = (first + row) * n_labels
        ahead, is_inside = start + _AHEAD, start + width <= emissions.size
        for lane in range(0, width, LANES):
            prefetch(emissions, ahead + lane)
            scores = load(best, row * width + lane, LANES)
            if is_inside:
                scores += load(emissions, start + lane, LANES)
            else:
                scores += load_scores(emissions, tail, start + lane)
            store(best, row * width + lane, scores)
            tops = maximum(tops, scores)
            faults = fma(maximum(0.0, scores), 0.0, faults)  # NaN after a NaN or +inf
        if greater_mask(1.0, faults) != _ALL_LANES:
            return False
        if row + 1 == length:
            break
        _mark_contenders(best, row, max_lanes(tops), margins, contenders)
        if width > 3 * LANES:
            _extend(best, row, leaving, contenders, DOUBLE)
        else:
            _extend(best, row, leaving, contenders, LANES)
    return True


@kernel
def best_paths(
    emissions: In2D[np.float64],
    offsets: In[np.int64],
    leaving: In2D[np.float64],
    arriving: In2D[np.float64],
    margins: In2D[np.float64],
) -> tuple[np.ndarray, np.ndarray]:
    """Each token's label and each sequence's score, which is NaN after a NaN or +inf.

    No back pointers are kept: finding the one that is followed costs less than storing them all.
    """
    n_labels = emissions.shape[1]
    labels, scores = np.zeros(len(emissions), np.int64), np.zeros(len(offsets) - 1)
    best = np.empty((longest(offsets), leaving.shape[1]))
    tail = padded_tail(emissions)
    contenders = np.empty((len(best), (n_labels + 63) >> 6), np.uint64)
    for sequence in range(len(scores)):
        first, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        if length == 0:
            continue
        if not fill_best(emissions, tail, first, length, leaving, margins, contenders, best):
            scores[sequence] = np.nan
            continue
        scores[sequence] = best_sum(best, length - 1, arriving, n_labels)
        label = labels[first + length - 1] = best_predecessor(best, length - 1, arriving, n_labels)
        for row in range(length - 2, -1, -1):
            label = labels[first + row] = _best_contender(best, row, contenders, arriving, label)
    return labels, scores


@kernel
def best_paths_of_few(
    emissions: In2D[np.float64],
    offsets: In[np.int64],
    leaving: In2D[np.float64],
    arriving: In2D[np.float64],
) -> tuple[np.ndarray, np.ndarray]:
    """As ``best_paths``, for FEW_LABELS or fewer: a row is four registers, and nothing is pruned.

    Until the way back, ``labels[t]`` holds the token's four back pointers, two bits each.
    """
    n_labels = emissions.shape[1]
    labels, scores = np.zeros(len(emissions), np.int64), np.zeros(len(offsets) - 1)
    # Missing labels repeat the last one's scores, but nothing ever reaches them.
    i1, i2, i3 = min(1, n_labels - 1), min(2, n_labels - 1), min(3, n_labels - 1)
    from0, from1 = load(leaving, 0, FEW_LABELS), load(leaving, i1 * LANES, FEW_LABELS)
    from2, from3 = load(leaving, i2 * LANES, FEW_LABELS), load(leaving, i3 * LANES, FEW_LABELS)
    row = np.empty(FEW_LABELS)
    for sequence in range(len(scores)):
        first, stop = offsets[sequence], offsets[sequence + 1]
        if first == stop:
            continue
        store(row, 0, load(leaving, n_labels * LANES, FEW_LABELS))
        s0, s1, s2, s3, sound = 0.0, 0.0, 0.0, 0.0, True
        for token in range(first, stop):
            s0, s1 = row[0] + emissions[token, 0], row[1] + emissions[token, i1]
            s2, s3 = row[2] + emissions[token, i2], row[3] + emissions[token, i3]
            sound &= (s0 < np.inf) & (s1 < np.inf) & (s2 < np.inf) & (s3 < np.inf)
            via0, via1, via2, via3 = from0 + s0, from1 + s1, from2 + s2, from3 + s3
            low, high = maximum(via1, via0), maximum(via3, via2)
            store(row, 0, maximum(high, low))
            upper = greater_mask(high, low)
            odd = (greater_mask(via3, via2) & upper) | (greater_mask(via1, via0) & ~upper)
            labels[token] = np.int64(odd | upper << np.uint64(FEW_LABELS))
        row[0], row[1], row[2], row[3] = s0, s1, s2, s3
        label, top = 0, -np.inf
        for last in range(n_labels):
            if row[last] + arriving[n_labels, last] > top:
                label, top = last, row[last] + arriving[n_labels, last]
        scores[sequence] = top if sound else np.nan
        labels[stop - 1] = label
        for token in range(stop - 2, first - 1, -1):
            pointers = labels[token] >> label
            label = (pointers & 1) | (pointers >> (FEW_LABELS - 1) & 2)
            labels[token] = label
    return labels, scores
