"""The tokenizers, as substitutions on a string with a letter for each character's role."""

import re
from itertools import pairwise

import numpy as np

from fastnlpml.metrics._roles import SPACE

_SPELLING = "w0e_a.-"  # LETTER, DIGIT, EDGE, SPACE, ALONE, STOP, DASH
_RULES = (
    (r"([a_])", r" \1 "),
    (r"([^0])(\.)", r"\1 \2 "),
    (r"(\.)([^0])", r" \1 \2"),
    (r"0-", "0 - "),
)


def find_words(
    text: np.ndarray, offsets: np.ndarray, roles: np.ndarray, padded: bool
) -> tuple[np.ndarray, np.ndarray]:
    spans, firsts = [], [0]
    for at, last in pairwise(offsets):
        line = "".join(_SPELLING[role] for role in roles.take(text[at:last], mode="clip"))
        line = f" {line} " if padded else line
        for pattern, spaced in _RULES:
            line = re.sub(pattern, spaced, line)
        for word in line.split():
            peeled = re.fullmatch("(.+)(e)", word) or re.fullmatch("(e)(.+)", word)
            for token in peeled.groups() if peeled else [word]:
                if token != "_":
                    spans.append((at, at + len(token)))
                at += len(token)
        firsts.append(len(spans))
    return np.array(spans, np.int64).reshape(-1, 2), np.array(firsts)


def drop_spaces(
    text: np.ndarray, offsets: np.ndarray, roles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    kept = np.flatnonzero(roles.take(text[: offsets[-1]], mode="clip") != SPACE)
    return text[kept], np.searchsorted(kept, offsets)
