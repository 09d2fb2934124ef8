"""The words of a grammar, and classes by shape and suffix for all other words.

How a class is named is part of the model file's format.
"""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

_LONGEST_SUFFIX = 3
_TREEBANK_BRACKETS = {
    "(": "-LRB-",
    ")": "-RRB-",
    "[": "-LSB-",
    "]": "-RSB-",
    "{": "-LCB-",
    "}": "-RCB-",
}


class Vocabulary:
    """Numbers the rows of a lexicon: the words, the classes, and a last row that has no rules.

    ``usual_tags`` has a number for each word, if there are classes.
    """

    def __init__(
        self, words: list[str], classes: Sequence[str] = (), usual_tags: Sequence[int] = ()
    ) -> None:
        self.words, self.classes, self.usual_tags = words, list(classes), list(usual_tags)
        self.rows = {word: row for row, word in enumerate(words)}
        self._class_rows = {name: row for row, name in enumerate(classes, len(words))}
        self.n_rows = len(words) + len(classes) + 1

    def encode(self, tokens: list[str]) -> np.ndarray:
        none = self.n_rows - 1
        rows = np.fromiter(map(self.rows.get, tokens, repeat(none)), np.int64, len(tokens))
        if self.classes:
            for at in np.flatnonzero(rows == none).tolist():
                rows[at] = self.rows.get(
                    _TREEBANK_BRACKETS.get(tokens[at], tokens[at]), self.class_row(tokens[at])
                )
        return rows

    def class_row(self, word: str) -> int:
        """The row of the narrowest class that the word is in."""
        rows = map(self._class_rows.get, reversed(self.classes_of(word)))
        return next((row for row in rows if row is not None), self.n_rows - 1)

    def classes_of(self, word: str) -> list[str]:
        """From the class of all words to the narrowest, each within the one before."""
        lower = word.lower()
        if word != lower:
            shape = "X" if word.isupper() else "C"
        else:
            shape = "x" if any(map(str.isalpha, word)) else "."
        shape += "9" * any(map(str.isdigit, word)) + "-" * ("-" in word)
        names = ["", shape]
        if word != lower and lower in self.rows:
            # "Research" may be new where "research" is not.
            names.append(shape := f"{shape}{self.usual_tags[self.rows[lower]]}")
        sizes = range(1, min(_LONGEST_SUFFIX + 1, len(lower) + 1))
        return names + [f"{shape} {lower[-size:]}" for size in sizes]
