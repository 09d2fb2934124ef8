"""Putting tokens and n-grams in the order of their code points, which is that of their bytes."""

import numpy as np

from fastnlpml._compile import In, inline, kernel, load_word, prefetch, trailing_zeros
from fastnlpml._tokens.codes import MISSING

_AHEAD = 8
_FIRST_BYTES = np.array([2**64 - 256 ** (8 - n) for n in range(9)], np.uint64)


@inline
def _precedes(data: np.ndarray, offsets: np.ndarray, left: int, right: int) -> bool:
    left_length = offsets[left + 1] - offsets[left]
    right_length = offsets[right + 1] - offsets[right]
    shorter, n_equal = min(left_length, right_length), 0
    for step in range(0, shorter, 8):
        difference = load_word(data, offsets[left] + step) ^ load_word(data, offsets[right] + step)
        n_equal = step + (trailing_zeros(difference) >> 3)
        if difference:
            break
    if n_equal >= shorter:
        return left_length < right_length
    return data[offsets[left] + n_equal] < data[offsets[right] + n_equal]


@kernel
def order_keys(data: In[np.uint8], offsets: In[np.int64], n_bits: int) -> np.ndarray:
    """Each string's first eight bytes as a big-endian number, with its index in the last bits."""
    keys, shift = np.empty(len(offsets) - 1, np.uint64), np.uint64(n_bits)
    for index in range(len(keys)):
        start, key = offsets[index], np.uint64(0)
        for step in range(8):
            key = key << np.uint64(8) | np.uint64(data[np.uintp(start + step)])
        key &= _FIRST_BYTES[np.uintp(min(offsets[index + 1] - start, 8))]
        keys[index] = key >> shift << shift | np.uint64(index)
    return keys


@kernel
def break_ties(
    keys: In[np.uint64], n_bits: int, data: In[np.uint8], offsets: In[np.int64]
) -> np.ndarray:
    """The indices in sorted keys. Each run whose other bits are equal is merge-sorted by string."""
    order, merged, first = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64), 0
    index_bits = np.uint64((1 << n_bits) - 1)
    for at in range(len(keys)):
        order[at] = keys[at] & index_bits
    while first < len(order):
        last = first + 1
        while last < len(order) and keys[last] ^ keys[first] <= index_bits:
            prefetch(offsets, order[min(last + 2 * _AHEAD, len(order) - 1)])
            prefetch(data, offsets[order[min(last + _AHEAD, len(order) - 1)]])
            last += 1
        width = 1
        while width < last - first:
            for low in range(first, last - width, 2 * width):
                middle, high = low + width, min(low + 2 * width, last)
                left, right = low, middle
                for to in range(low, high):
                    if left == middle or (
                        right < high and _precedes(data, offsets, order[right], order[left])
                    ):
                        merged[to], right = order[right], right + 1
                    else:
                        merged[to], left = order[left], left + 1
                for to in range(low, high):
                    order[to] = merged[to]
            width *= 2
        first = last
    return order


@kernel
def rank_nodes(prefixes: In[np.uint32], token_ranks: In[np.uint32], n_tokens: int) -> np.ndarray:
    """Each node's place when n-grams are sorted as tuples: a pre-order walk of their trie.

    ``token_ranks`` has the rank of each node's last token, and a prefix comes before its nodes.
    rank[node] = rank[prefix] + 1 + the sizes of the subtrees of its lesser siblings.
    """
    n_nodes = len(prefixes)
    sizes, ends = np.zeros(n_nodes, np.uint32), np.zeros(n_tokens + 1, np.int64)
    for node in range(n_nodes - 1, -1, -1):
        sizes[node] += 1
        if prefixes[node] != MISSING:
            sizes[prefixes[node]] += sizes[node]
        ends[token_ranks[node] + 1] += 1
    for rank in range(n_tokens):
        ends[rank + 1] += ends[rank]
    by_token = np.empty(n_nodes, np.uint32)
    for node in range(n_nodes):
        by_token[ends[token_ranks[node]]] = node
        ends[token_ranks[node]] += 1

    taken = np.zeros(n_nodes + 1, np.uint32)  # the last entry is the root's
    for node in by_token:
        parent = min(np.int64(prefixes[node]), n_nodes)
        sizes[node], taken[parent] = taken[parent], taken[parent] + sizes[node]
    ranks = sizes
    for node in range(n_nodes):
        if prefixes[node] != MISSING:
            ranks[node] += ranks[prefixes[node]] + 1
    return ranks
