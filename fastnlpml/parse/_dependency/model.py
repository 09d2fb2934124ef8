"""The dependency parser as an estimator."""

from typing import Any, Self
from zlib import crc32

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastnlpml._arrays import fitting_seed, split_rows
from fastnlpml._checks import check_integer
from fastnlpml._scoring import check_paired, number_distinct
from fastnlpml._storage import Record, Saveable
from fastnlpml._threads import map_with_progress, ranges_by_size
from fastnlpml._tokens import TokenLists, Unicode
from fastnlpml.parse._dependency.features import (
    ATOMS,
    MOST_ATOMS,
    move_templates,
    relation_templates,
)
from fastnlpml.parse._dependency.kernels import N_COLUMNS, WIDE, Model, Training, parse_sentences
from fastnlpml.parse._dependency.training import read_arcs, train

_WEIGHTS_PER_WORD, _FEWEST_WEIGHTS, _MOST_WEIGHTS = 40, 1 << 13, 1 << 24
_WORDS_PER_BLOCK = 4000
_NO_TRAINING = Training._make([*np.empty((3, 0), np.int32), np.empty(0, np.float32), *[0.0] * 4, 0])


class DependencyParser(Saveable, BaseEstimator):
    """A greedy transition-based parser that gives each word a head and a relation.

    It is an averaged perceptron over hashed features, for the arc-hybrid system with a swap, so
    arcs may cross. A dynamic oracle lets training go on from the parser's own mistakes. The
    output is always one tree with one root, in time that is linear in the sentence's length.

    A token is a word, or a tuple of columns: the word, its part of speech, a finer tag, and any
    more. Tags help much. Train on tags that are as good as those that the parser will be given,
    as `annotate.Annotator` does. Where a tag's column is missing, the word's ending stands in.

    Parameters
    ----------
    max_iter : int
        The number of passes over the sentences.
    random_state : int, optional
        Decides the order of the sentences and which features are dropped. None is a fixed seed.

    Attributes
    ----------
    classes_ : ndarray
        The sorted relations.
    n_columns_ : int
        How many columns of each token it reads.

    Examples
    --------
    >>> sentences = [[("dogs", "NOUN"), ("bark", "VERB")], [("eat", "VERB"), ("fish", "NOUN")]]
    >>> arcs = [[(2, "nsubj"), (0, "root")], [(0, "root"), (1, "obj")]]
    >>> DependencyParser().fit(sentences, arcs).predict([[("cats", "NOUN"), ("nap", "VERB")]])
    [[(2, 'nsubj'), (0, 'root')]]
    """

    def __init__(self, *, max_iter: int = 15, random_state: Any = None) -> None:
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, sentences: Any, arcs: Any, *, progress: bool = False) -> Self:
        """Learn from sentences and a ``(head, relation)`` for each of their tokens.

        Heads count from 1, and 0 is the root. Each sentence must be one tree.
        """
        n_passes = check_integer(self.max_iter, "max_iter", 1)
        seed = fitting_seed(self.random_state)
        tokens, trees = _paired(sentences, arcs)
        *gold, names = read_arcs(trees)
        first = tokens.items[0]
        n_columns = max(len(first), 1) if isinstance(first, tuple | list | np.ndarray) else 1
        columns, lengths = _hashed(_columns(tokens, n_columns)), np.diff(tokens.offsets)

        barred = np.ones((2, len(names)), np.int64)
        barred[(gold[0] == np.repeat(lengths, lengths)).astype(int), gold[1]] = 0
        barred[0] *= not barred[0].all()  # where no sentence had two words
        size = np.clip(_WEIGHTS_PER_WORD * len(columns), _FEWEST_WEIGHTS, _MOST_WEIGHTS)
        weights = np.zeros(size + len(names) + WIDE, np.int16)
        salts = np.random.default_rng(seed).integers(2**64, size=len(ATOMS), dtype=np.uint64) | 1
        model = Model(weights, move_templates(), relation_templates(), barred, salts.view(np.int64))
        means = train(model, columns, tokens.offsets, gold, n_passes, seed, progress)
        # Whole numbers of 16 bits halve the cache misses, and their sums are exact on any machine.
        means *= np.iinfo(np.int16).max / max(np.abs(means).max(), 1)
        self._model = model._replace(weights=np.rint(means, out=means).astype(np.int16))
        self._names, self.n_columns_ = names, n_columns
        return self

    def predict(self, sentences: Any, *, progress: bool = False) -> list[list[tuple[int, str]]]:
        """For each sentence, the ``(head, relation)`` of each token."""
        check_is_fitted(self)
        tokens = TokenLists.of(sentences, "sentences")
        columns = _columns(tokens, self.n_columns_)
        found = list(zip(*self.__parse_columns__(columns, tokens.offsets, progress), strict=True))
        return split_rows(found, tokens.offsets)

    def __parse_columns__(
        self, strings: list[Any], offsets: np.ndarray, progress: bool = False
    ) -> tuple[list[int], list[str]]:
        """All heads and relations, from a list of strings for each column of all the tokens."""
        columns = _hashed(strings)
        heads, relations = np.empty((2, len(columns)), np.int32)

        def parse(first: int, last: int) -> None:
            rows = np.arange(first, last)
            parse_sentences(columns, offsets, rows, self._model, _NO_TRAINING, heads, relations)

        map_with_progress(parse, ranges_by_size(offsets, _WORDS_PER_BLOCK), progress, "Parsing")
        return heads.tolist(), np.array(self._names, object)[relations].tolist()

    def score(self, sentences: Any, arcs: Any) -> float:
        """The labelled attachment score, as ``metrics.score("las", ...)`` gives it."""
        from fastnlpml import metrics

        tokens, trees = _paired(sentences, arcs)
        return metrics.score("las", trees.rows, self.predict(tokens.rows))

    @property
    def classes_(self) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self._names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.target_tags.required = False, True
        return tags

    def _saved_state(self) -> dict[str, Any]:
        return self._model._asdict() | {"names": self._names, "n_columns": self.n_columns_}

    def _restore(self, state: Record) -> None:
        names = state.value("names", list)
        model = Model(
            state.array("weights", np.int16, None).copy(),  # the kernel's type is writable
            state.array("moves", np.uint8, None, MOST_ATOMS, below=len(ATOMS)),
            state.array("relations", np.uint8, 2, None, MOST_ATOMS, below=len(ATOMS)),
            state.array("barred", np.int64, 2, len(names), below=2),
            state.array("salts", np.int64, len(ATOMS)),
        )
        state.require(set(map(type, names)) == {str}, "has bad names")
        state.require(not model.barred.all(axis=1).any(), "allows no relation")
        state.require(len(model.weights) >= len(names) + 2 * WIDE, "has too few weights")
        self._model, self._names, self.n_columns_ = model, names, state.integer("n_columns", 1)


