"""From a text's terms to its row, and from one string to its scores in a single call."""

from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import SparseTable, row_scores, sparse_row_scores
from fastnlpml._compile import In, In2D, Out, Out2D, inline, kernel
from fastnlpml._tokens import (
    SKIP,
    compact,
    count_rows,
    encode_texts,
    find_columns,
    find_tokens,
    sort_rows,
    split_tokens,
    weigh_rows,
)

_LEAST = 1e-3  # above zero, which would leave no class the likeliest


class RowRecipe(NamedTuple):
    sign_bits: int
    binary: bool
    sublinear: bool
    idf: In[np.float64]
    norm: int
    scale: float
    threshold: float  # unless NaN, a feature is 1 above it and 0 otherwise
    unknown_idf: float  # if above 0, the norm is L2, and the column after the last is "unknown"


@kernel
def weigh_terms(
    terms: Out[np.uint32],
    offsets: Out[np.int64],
    widths: In[np.int64],
    recipe: RowRecipe,
    shares: Out[np.float64],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The CSR arrays of sorted rows of terms, which are used up.

    With an ``unknown_idf``, it also fills in the share of each row's squared length that known
    terms would hold, were each unknown term to weigh that much.
    """
    sign_bits, binary, sublinear, idf, norm, scale, threshold, unknown_idf = recipe
    indptr = np.zeros(len(offsets), np.int64)
    for row in range(len(widths)):
        n_unknown, last = 0, offsets[row + 1] - 1
        while unknown_idf and last - n_unknown >= offsets[row]:
            if terms[last - n_unknown] != len(idf):
                break
            n_unknown += 1
        indptr[row + 1] = indptr[row] + widths[row] - (n_unknown > 0)
        if unknown_idf:
            shares[row] = n_unknown * unknown_idf**2
    if unknown_idf:
        terms, norm = compact(terms, offsets, len(idf), np.int64(SKIP)), 0

    columns, values = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float64)
    count_rows(terms, offsets, sign_bits, binary, columns, values)
    if sublinear or len(idf) or norm:
        weigh_rows(indptr, columns, values, sublinear, idf, norm)
    for row in range(len(widths) if unknown_idf else 0):
        first, stop, known = np.uintp(indptr[row]), np.uintp(indptr[row + 1]), 0.0
        for entry in range(first, stop):
            known += values[entry] ** 2
        factor = scale / np.sqrt(known) if known else 0.0
        for entry in range(first, stop):
            values[entry] *= factor
        shares[row] = known / (known + shares[row]) if known else 0.0
    for entry in range(len(values) if scale != 1 and not unknown_idf else 0):
        values[entry] *= scale
    for entry in range(0 if np.isnan(threshold) else len(values)):
        values[entry] = values[entry] > threshold
    return indptr, columns.view(np.uint32), values


@kernel
def score_text(
    table: In[np.uint32],
    cut: int,
    lowercase: bool,
    subwords: bool,
    lookup: tuple[
        In[np.uint64], In[np.uint8], In[np.int64], In2D[np.uint32], int, int, bool, bool, int, int
    ],
    recipe: RowRecipe,
    dense: In[np.float64],
    sparse: SparseTable,
    bias: In[np.float64],
    address: int,
    length: int,
    scores: Out2D[np.float64],
) -> tuple[int, float]:
    """Add to ``scores[0]`` those of the one str, of this length, in the tuple at ``address``.

    ``lookup`` holds the arguments of ``find_columns``, and the weights are ``dense`` unless that is
    empty. Returns the index of the highest score, or -1 if it is not finite, and the known share.
    """
    offsets, shares, own = np.zeros(2, np.int64), np.ones(1), np.empty((1, len(bias)))
    offsets[1] = length
    text, starts = encode_texts(address, offsets, offsets[:0].view(np.uint8))
    folded, spans, firsts = find_tokens(text, starts, table, cut, lowercase)
    if subwords:
        folded, spans, firsts = split_tokens(folded, spans, firsts)
    terms, firsts = find_columns(folded, spans, firsts, *lookup)
    widths = sort_rows(terms, firsts, 0)
    indptr, columns, values = weigh_terms(terms, firsts, widths, recipe, shares)
    if len(dense):
        row_scores(indptr, columns, values, dense, bias, own[0], 0, 1)
    else:
        sparse_row_scores(indptr, columns, values, sparse, bias, own, 0, 1)
    best, top = -1, -np.inf
    for index in range(len(bias)):
        scores[0, index] += own[0, index]
        if scores[0, index] > top:
            best, top = index, scores[0, index]
    return best if top < np.inf else -1, shares[0]


@kernel
def has_near_tie(scores: In2D[np.float64], offsets: In[np.int64]) -> bool:
    """Whether some row's highest score might be another, were its terms added in another order.

    A sum of n terms of one sign is right to n * 2^-53 of itself (Higham, 2002, section 4.2).
    """
    for row in range(len(scores)):
        n_terms, top, second = offsets[row + 1] - offsets[row], -np.inf, -np.inf
        for score in scores[row]:
            top, second = max(top, score), max(second, min(top, score))
        if n_terms > 1 and not top - second > (n_terms + 2) * 2.0**-50 * abs(top):
            return True
    return False


def ceiling(support: Any, n_classes: int) -> Any:
    """The most that the top probability may be: chance at a support of 0, and 1 at 1.

    Misspelt texts lie just below 1 and foreign ones far below, but both are often labelled rightly.
    A quick fall and then a slow one cost less calibration than a line did, on development splits.
    """
    return (1 + (n_classes - 1) * (2 * np.sqrt(support) + support**12) / 3) / n_classes


_ceiling = inline(ceiling)


@kernel
def scale_scores(
    scores: Out2D[np.float64],
    shares: In[np.float64],
    scaling: tuple[float, float, float, float, float],
) -> None:
    """Multiply each row by the factor that calibrates it. One column means log odds.

    With lead = top score - mean score, the factor is (usual_lead / lead)^flattening / temperature.
    Where lead * share is below ``sure_lead``, it is lowered until the top probability is at most
    `ceiling`. A model that had no texts to find that from lowers it below a ``familiar_share``.
    """
    temperature, usual_lead, flattening, sure_lead, familiar_share = scaling
    n_zeros = int(scores.shape[1] == 1)  # the other class's score
    n_classes = scores.shape[1] + n_zeros
    for index in range(len(scores)):
        row, top, total = scores[index], 0.0 if n_zeros else -np.inf, 0.0
        for k in range(len(row)):
            top, total = row[k] if row[k] > top else top, total + row[k]
        lead, factor = top - total / n_classes, 1 / temperature
        if familiar_share:
            factor *= min(max(shares[index], _LEAST) / familiar_share, 1.0)
        if flattening and 0 < lead < np.inf:
            factor *= (usual_lead / lead) ** flattening
        if 0 < lead < np.inf and lead * shares[index] < sure_lead:
            cap = _ceiling(max(lead * shares[index] / sure_lead, _LEAST**2), n_classes)
            # -log(top probability) is convex in the factor, so Newton's steps rise to the root.
            capped, excess = np.log(cap * n_classes) / lead, 1.0
            while capped < factor and excess > 1e-9:
                mass = n_zeros * np.exp(-capped * top)
                slope = mass * top
                for k in range(len(row)):
                    own = np.exp(capped * (row[k] - top))
                    mass, slope = mass + own, slope + own * (top - row[k])
                excess = np.log(mass * cap)
                capped = capped + excess * mass / slope if slope else factor  # 0 in a tie
            factor = min(factor, capped)
        for k in range(len(row)):
            row[k] *= factor
