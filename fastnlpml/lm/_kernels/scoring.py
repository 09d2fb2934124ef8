"""Scoring a stream of words in the trie.

All places move up one order together. Their searches are then independent, so the memory that each
needs can be asked for ahead of it.
"""

import numpy as np

from fastnlpml._runtime.jit import inline, kernel
from fastnlpml._runtime.machine import prefetch
from fastnlpml.lm._tables import START
from fastnlpml.text._codes import GAP, MISSING

_AHEAD = 12
_ONE = np.uintp(1)


@inline
def _child(last_words: np.ndarray, first: np.uintp, size: np.uintp, word: int) -> np.uint32:
    """Bisect ``size`` siblings with no branch on their words."""
    if size == 0:
        return np.uint32(MISSING)
    while size > _ONE:
        half = size >> _ONE
        first += half & np.uintp((np.int64(last_words[first + half]) - np.int64(word) - 1) >> 63)
        size -= half
    return np.uint32(first) if last_words[first] == word else np.uint32(MISSING)


@kernel
def score_stream(
    stream: np.ndarray,
    order: int,
    last_words: np.ndarray,
    log_probs: np.ndarray,
    backoffs: np.ndarray,
    children: np.ndarray,
    unseen_backoff: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's log probability, and the order of the n-gram that gave it. Both are 0 at START.

    The stream begins with START, and every sentence in it does.
    """
    size = len(stream)
    scores, orders = np.empty(size, np.float64), np.empty(size, np.uint8)
    # The node that ends at each place: MISSING if there is none, GAP if the sentence is too short.
    nodes = np.empty(size, np.uint32)
    for at in range(size):
        nodes[at] = word = stream[at]
        scores[at], orders[at] = (0.0 if word == START else log_probs[word]), word != START
    for n in range(2, order + 1):
        context = np.uint32(GAP)
        for at in range(size):
            far = nodes[np.uintp(min(at + 2 * _AHEAD, size - 1))]
            near = nodes[np.uintp(min(at + _AHEAD, size - 1))]
            if far < GAP:
                prefetch(children, far)
                prefetch(backoffs, far)
            if near < len(backoffs):
                prefetch(last_words, children[near])
                prefetch(log_probs, children[near])
            node = context
            if stream[at] == START:
                node = np.uint32(GAP)
            elif context == MISSING:
                scores[at] += unseen_backoff
            elif context != GAP:
                first = np.uintp(children[context])
                node = _child(
                    last_words, first, np.uintp(children[context + _ONE]) - first, stream[at]
                )
                if node != MISSING and not np.isnan(log_probs[node]):
                    scores[at], orders[at] = log_probs[node], n
                else:
                    scores[at] += backoffs[context]
            context, nodes[at] = nodes[at], node
    return scores, orders
