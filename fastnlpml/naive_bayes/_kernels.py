"""Per-class sums, smoothed logarithms and Gaussian scores.

Group g is the rows members[starts[g]:starts[g + 1]]. Each group writes its own row of the output,
in the order of its members, so groups can run on any threads.
"""

import numpy as np

from fastnlpml._arrays import Csr
from fastnlpml._compile import Float, In, In2D, Number, Out2D, kernel, prefetch

GroupRows = tuple[In[np.float64], In[np.int64], In[np.int64]]  # weights, members and starts


@kernel
def add_sparse_groups(
    X: Csr, groups: GroupRows, out: Out2D[np.float64], first: int, last: int
) -> None:
    """out[g] += the weighted sum of the CSR rows in group g, for first <= g < last."""
    (indptr, indices, data), (weights, members, starts) = X, groups
    for group in range(first, last):
        sums, end = out[group], starts[group + 1]
        for turn in range(starts[group], end):
            row, coming = members[turn], members[min(turn + 2, end - 1)]
            entry, stop, weight = indptr[row], indptr[row + 1], weights[row]
            ahead = indptr[coming] - entry  # the rows of a group may lie anywhere
            while entry + 8 <= stop:
                prefetch(indices, entry + ahead)
                prefetch(data, entry + ahead)
                for at in range(np.uint64(entry), np.uint64(entry) + np.uint64(8)):
                    sums[indices[at]] += weight * data[at]
                entry += 8
            for at in range(np.uint64(entry), np.uint64(stop)):
                sums[indices[at]] += weight * data[at]


@kernel
def add_dense_groups(
    X: In2D[Number], groups: GroupRows, out: Out2D[np.float64], first: int, last: int
) -> None:
    """The same for dense rows. SciPy's product would first copy them all as float64."""
    weights, members, starts = groups
    for group in range(first, last):
        for row in members[starts[group] : starts[group + 1]]:
            weight = weights[row]
            for feature in range(X.shape[1]):
                out[group, feature] += weight * X[row, feature]


@kernel
def log_shares(
    counts: In2D[np.float64],
    alpha: In[np.float64],
    log_totals: In[np.float64],
    out: Out2D[np.float64],
    first: int,
    last: int,
) -> None:
    """out[t, c] = log(counts[c, t] + alpha[t]) - log_totals[c], for terms first <= t < last.

    A smoothed count of 0 gives -inf, even where the total is 0 too.
    """
    # Most counts are small whole numbers and alpha is usually the same throughout, so most
    # logarithms are looked up.
    usual = alpha[0]
    table = np.empty(256)
    for small in range(len(table)):
        table[small] = np.log(small + usual)
    for term in range(first, last):
        for group in range(len(counts)):
            count = counts[group, term]
            if 0 <= count < 256 and count == np.floor(count) and alpha[term] == usual:
                log_count = table[np.uint32(count)]
            else:
                log_count = np.log(count + alpha[term])
            out[term, group] = log_count if log_count == -np.inf else log_count - log_totals[group]


@kernel
def fingerprint(words: In[np.uint64], first: int, last: int) -> np.uint64:
    """A hash of the uint64 words[first:last] and their places."""
    total = np.uint64(0)
    for place in range(np.uint64(first), np.uint64(last)):
        mixed = words[place] + np.uint64(place) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
        total += mixed ^ (mixed >> np.uint64(32))
    return total


@kernel
def group_moments(
    X: In2D[Float],
    groups: GroupRows,
    means: Out2D[np.float64],
    variances: Out2D[np.float64],
    first: int,
    last: int,
) -> None:
    """The weighted mean and variance of each group first <= g < last, into arrays of zeros.

    Weights are positive. An empty group is left at zero.
    """
    n_features, (weights, members, starts) = X.shape[1], groups
    for group in range(first, last):
        rows = members[starts[group] : starts[group + 1]]
        if len(rows) == 0:
            continue
        # Sums are taken from the first row, so a constant feature has a variance of exactly 0.
        origin, mean, variance, total = X[rows[0]], means[group], variances[group], 0.0
        for row in rows:
            weight = weights[row]
            total += weight
            for feature in range(n_features):
                mean[feature] += weight * (np.float64(X[row, feature]) - origin[feature])
        for feature in range(n_features):
            mean[feature] = origin[feature] + mean[feature] / total
        for row in rows:
            share = weights[row] / total
            for feature in range(n_features):
                gap = X[row, feature] - mean[feature]
                variance[feature] += share * gap * gap


@kernel(reorder=True)
def gaussian_scores(
    X: In2D[Float],
    means: In2D[np.float64],
    precisions: In2D[np.float64],
    bias: In[np.float64],
    out: Out2D[np.float64],
    first: int,
    last: int,
) -> None:
    """out[r, c] = bias[c] - sum of precisions[c] * (X[r] - means[c])² / 2, first <= r < last."""
    # Four rows share each load of the model. Past the end, the last row stands in.
    for row in range(first, last, 4):
        rows = row, min(row + 1, last - 1), min(row + 2, last - 1), min(row + 3, last - 1)
        for group in range(len(means)):
            a = b = c = d = 0.0
            for feature in range(X.shape[1]):
                mean, precision = means[group, feature], precisions[group, feature]
                a += (X[rows[0], feature] - mean) ** 2 * precision
                b += (X[rows[1], feature] - mean) ** 2 * precision
                c += (X[rows[2], feature] - mean) ** 2 * precision
                d += (X[rows[3], feature] - mean) ** 2 * precision
            out[rows[0], group] = bias[group] - 0.5 * a
            out[rows[1], group] = bias[group] - 0.5 * b
            out[rows[2], group] = bias[group] - 0.5 * c
            out[rows[3], group] = bias[group] - 0.5 * d
