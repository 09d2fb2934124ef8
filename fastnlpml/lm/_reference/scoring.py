"""Backing off from the longest context, a word at a time."""

import numpy as np

from fastnlpml.lm._tables import START


def score_stream(
    stream: np.ndarray,
    order: int,
    last_words: np.ndarray,
    log_probs: np.ndarray,
    backoffs: np.ndarray,
    children: np.ndarray,
    unseen_backoff: float,
) -> tuple[np.ndarray, np.ndarray]:
    def find(ngram: np.ndarray) -> int | None:
        node = ngram[0]
        for word in ngram[1:]:
            matches = np.flatnonzero(last_words[children[node] : children[node + 1]] == word)
            if not len(matches):
                return None
            node = children[node] + matches[0]
        return int(node)

    scores, orders, start = np.zeros(len(stream)), np.zeros(len(stream), np.uint8), 0
    for at, word in enumerate(stream):
        if word == START:
            start = at
            continue
        ngram = stream[max(start, at + 1 - order) : at + 1]
        while (node := find(ngram)) is None or np.isnan(log_probs[node]):
            context = find(ngram[:-1])
            scores[at] += unseen_backoff if context is None else backoffs[context]
            ngram = ngram[1:]
        scores[at] += log_probs[node]
        orders[at] = len(ngram)
    return scores, orders
