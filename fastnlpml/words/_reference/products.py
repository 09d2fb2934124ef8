"""Sparse rows times many columns at once."""

from itertools import pairwise

import numpy as np


def multiply_panel(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, panel: np.ndarray, out: np.ndarray
) -> None:
    for row, (first, last) in enumerate(pairwise(indptr)):
        out[row] = values[first:last] @ panel[columns[first:last]]
