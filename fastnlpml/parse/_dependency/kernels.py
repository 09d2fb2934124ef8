"""Greedy arc-hybrid parsing with a swap, and its static-dynamic oracle.

The system and the oracle are those of de Lhoneux, Stymne and Nivre (2017). The root stands after
the last word. LEFT attaches s0 to b0, RIGHT attaches it to s1, and SWAP puts it back behind b0,
which lets arcs cross. Two averaged perceptrons with a margin choose the move and the relation.

A feature's hash is the sum of its atoms, each times its own odd number (Dietzfelbinger, 1996). It
gives the place in one table at which the feature's weights, one for each class, begin.
"""

from typing import NamedTuple

import numpy as np

from fastnlpml._arrays import bits, stream_key, uniform
from fastnlpml._compile import (
    In,
    In2D,
    In3D,
    Out,
    convert,
    inline,
    kernel,
    load,
    prefetch,
    splat,
    store,
)

LEFT, RIGHT, SHIFT, SWAP = range(4)
LANES, WIDE = 4, 32  # weights in a vector, for moves and for relations
N_COLUMNS, N_FIELDS, N_NODES = 4, 11, 17
_TAG, _BEFORE, _AFTER, _RELATION, _COUNTS, _SETS = 1, 4, 5, 6, 7, 9
_OUTERMOST = N_FIELDS  # then two dependents on the left, and two on the right
_S0, _S1, _B0, _UNDER_S0, _UNDER_S1, _UNDER_B0 = 0, 1, 3, 7, 11, 15  # in `features.NODES`
_FORBIDDEN = 1 << 30  # the cost of a move that cannot be made
_SWAPS_PER_WORD = 2  # keeps the time linear


class Model(NamedTuple):
    weights: Out[np.int16]  # ends in one spare row of scores
    moves: In2D[np.uint8]  # templates
    relations: In3D[np.uint8]  # templates, for LEFT and for RIGHT
    barred: In2D[np.int64]  # (2, n_relations): 1 if never seen under a word; under the root
    salts: In[np.int64]  # by atom


class Training(NamedTuple):
    """Gold trees, and how to learn from them. All the arrays are empty when only parsing."""

    heads: In[np.int32]  # from 0, with the sentence's length for the root
    relations: In[np.int32]
    ranks: In[np.int32]  # each word's place in the order that makes its tree projective
    means: Out[np.float32]  # of the weights, over the whole of training
    remaining: float  # the share of training that is still to come
    margin: float
    dropout: float  # the chance that a feature is left out of a decision
    exploration: float  # the chance of going on from a wrong move
    seed: int


@inline
def _distance(left: int, right: int, n: int) -> int:
    gap = right - left
    if max(left, right) >= n:
        return 0
    return max(gap, -2) if gap < 6 else 6 + (gap > 7) + (gap > 10) + (gap > 20)


@inline
def _read_atoms(
    nodes: np.ndarray, seen: np.ndarray, depth: int, n: int, salts: np.ndarray, atoms: np.ndarray
) -> None:
    """``seen`` begins with s0, s1, s2 and b0 to b3, and gets their dependents."""
    for at in range(4):
        seen[_UNDER_S0 + at] = nodes[seen[_S0], _OUTERMOST + at]
        seen[_UNDER_S1 + at] = nodes[seen[_S1], _OUTERMOST + at]
    for at in range(2):
        seen[_UNDER_B0 + at] = nodes[seen[_B0], _OUTERMOST + at]
    for node in range(N_NODES):
        row = np.uintp(seen[node])
        for field in range(N_FIELDS):
            at = node * N_FIELDS + field
            atoms[at] = (nodes[row, field] + 3) * salts[at]
    at = N_NODES * N_FIELDS
    atoms[at] = (_distance(seen[_S0], seen[_B0], n) + 3) * salts[at]
    atoms[at + 1] = (_distance(seen[_S1], seen[_S0], n) + 3) * salts[at + 1]
    atoms[at + 2] = (min(depth, 5) + 3) * salts[at + 2]
    atoms[at + 3] = salts[at + 3]


