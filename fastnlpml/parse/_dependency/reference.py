"""Arc-hybrid parsing with a swap, on a list for the stack and one for the buffer."""

from typing import Any

import numpy as np

from fastnlpml._arrays.reference.random import bits, stream_key, uniform
from fastnlpml.parse._dependency.features import ATOMS

LEFT, RIGHT, SHIFT, SWAP = range(4)


class _Configuration:
    """Words count from 0. The root is n, and n + 1 stands for no word."""

    def __init__(self, columns: np.ndarray) -> None:
        self.n = n = len(columns)
        self.columns = [*columns.tolist(), [0] * 4, [1] * 4]
        self.stack: list[int] = []
        self.buffer, self.n_swaps = list(range(n + 1)), 0
        self.arcs: dict[int, tuple[int, int]] = {}  # in the order in which they were made

    def dependents(self, head: int, side: str) -> list[int]:
        own = (word for word, arc in self.arcs.items() if arc[0] == head)
        return [word for word in own if (word > head) == (side == "r")]

    def node(self, name: str) -> int:
        words = self.stack[::-1] if name[0] == "s" else self.buffer
        word = (words + [self.n + 1] * 4)[int(name[1])]
        if len(name) == 2:
            return word
        return (self.dependents(word, name[2])[::-1] + [self.n + 1] * 2)[len(name) - 3]

    def atom(self, name: str) -> int:
        if name in ("nothing", "depth"):
            return -2 if name == "nothing" else min(len(self.stack), 5)
        if "-" in name:
            left, right = map(self.node, name.split("-"))
            bucket = int(np.searchsorted([-2, -1, 0, 1, 2, 3, 4, 5, 7, 10, 20], right - left)) - 2
            return 0 if max(left, right) >= self.n else bucket
        node, field = name.split(".")
        word = self.node(node)
        if field in ("w", "t", "x", "m"):
            return self.columns[word]["wtxm".index(field)]
        if field == "before":
            return self.columns[word - 1][1] if 0 < word <= self.n else 0
        if field == "after":
            return self.columns[word + 1][1] if word < self.n else 0
        if field == "l":
            return self.arcs.get(word, (0, -1))[1] + 1
        if field in ("nl", "nr"):
            return len(self.dependents(word, field[1]))
        return sum({1 << self.arcs[one][1] % 63 for one in self.dependents(word, field[0])})

    def legal(self) -> list[int]:
        depth, has_words = len(self.stack), len(self.buffer) > 1
        can_swap = has_words and depth and self.stack[-1] < self.buffer[0]
        allowed = [depth == 1 or (depth and has_words), depth > 1, has_words]
        return [m for m, ok in enumerate([*allowed, can_swap and self.n_swaps < 2 * self.n]) if ok]


def parse_sentences(
    columns: np.ndarray,
    offsets: np.ndarray,
    sentences: np.ndarray,
    model: Any,
    training: Any,
    heads: np.ndarray,
    relations: np.ndarray,
) -> None:
    for sentence in sentences:
        own = slice(offsets[sentence], offsets[sentence + 1])
        gold = training.heads[own], training.relations[own], training.ranks[own]
        state = _Configuration(columns[own])
        _parse(state, model, training, *gold, stream_key(training.seed, sentence))
        for word, (head, relation) in state.arcs.items():
            heads[own][word], relations[own][word] = (head + 1) % (state.n + 1), relation


def _parse(
    state: _Configuration,
    model: Any,
    training: Any,
    heads: Any,
    names: Any,
    ranks: Any,
    stream: Any,
) -> None:
    stack, buffer, weights, step = state.stack, state.buffer, model.weights, 0
    wanted = dict(enumerate(heads.tolist()))  # the gold arcs that are still within reach
    n_rows = (len(weights) - model.barred.shape[1] - 32) // 4

    def decide(templates: np.ndarray, salt: int, costs: dict[int, int]) -> tuple[int, int]:
        """The best class, and the best of least cost. If any costs more, learn."""
        keys = [(salt + sum(atoms[at] for at in row)) % 2**64 for row in templates]
        kept = [key for key in keys if key * noise % 2**64 >> 32 >= int(training.dropout * 2**32)]
        places = np.array([((key >> 32) * n_rows >> 32) * 4 for key in kept], np.int64)
        scores = {at: weights[places + at].sum() for at in sorted(costs)}
        ranked = sorted(scores, key=lambda at: -scores[at])
        right = min(ranked, key=costs.__getitem__)
        for wrong in [at for at in ranked if costs[at] > costs[right]][:1]:
            if scores[right] - scores[wrong] <= training.margin:
                for at, sign in ((right, 1), (wrong, -1)):
                    np.add.at(weights, places + at, sign)
                    np.add.at(training.means, places + at, sign * training.remaining)
        return ranked[0], right

    while stack or len(buffer) > 1:
        atoms = [(state.atom(a) + 3) * s for a, s in zip(ATOMS, model.salts.tolist(), strict=True)]
        noise, step = int(bits(stream, step)) | 1, step + 2
        s0, s1, b0 = map(state.node, ("s0", "s1", "b0"))
        lost: dict[int, list[int]] = {move: [] for move in range(4)}
        costs = dict.fromkeys(state.legal(), 0)
        if len(heads):
            for move, head in ((LEFT, b0), (RIGHT, s1)):
                lost[move] = [w for w, h in wanted.items() if h == s0 or (w == s0 and h != head)]
            if not any(word > b0 and ranks[word] < ranks[b0] for word in buffer[1:-1]):
                lost[SHIFT] = [word for word in stack if wanted.get(word) == b0]
                lost[SHIFT] += [b0] * (wanted.get(b0) in stack[:-1])
            must_swap = SWAP in costs and ranks[s0] > ranks[b0]
            for move in costs:
                usual = state.n if move == SWAP else len(lost[move])
                costs[move] = int(move != SWAP) if must_swap else usual
        move, right = decide(model.moves, 0, costs)
        if SWAP in (move, right) or uniform(stream, step - 1) >= training.exploration:
            move = right
        for word in lost[move]:
            del wanted[word]

        if move == SHIFT:
            stack.append(buffer.pop(0))
        elif move == SWAP:
            buffer.insert(1, stack.pop())
            state.n_swaps += 1
        else:
            head = b0 if move == LEFT else s1
            costs = dict.fromkeys(np.flatnonzero(model.barred[int(head == state.n)] == 0), 0)
            if len(heads) and heads[s0] == head:
                costs = dict.fromkeys(costs, 1) | {names[s0]: 0}
            relation, _ = decide(model.relations[move], int(model.salts[move]), costs)
            state.arcs[stack.pop()] = head, int(relation)
            wanted.pop(s0, None)
