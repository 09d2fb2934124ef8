"""Orders by Python's own sort."""

from itertools import pairwise

import numpy as np

from fastnlpml._tokens.codes import MISSING


def order_keys(data: np.ndarray, offsets: np.ndarray, n_bits: int) -> np.ndarray:
    heads = [data[start:stop].tobytes()[:8].ljust(8, b"\0") for start, stop in pairwise(offsets)]
    numbers = [int.from_bytes(head, "big") >> n_bits << n_bits for head in heads]
    return np.array([number + index for index, number in enumerate(numbers)], np.uint64)


def break_ties(keys: np.ndarray, n_bits: int, data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    strings = [data[start:stop].tobytes() for start, stop in pairwise(offsets)]
    indices = [key % 2**n_bits for key in keys.tolist()]
    return np.array(sorted(indices, key=strings.__getitem__), np.int64)


def rank_nodes(prefixes: np.ndarray, token_ranks: np.ndarray, n_tokens: int) -> np.ndarray:
    ngrams: list[tuple[int, ...]] = []
    for prefix, token in zip(prefixes.tolist(), token_ranks.tolist(), strict=True):
        ngrams.append((token,) if prefix == MISSING else (*ngrams[prefix], token))
    return np.argsort(sorted(range(len(ngrams)), key=ngrams.__getitem__)).astype(np.uint32)