@inline
def _score(
    weights: np.ndarray,
    templates: np.ndarray,
    atoms: np.ndarray,
    salt: int,
    noise: np.uint64,
    dropout: float,
    places: np.ndarray,
    scores: np.ndarray,
    n_classes: int,
) -> int:
    """Fill ``places`` and ``scores``, and return how many features were not dropped."""
    n_rows, n_kept = np.uint64((len(weights) - len(scores)) // LANES), 0
    half, least = np.uint64(32), np.uint64(dropout * 2.0**32)
    for at in range(len(templates)):
        total = salt + atoms[templates[at, 0]] + atoms[templates[at, 1]]
        key = np.uint64(total + atoms[templates[at, 2]] + atoms[templates[at, 3]])
        place = np.int64((key >> half) * n_rows >> half) * LANES
        prefetch(weights, place)
        if n_classes > LANES:
            prefetch(weights, place + n_classes // 2)
            prefetch(weights, place + n_classes)
        places[np.uintp(n_kept)] = place
        n_kept += key * noise >> half >= least
    if n_classes == LANES:
        sums = splat(np.int32(0), LANES)
        for at in range(n_kept):
            sums += convert(load(weights, places[at], LANES), np.int32)
        store(scores, 0, sums)
        return n_kept
    for first in range(0, n_classes, WIDE):
        totals = splat(np.int32(0), WIDE)
        for at in range(n_kept):
            totals += convert(load(weights, places[at] + first, WIDE), np.int32)
        store(scores, first, totals)
    return n_kept


@inline
def _best(scores: np.ndarray, costs: np.ndarray, low: int, high: int) -> int:
    """The first of the best classes that cost from ``low`` to ``high``, or -1."""
    best = -1
    for at in range(len(costs)):
        if low <= costs[at] <= high and (best < 0 or scores[at] > scores[best]):
            best = at
    return best


@inline
def _learn(
    weights: np.ndarray,
    training: Training,
    places: np.ndarray,
    n_kept: int,
    scores: np.ndarray,
    right: int,
    wrong: int,
) -> None:
    if wrong >= 0 and scores[right] - scores[wrong] <= training.margin:
        for at in range(n_kept):
            weights[places[at] + right] += 1
            weights[places[at] + wrong] -= 1
            training.means[places[at] + right] += np.float32(training.remaining)
            training.means[places[at] + wrong] -= np.float32(training.remaining)


@inline
def _is_early(line: np.ndarray, front: int, n: int, ranks: np.ndarray, first: int) -> bool:
    """Whether b0 is going to be swapped back, so that shifting it loses no arc."""
    word, found = line[front], False
    for at in range(front + 1, n):
        found |= line[at] > word and ranks[first + line[at]] < ranks[first + word]
    return found


@inline
def _lost_by_shift(
    line: np.ndarray, depth: int, word: int, wanted: np.ndarray, n_wanted: np.ndarray, drop: bool
) -> int:
    """The gold arcs that a shift puts out of reach. With ``drop``, they are given up."""
    n_lost = 0
    for at in range(depth):
        is_dependent = wanted[line[at]] == word
        if is_dependent or (wanted[word] == line[at] and at < depth - 1):
            n_lost += 1
            if drop:
                dependent = line[at] if is_dependent else word
                n_wanted[wanted[dependent]] -= 1
                wanted[dependent] = -1
    return n_lost


@kernel
def parse_sentences(
    columns: In2D[np.uint32],
    offsets: In[np.int64],
    sentences: In[np.int64],
    model: Model,
    training: Training,
    heads: Out[np.int32],
    relations: Out[np.int32],
) -> None:
    """Give each word of some sentences a head, from 1, and a relation; in training, learn too.

    ``columns`` has N_COLUMNS hashes for each word.
    """
    weights, learning, size = model.weights, len(training.heads) > 0, 0
    for sentence in sentences:
        size = max(size, offsets[sentence + 1] - offsets[sentence] + 2)
    n_relations = model.barred.shape[1]
    nodes = np.empty((size, _OUTERMOST + 4), np.int64)
    line = np.empty(size, np.int64)  # the stack is line[:depth], and the buffer line[front:]
    wanted = np.empty(size, np.int64)  # a word's gold head, or -1 once that is out of reach
    n_wanted = np.empty(size, np.int64)  # its gold dependents that are still within reach
    seen, atoms = np.empty(N_NODES, np.int64), np.empty(len(model.salts), np.int64)
    places = np.empty(max(len(model.moves), model.relations.shape[1]), np.int64)
    scores = np.empty(n_relations + WIDE, np.int32)
    costs, relation_costs = np.empty(4, np.int64), np.empty(n_relations, np.int64)

    for sentence in sentences:
        first = offsets[sentence]
        n = offsets[sentence + 1] - first
        absent = n + 1
        for word in range(n + 2):
            line[word], n_wanted[word] = word, 0
            for field in range(_OUTERMOST + 4):
                nodes[word, field] = 0 if field < _OUTERMOST else absent
            for field in range(N_COLUMNS):
                nodes[word, field] = columns[first + word, field] if word < n else word - n
        for word in range(n):
            nodes[word + 1, _BEFORE] = nodes[word, _TAG]
            nodes[word, _AFTER] = nodes[word + 1, _TAG]
            if learning:
                wanted[word] = training.heads[first + word]
                n_wanted[wanted[word]] += 1

        depth = front = n_swaps = step = 0
        stream = stream_key(training.seed, sentence)
        while depth > 0 or front < n:
            for at in range(3):
                seen[at] = line[depth - 1 - at] if at < depth else absent
            for at in range(4):
                seen[_B0 + at] = line[min(front + at, absent)]
            s0, s1, b0 = seen[_S0], seen[_S1], seen[_B0]
            _read_atoms(nodes, seen, depth, n, model.salts, atoms)
            noise, step = bits(stream, step) | np.uint64(1), step + 2
            n_kept = _score(
                weights, model.moves, atoms, 0, noise, training.dropout, places, scores, 4
            )
            # Only the last word on the stack may take the root as its head.
            costs[LEFT] = 0 if depth == 1 or (depth > 1 and b0 < n) else _FORBIDDEN
            costs[RIGHT] = 0 if depth > 1 else _FORBIDDEN
            costs[SHIFT] = 0 if b0 < n else _FORBIDDEN
            costs[SWAP] = 0 if s0 < b0 < n and n_swaps < _SWAPS_PER_WORD * n else _FORBIDDEN
            move = _best(scores, costs, 0, 0)

            if learning:
                is_early = b0 < n and _is_early(line, front, n, training.ranks, first)
                if costs[SWAP] == 0 and training.ranks[first + s0] > training.ranks[first + b0]:
                    for at in range(SWAP):
                        costs[at] += 1
                else:
                    if depth > 0:
                        costs[LEFT] += n_wanted[s0] + (wanted[s0] >= 0 and wanted[s0] != b0)
                        costs[RIGHT] += n_wanted[s0] + (wanted[s0] >= 0 and wanted[s0] != s1)
                    if b0 < n and not is_early:
                        costs[SHIFT] += _lost_by_shift(line, depth, b0, wanted, n_wanted, False)
                    costs[SWAP] += n
                least = min(min(costs[LEFT], costs[RIGHT]), min(costs[SHIFT], costs[SWAP]))
                right = _best(scores, costs, least, least)
                wrong = _best(scores, costs, least + 1, _FORBIDDEN - 1)
                _learn(weights, training, places, n_kept, scores, right, wrong)
                # The oracle is static for swaps: training makes all that it asks for, and no other.
                if SWAP in (move, right) or uniform(stream, step - 1) >= training.exploration:
                    move = right
                if move == SHIFT and not is_early:
                    _lost_by_shift(line, depth, b0, wanted, n_wanted, True)

            if move == SHIFT:
                line[depth] = b0
                depth, front = depth + 1, front + 1
                continue
            depth -= 1
            if move == SWAP:
                line[front - 1], line[front] = b0, s0
                front, n_swaps = front - 1, n_swaps + 1
                continue

            head, templates = b0 if move == LEFT else s1, model.relations[move]
            salt = model.salts[move]
            n_kept = _score(
                weights,
                templates,
                atoms,
                salt,
                noise,
                training.dropout,
                places,
                scores,
                n_relations,
            )
            for at in range(n_relations):
                relation_costs[at] = model.barred[np.intp(head == n), at]
            relation = _best(scores, relation_costs, 0, 0)
            if learning:
                if training.heads[first + s0] == head:
                    right = training.relations[first + s0]
                    relation_costs[right] = 1
                    wrong = _best(scores, relation_costs, 0, 0)
                    _learn(weights, training, places, n_kept, scores, right, wrong)
                if wanted[s0] >= 0:
                    n_wanted[wanted[s0]] -= 1
                for word in range(n if n_wanted[s0] else 0):
                    if wanted[word] == s0:
                        wanted[word] = -1
                wanted[s0] = -1

            heads[first + s0], relations[first + s0] = 0 if head == n else head + 1, relation
            side = np.intp(s0 > head)
            outermost = _OUTERMOST + 2 * side
            nodes[head, outermost], nodes[head, outermost + 1] = s0, nodes[head, outermost]
            nodes[head, _COUNTS + side] += 1
            nodes[head, _SETS + side] |= 1 << relation % 63
            nodes[s0, _RELATION] = relation + 1
