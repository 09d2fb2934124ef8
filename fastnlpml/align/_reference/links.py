"""Links from posteriors, as sets."""

from itertools import product

import numpy as np

from fastnlpml.align._codes import JOINS, SOURCE, TARGET


def _likeliest(posteriors: np.ndarray) -> set[tuple[int, int]]:
    """(row, column) for each row whose best column is as likely as having none."""
    return {(at, row.argmax()) for at, row in enumerate(posteriors) if row.max() >= 1 - row.sum()}


def _grow_diag_final_and(forward: set, reverse: set) -> set:
    def n_covered(i: int, j: int) -> int:
        return any(i == link[0] for link in links) + any(j == link[1] for link in links)

    links, n_before = forward & reverse, -1
    while len(links) > n_before:
        n_before = len(links)
        for i, j in sorted(forward | reverse):
            neighbours = product(range(i - 1, i + 2), range(j - 1, j + 2))
            if n_covered(i, j) < 2 and links.intersection(neighbours):
                links.add((i, j))
    for link in sorted(forward) + sorted(reverse):
        if not n_covered(*link):
            links.add(link)
    return links


def choose_links(posteriors: np.ndarray, lengths: np.ndarray, join: int, links: np.ndarray) -> int:
    cell = n_links = 0
    for pair, shape in enumerate(lengths):
        grid = posteriors[cell : cell + shape.prod()].reshape(*shape, 2)
        forward = {(i, j) for j, i in _likeliest(grid[..., SOURCE].T)}
        reverse = _likeliest(grid[..., TARGET])
        joined = {
            "intersection": forward & reverse,
            "union": forward | reverse,
            "grow-diag-final-and": _grow_diag_final_and(forward, reverse),
            "forward": forward,
            "reverse": reverse,
        }
        for link in sorted(joined[JOINS[join]]):
            links[n_links] = pair, *link
            n_links += 1
        cell += shape.prod()
    return n_links