def _paired(sentences: Any, arcs: Any) -> tuple[TokenLists, TokenLists]:
    tokens, trees = TokenLists.of(sentences, "sentences"), TokenLists.of(arcs, "arcs", "arcs")
    check_paired(tokens, trees, "tokens")
    return tokens, TokenLists.of([list(map(_numbered, row)) for row in trees.rows], "arcs")


def _numbered(arc: Any) -> Any:
    match arc:
        case (str(head), relation) if head.isdecimal():  # as `io.read_conllu` gives it
            return int(head), relation
    return arc


def _columns(tokens: TokenLists, n_columns: int) -> list[Any]:
    items = tokens.items
    if set(map(type, items)) != {tuple}:
        items = [tuple(t) if isinstance(t, tuple | list | np.ndarray) else (t,) for t in items]
    columns = list(zip(*items, strict=False))[:n_columns] if items else [()] * n_columns
    kinds = {kind for column in columns for kind in set(map(type, column))}
    if len(columns) == n_columns and all(issubclass(kind, str) for kind in kinds):
        return columns
    strings = (sum(isinstance(cell, str) for cell in token[:n_columns]) for token in items)
    at = next(at for at, n_strings in enumerate(strings) if n_strings < n_columns)
    wanted = "a string" if n_columns == 1 else f"a tuple of {n_columns} strings"
    raise TypeError(
        f"{tokens.place(at)} is {tokens.items[at]!r:.60}. Each token must be {wanted}, "
        "as the first in training was."
    )


def _hashed(columns: list[Any]) -> np.ndarray:
    """For each token, hashes of its word in lower case, its two tags and the other columns."""
    hashes = np.zeros((len(columns[0]), N_COLUMNS), np.uint32)
    ids, written = _distinct(columns[0])
    words = Unicode.PINNED.lower(written)
    hashes[:, 0] = _hashes(words)[ids]
    for at in range(len(columns), N_COLUMNS):
        pairs = zip(words, written, strict=True)
        hashes[:, at] = _hashes([f"{a[-at - 1 :]} {a == b}" for a, b in pairs])[ids]
    for at, column in enumerate(columns[1:], 1):
        ids, tags = _distinct(column)
        target = hashes[:, min(at, N_COLUMNS - 1)]
        target[:] = 31 * target + _hashes(tags)[ids]
    return hashes


def _distinct(strings: tuple[str, ...]) -> tuple[np.ndarray, list[str]]:
    distinct, ids = number_distinct(strings)
    return ids, Unicode.PINNED.compose(distinct)


def _hashes(strings: list[str]) -> np.ndarray:
    return np.array([crc32(one.encode("utf-8", "surrogatepass")) for one in strings], np.uint32)
