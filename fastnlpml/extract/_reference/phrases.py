"""Phrases as tuples of words."""

from itertools import pairwise

import numpy as np


def first_places(
    ids: np.ndarray, joined: np.ndarray, offsets: np.ndarray, max_words: int
) -> np.ndarray:
    places = np.full((max_words, len(ids)), -1, np.int32)
    for start, stop in pairwise(offsets):
        seen: dict[tuple, int] = {}
        for n in range(max_words):
            for token in range(start, stop - n):
                if joined[token + 1 : token + n + 1].all():
                    places[n, token] = seen.setdefault(tuple(ids[token : token + n + 1]), token)
    return places


def best_phrases(
    places: np.ndarray, weights: np.ndarray, offsets: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    found, scores = [], []
    for row, (start, stop) in enumerate(pairwise(offsets)):
        spans: dict[tuple[int, int], list[range]] = {}
        for n, token in np.argwhere(places[:, start:stop] >= 0) + np.array([0, start]):
            own = spans.setdefault((places[n, token], n + 1), [])
            if not own or own[-1].stop <= token:
                own.append(range(token, token + n + 1))
        totals = {p: np.float32(sum(weights[s].sum() for s in own)) for p, own in spans.items()}
        taken: set[int] = set()
        chosen: list[tuple[int, int]] = []
        for phrase in sorted(spans, key=lambda phrase: (-totals[phrase], phrase)):
            if len(chosen) < k and 2 * sum(map(taken.isdisjoint, spans[phrase])) > len(
                spans[phrase]
            ):
                taken.update(*spans[phrase])
                chosen.append(phrase)
        found += [(row, *phrase) for phrase in chosen]
        scores += [totals[phrase] for phrase in chosen]
    return np.array(found, np.int64).reshape(-1, 3), np.array(scores, float)
