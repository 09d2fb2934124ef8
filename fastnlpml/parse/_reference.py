"""CKY as in the textbook, with unary rules applied until nothing changes."""

from typing import Any

import numpy as np


def parse_sentences(
    tables: Any,
    words: np.ndarray,
    offsets: np.ndarray,
    total: bool,
    budget: int,
    cursor: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    pending: np.ndarray,
    log_probs: np.ndarray,
    nodes: np.ndarray,
) -> bool:
    for sentence in range(cursor[0], len(log_probs)):
        first, last = offsets[sentence : sentence + 2]
        lexical = np.full((last - first, len(tables.visible)), -np.inf)
        for scores, word in zip(lexical, words[first:last], strict=True):
            entries = slice(*tables.word_offsets[word : word + 2])
            scores[tables.word_symbols[entries]] = tables.word_weights[entries]
        chart = _chart(tables, lexical, np.logaddexp if total else np.maximum)
        if not total and chart[0, -1, 0] > -np.inf:
            rows, n_nodes = _best_tree(tables, lexical, chart, first, cursor[4])
            if cursor[3] + len(rows) > len(nodes):
                return False
            nodes[cursor[3] : cursor[3] + len(rows)] = rows
            cursor[3:] = cursor[3] + len(rows), n_nodes
        log_probs[sentence] = chart[0, -1, 0]
        cursor[0] += 1
    return True


def _chart(tables: Any, lexical: np.ndarray, plus: np.ufunc) -> np.ndarray:
    n, (parents, lefts, rights) = len(lexical), tables.binary.T
    chart = np.full((n + 1, n + 1, lexical.shape[1]), -np.inf)
    for length in range(1, n + 1):
        for i in range(n - length + 1):
            j = i + length
            base = lexical[i].copy() if length == 1 else chart[i, j].copy()
            for k in range(i + 1, j):
                terms = tables.binary_weights + chart[i, k, lefts] + chart[k, j, rights]
                plus.at(base, parents, terms)
            while True:
                cell, terms = base.copy(), tables.unary_weights + chart[i, j, tables.unary[:, 1]]
                plus.at(cell, tables.unary[:, 0], terms)
                if (cell <= chart[i, j]).all():
                    break
                chart[i, j] = np.maximum(cell, chart[i, j])
    return chart


def _best_tree(
    tables: Any, lexical: np.ndarray, chart: np.ndarray, first: int, n_nodes: int
) -> tuple[list[tuple[int, int]], int]:
    rows = []
    pending: list[tuple[int, ...]] = [(0, 0, len(lexical), 0)]
    while pending:
        symbol, i, j, parent = pending.pop()
        if tables.visible[symbol]:
            rows.append((symbol, parent))
            parent = n_nodes = n_nodes + 1
        ways: list[Any] = [(lexical[i, symbol], [])] if j == i + 1 else []
        for rule in np.flatnonzero(tables.unary[:, 0] == symbol):
            child = tables.unary[rule, 1]
            ways.append((tables.unary_weights[rule] + chart[i, j, child], [(child, i, j)]))
        for rule in np.flatnonzero(tables.binary[:, 0] == symbol):
            _, left, right = tables.binary[rule]
            for k in range(j - 1, i, -1):
                score = tables.binary_weights[rule] + chart[i, k, left] + chart[k, j, right]
                ways.append((score, [(right, k, j), (left, i, k)]))
        children = max(ways, key=lambda way: way[0])[1]
        pending += [(*child, parent) for child in children]
        if not children:
            rows.append((~(first + i), parent))
    return rows, n_nodes
