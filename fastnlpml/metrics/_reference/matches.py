"""Clipped n-gram matches, as unions and intersections of multisets."""

from collections import Counter
from functools import reduce
from operator import or_

import numpy as np


def clipped_matches(
    symbols: np.ndarray, offsets: np.ndarray, groups: np.ndarray, n_orders: int
) -> np.ndarray:
    def ngrams(text: int, n: int) -> Counter:
        row = symbols[offsets[text] : offsets[text + 1]].tolist()
        return Counter(tuple(row[at : at + n]) for at in range(len(row) - n + 1))

    orders, matches = range(1, n_orders + 1), []
    for first_reference, last_reference, first, last in groups:
        references = range(first_reference, last_reference)
        allowed = {n: reduce(or_, (ngrams(text, n) for text in references)) for n in orders}
        for text in range(first, last):
            matches.append([(ngrams(text, n) & allowed[n]).total() for n in orders])
    return np.array(matches, np.int64).reshape(-1, n_orders)
