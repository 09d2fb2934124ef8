"""Drawing from rows of running totals, by inverting them."""

import numpy as np


def walk_chain(running: np.ndarray, state: int, chances: np.ndarray) -> np.ndarray:
    states = [state]
    for chance in chances:
        row = running[states[-1]]
        states.append(int(np.argmax(row > chance * row[-1])))
    return np.array(states[1:], np.int64)


def draw_columns(running: np.ndarray, rows: np.ndarray, chances: np.ndarray) -> np.ndarray:
    return np.argmax(running[rows] > (chances * running[rows, -1])[:, None], axis=1)
