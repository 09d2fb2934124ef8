"""Running the CKY kernel: the chart's memory, threads and Ctrl-C, and reading out the n best."""

import heapq
import math
from functools import cache
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from fastnlpml._arrays import offsets_from, with_room
from fastnlpml._threads import check_interrupt, map_with_progress, ranges_by_size
from fastnlpml._tokens import TokenLists
from fastnlpml._trees import Tree
from fastnlpml.parse._pcfg.grammar import Grammar
from fastnlpml.parse._pcfg.kernels import (
    LANES,
    N_ROWS,
    SENTENCE,
    Tables,
    Workspace,
    parse_sentences,
)

_OPERATIONS_PER_CALL = 20_000_000  # a fifth of a second at the very most
_WORK_PER_BLOCK = 5_000_000
_WORK_PER_WORD = 500
Node = tuple[int, int, int]  # symbol, start and end, as the kernel counts them


class Filled(NamedTuple):
    log_probs: np.ndarray
    nodes: np.ndarray
    chart: np.ndarray  # the last sentence's


def check_chart_size(lengths: np.ndarray, n_symbols: int, limit: int, place: str) -> None:
    """``place.format`` names a sentence by its index."""
    most = math.isqrt(limit // (4 * n_symbols)) - 5  # for all of `workspace` but ``pending``
    if len(too_long := np.flatnonzero(lengths > most)):
        n = int(lengths[too_long[0]])
        raise ValueError(
            f"{place.format(too_long[0])} has {n:,} tokens, so its chart needs "
            f"{4 * n_symbols * (n + 5) ** 2:,} bytes. max_chart_bytes={limit:,} allows "
            f"{max(most, 0):,} tokens. Split the sentence, or use set_params(max_chart_bytes=...)."
        )


def row_widths(n: int) -> np.ndarray:
    """How many places a symbol has in the chart, for each start from 0 to n."""
    return (np.arange(n + 1) + LANES - 1) // LANES * LANES


def workspace(n_symbols: int, n: int, total: bool) -> Workspace:
    """For sentences of up to n words."""
    widths = row_widths(n)
    chart = np.empty(n_symbols * int(widths.sum()))
    sums = np.empty(n_symbols * int(widths[-1]) if total else 0)
    longest = np.empty((n + 1, n_symbols), np.int32)
    return Workspace(chart, sums, longest, np.empty((n + 1, 4), np.int64))


def fill(tables: Tables, words: np.ndarray, offsets: np.ndarray, total: bool) -> Filled:
    """Call the kernel until it is done. Python sees Ctrl-C between calls."""
    lengths = offsets[1:] - offsets[:-1]
    scratch = workspace(len(tables.visible), int(lengths.max()), total)
    log_probs = np.full(len(lengths), -np.inf)
    nodes = np.empty((4 * len(words) + 8, 2), np.int64)
    cursor = np.array([0, 1, 1, 0, 0], np.int64)
    fixed = tables, words, offsets, total, _OPERATIONS_PER_CALL, cursor, scratch, log_probs
    while cursor[SENTENCE] < len(log_probs):
        check_interrupt()
        if not parse_sentences(*fixed, nodes):
            nodes = with_room(nodes, len(nodes) + 1)
    return Filled(log_probs, nodes[: cursor[N_ROWS]], scratch.chart)


def best_trees(grammar: Grammar, sentences: TokenLists, progress: bool) -> list[Tree | None]:
    offsets = sentences.offsets

    def parse_block(first: int, last: int) -> list[Tree | None]:
        bounds = offsets[first : last + 1]
        tokens = sentences.items[bounds[0] : bounds[-1]]
        words = grammar.vocabulary.encode(tokens)
        log_probs, nodes, _ = fill(grammar.tables, words, bounds - bounds[0], False)
        symbols, parents = nodes.T.tolist()
        roots = iter(grammar.trees(symbols, parents, tokens))
        trees: list[Tree | None] = [None] * len(log_probs)
        for index, log_prob in enumerate(log_probs.tolist()):
            if log_prob > -math.inf:
                trees[index] = tree = next(roots)
                tree.log_prob = log_prob
        return trees

    lengths = offsets[1:] - offsets[:-1]
    work = lengths * (lengths * len(grammar.tables.binary) + _WORK_PER_WORD)
    blocks = ranges_by_size(offsets_from(np.minimum(work, _WORK_PER_BLOCK)), _WORK_PER_BLOCK)
    return list(chain.from_iterable(map_with_progress(parse_block, blocks, progress, "Parsing")))


def n_best_trees(grammar: Grammar, tokens: list[str], n: int) -> list[Tree]:
    """The n best trees, from the chart of best scores, by Lawler's (1972) partitioning.

    A tree is the rank of the rule chosen at each node, in reading order, and falls short of the
    best by the sum of what those choices lose. So the next best differs from one already found by
    one more choice, at or after that tree's last choice of a rank above 0. Cycles need no care.
    """
    tables, words = grammar.tables, grammar.vocabulary.encode(tokens)
    (best,), _, chart = fill(tables, words, np.array([0, len(words)], np.int64), False)
    widths = row_widths(len(words))
    rows = offsets_from(widths) * len(tables.visible)

    @cache
    def choices(symbol: int, start: int, end: int) -> list[tuple[float, list[Node]]]:
        """The loss and children of a node's n best rules. Ties are as in the kernel."""
        word = words[len(words) - start]
        entries = slice(*tables.word_offsets[word : word + 2]) if end == start - 1 else slice(0)
        lexical = tables.word_weights[entries][tables.word_symbols[entries] == symbol]
        unary = slice(*tables.unary_offsets[symbol : symbol + 2])
        binary = slice(*tables.binary_offsets[symbol : symbol + 2])
        only, (_, lefts, rights) = tables.unary[unary, 1], tables.binary[binary].T
        splits = np.arange(end + 1, start)
        singles = tables.unary_weights[unary] + chart[rows[start] + only * widths[start] + end]
        pairs = (
            tables.binary_weights[binary, None]
            + chart[rows[start] + lefts[:, None] * widths[start] + splits]
            + chart[rows[splits] + rights[:, None] * widths[splits] + end]
        )
        scores = np.concatenate([lexical, singles, pairs.ravel()])
        possible = np.flatnonzero(scores > -np.inf)
        order = possible[np.argsort(-scores[possible], kind="stable")[:n]]

        def children(at: int) -> list[Node]:
            if (at := at - len(lexical)) < len(only):
                return [] if at < 0 else [(int(only[at]), start, end)]
            rule, place = divmod(at - len(only), len(splits))
            split = end + 1 + place
            return [(int(rights[rule]), split, end), (int(lefts[rule]), start, split)]

        return [(float(scores[order[0]] - scores[at]), children(at)) for at in order.tolist()]

    trees: list[Tree] = []
    arrival = count(1)
    # The loss, the order of arrival, an earlier tree's ranks, and the place and rank that differ.
    queue: list[tuple[float, int, dict[int, int], int, int]] = [(0.0, 0, {}, 0, 0)]
    while queue and len(trees) < n and best > -np.inf:
        loss, _, earlier, last, rank = heapq.heappop(queue)
        ranks, symbols, parents = earlier | {last: rank}, [], []
        pending: list[tuple[Node, int]] = [((0, len(words), 0), 0)]
        place = n_nodes = 0
        while pending:
            node, parent = pending.pop()
            ways, rank = choices(*node), ranks.get(place, 0)
            if place >= last and rank + 1 < len(ways):
                more = loss + (ways[rank + 1][0] - ways[rank][0])
                heapq.heappush(queue, (more, next(arrival), ranks, place, rank + 1))
            if grammar.labels[node[0]] is not None:
                symbols.append(node[0])
                parents.append(parent)
                parent = n_nodes = n_nodes + 1
            pending += [(child, parent) for child in ways[rank][1]]
            if not ways[rank][1]:
                symbols.append(~(len(words) - node[1]))
                parents.append(parent)
            place += 1
        trees += grammar.trees(symbols, parents, tokens)
        trees[-1].log_prob = float(best) - loss
    return trees
