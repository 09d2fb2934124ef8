"""Checking gold trees, and the passes of training over them."""

from itertools import pairwise
from typing import Any

import numpy as np

from fastnlpml._arrays import offsets_from
from fastnlpml._threads import progress_bar, ranges_by_size
from fastnlpml._tokens import TokenLists
from fastnlpml.parse._dependency.kernels import Model, Training, parse_sentences

MAX_TRAINING_WORDS = 5000  # in a sentence: the oracle takes the square of this
MAX_RELATIONS = 1000

_MARGIN, _DROPOUT, _EXPLORATION = 30.0, 0.15, 0.9
_WORDS_PER_CALL = 2000  # the weights count towards their mean once for each call


def read_arcs(arcs: TokenLists) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
    """Heads, relations and ranks as `Training` holds them, and the relations' names."""
    heads, names = [], []
    for at, arc in enumerate(arcs.items):
        head, name = arc if isinstance(arc, tuple | list) and len(arc) == 2 else (None, None)
        if not isinstance(head, int | np.integer) or not isinstance(name, str):
            raise TypeError(
                f"{arcs.place(at)} is {arc!r:.60}. Pass a head's number and a relation's name, "
                "such as (2, 'nsubj')."
            )
        heads.append(int(head))
        names.append(str(name))
    if not heads:
        raise ValueError("There are no words in sentences, so there is nothing to learn.")
    codes = {name: code for code, name in enumerate(sorted(set(names)))}
    if len(codes) > MAX_RELATIONS:
        raise ValueError(f"arcs has {len(codes):,} relations, and the limit is {MAX_RELATIONS:,}.")
    ranks = []
    for at, (start, stop) in enumerate(pairwise(arcs.offsets.tolist())):
        ranks += _projective_ranks(heads[start:stop], f"{arcs.name}[{at}]")
    lengths = np.diff(arcs.offsets)
    from_zero = np.where(heads, np.subtract(heads, 1), np.repeat(lengths, lengths))
    relations = np.array([codes[name] for name in names], np.int32)
    return from_zero.astype(np.int32), relations, np.array(ranks, np.int32), list(codes)


def _projective_ranks(heads: list[int], name: str) -> list[int]:
    """Each word's place in an in-order walk of the tree (Nivre, 2009), which also checks it."""
    if (n := len(heads)) > MAX_TRAINING_WORDS:
        raise ValueError(
            f"{name} has {n:,} words, and the limit in training is {MAX_TRAINING_WORDS:,}."
        )
    # Under each word lie its dependents and, negated, the word itself, in the sentence's order.
    below: list[list[int]] = [[] for _ in range(n + 1)]
    for word, head in enumerate(heads, 1):
        if not 0 <= head <= n:
            raise ValueError(
                f"In {name}, word {word} has the head {head}, but there are {n} words. "
                "Heads count from 1, and 0 is the root."
            )
        below[head].append(word)
        below[word].append(-word)
    if n and len(below[0]) != 1:
        raise ValueError(f"{name} has {len(below[0])} words with the head 0. A tree has one root.")
    ranks, pending, rank = [-1] * n, below[0], 0
    while pending:
        if (word := pending.pop()) < 0:
            ranks[-word - 1], rank = rank, rank + 1
        else:
            pending += reversed(below[word])
    if rank < n:
        raise ValueError(
            f"{name} has a cycle: the heads of word {ranks.index(-1) + 1} never reach the root."
        )
    return ranks


def train(
    model: Model,
    columns: np.ndarray,
    offsets: np.ndarray,
    gold: list[np.ndarray],
    n_passes: int,
    seed: Any,
    progress: bool,
) -> np.ndarray:
    """The mean of the model's weights while it learns."""
    random, means = np.random.default_rng(seed), np.zeros(len(model.weights), np.float32)
    found = np.empty((2, len(columns)), np.int32)  # heads and relations
    with progress_bar(progress, "Training the parser", n_passes) as advance:
        for done in range(n_passes):
            order = random.permutation(len(offsets) - 1)
            ends = offsets_from(np.diff(offsets)[order])
            for first, last in ranges_by_size(ends, _WORDS_PER_CALL):
                remaining = 1 - (done + ends[first] / ends[-1]) / n_passes
                settings = remaining, _MARGIN, _DROPOUT, _EXPLORATION * (done > 0)
                training = Training._make([*gold, means, *settings, int(random.integers(2**62))])
                parse_sentences(columns, offsets, order[first:last], model, training, *found)
                advance(0)
            advance(1)
    return means
