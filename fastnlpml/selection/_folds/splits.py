"""Which items each fold trains and tests on, and taking those from whatever holds them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from itertools import chain, pairwise
from numbers import Integral
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from scipy import sparse
from sklearn import model_selection

from fastnlpml._arrays import check_rows
from fastnlpml._checks import check_integer
from fastnlpml._scoring import number_distinct
from fastnlpml._tokens import Analyzer, TokenIds
from fastnlpml.text import Corpus

_HEAD = 40  # bytes


class Fold(NamedTuple):
    """Rows to test on, and rows to train on: None stands for all the others."""

    test: np.ndarray
    train: np.ndarray | None = None

    def training_rows(self, n_items: int) -> np.ndarray:
        return np.delete(np.arange(n_items), self.test) if self.train is None else self.train


class Split(NamedTuple):
    """Folds, and each item's group if they keep groups together."""

    folds: list[Fold]
    groups: np.ndarray | None


def leaves_one_out(cv: Any) -> bool:
    return type(cv) is model_selection.LeaveOneOut or (isinstance(cv, str) and cv.lower() == "loo")


def make_folds(
    cv: Any, n_items: int, y: Any, strata: np.ndarray | None, groups: np.ndarray | None
) -> list[Fold]:
    """The folds of an integer, "loo", a splitter or (train, test) pairs."""
    if leaves_one_out(cv):
        if groups is None:
            check_integer(n_items, "The number of items", 2)
            return list(map(Fold, np.arange(n_items)[:, None]))
        cv = model_selection.LeaveOneGroupOut()
    elif isinstance(cv, Integral):
        cv = _shuffled_folds(check_integer(cv, "cv", 2), n_items, strata, groups)
    if isinstance(cv, str | bytes) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            f'cv must be a number of folds, "loo", a splitter or pairs of rows; got {cv!r}.'
        )
    if hasattr(cv, "split"):
        target = strata if strata is not None else y if isinstance(y, np.ndarray) else None
        cv = cv.split(np.empty((n_items, 0)), target, groups)
    folds = [_fold(pair, n_items, at) for at, pair in enumerate(cv)]
    if not folds:
        raise ValueError("cv gave no folds. If it is a generator, it may have been used up.")
    return folds


def number_texts(X: Any) -> np.ndarray | None:
    """A number for each text, which equal texts share. None unless texts or sentences recur."""
    texts: list
    if isinstance(X, Corpus):
        tokens = TokenIds.read(X, Analyzer())
        texts = [tokens.ids[start:stop].tobytes() for start, stop in pairwise(tokens.offsets)]
    elif len(getattr(X, "shape", [0])) == 1:
        texts = list(X)
        with suppress(TypeError, IndexError):  # then they are no tokens
            texts = [_joined(one) if isinstance(one, list | tuple) else one for one in texts]
        if not all(isinstance(text, str | bytes) for text in texts):
            return None
        heads = list(map(_head, texts))  # which tell most long texts apart
        counts = Counter(heads)
        texts = [
            _without_case_and_spacing(text) if counts[head] > 1 else head
            for text, head in zip(texts, heads, strict=True)
        ]
    else:
        return None
    distinct, numbers = number_distinct(texts)
    return numbers if len(distinct) < len(texts) else None


def _joined(tokens: list | tuple) -> str:
    return "".join([token[0] if isinstance(token, list | tuple) else token for token in tokens])


def _head(text: str | bytes) -> bytes:
    """The first bytes of a text without case and spacing. A cut may change those next to it."""
    start = _without_case_and_spacing(text[: 2 * _HEAD])
    if len(start) < _HEAD + 8 and len(text) > 2 * _HEAD:
        start = _without_case_and_spacing(text)
    return start[:_HEAD]


def _without_case_and_spacing(text: str | bytes) -> bytes:
    text = text.lower()
    data = normalize("NFC", text).encode(errors="surrogatepass") if isinstance(text, str) else text
    return data.translate(None, b" \t\r\n")


def deal_copies(cv: Any, texts: np.ndarray, strata: np.ndarray | None) -> list[Fold]:
    """``cv`` folds, or one for each distinct text, in which the copies of a text stay together.

    There are none if the distinct texts are too few, or would leave a fold one class to learn.
    """
    _, first, text_of, sizes = np.unique(texts, True, True, True)
    k = len(first) if leaves_one_out(cv) else check_integer(cv, "cv", 2)
    if not 2 <= k <= len(first):
        return []
    # Class by class, the commonest texts first, each goes to the fold that has fewest items.
    classes = np.zeros(len(first)) if strata is None else strata[first]
    order = np.lexsort((np.random.default_rng(0).random(len(first)), -sizes, classes))
    fold_of, loads = np.empty(len(first), np.int64), np.zeros(k, np.int64)
    for members in np.split(order, np.flatnonzero(np.diff(classes[order])) + 1):
        for at in range(0, len(members), k):
            dealt = members[at : at + k]
            fold_of[dealt] = lightest = np.argsort(loads, kind="stable")[: len(dealt)]
            loads[lightest] += sizes[dealt]
    tests = np.split(np.argsort(fold_of[text_of], kind="stable"), loads.cumsum()[:-1])
    if strata is not None and np.count_nonzero(counts := np.bincount(strata)) > 1:
        left = (counts - np.bincount(strata[test], minlength=len(counts)) for test in tests)
        if min(map(np.count_nonzero, left)) < 2:
            return []
    return list(map(Fold, tests))


def _shuffled_folds(
    k: int, n_items: int, strata: np.ndarray | None, groups: np.ndarray | None
) -> Any:
    n_units, unit = (n_items, "items") if groups is None else (len(np.unique(groups)), "groups")
    if k > n_units:
        raise ValueError(f"cv={k} needs at least {k} {unit}, and there are {n_units}.")
    stratified = strata is not None and np.bincount(strata).max() >= k
    name = "Stratified" * bool(stratified) + "Group" * (groups is not None) + "KFold"
    return getattr(model_selection, name)(k, shuffle=True, random_state=0)


def _fold(pair: Any, n_items: int, at: int) -> Fold:
    try:
        train, test = pair
    except (TypeError, ValueError):
        raise ValueError(
            f"Fold {at} of cv must be a pair of training rows and test rows; got {pair!r:.60}."
        ) from None
    return Fold(_rows(test, n_items, at, "test"), _rows(train, n_items, at, "training"))


def _rows(rows: Any, n_items: int, fold: int, side: str) -> np.ndarray:
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (n_items,):
        rows = np.flatnonzero(rows)
    are_numbers = rows.ndim == 1 and len(rows) and rows.dtype.kind in "iu"
    if not (are_numbers and 0 <= rows.min() <= rows.max() < n_items):
        raise ValueError(
            f"Fold {fold} needs one or more {side} rows, numbered from 0 to {n_items - 1}. "
            "Check cv."
        )
    return np.array(rows, np.int64)


def indexable(X: Any, name: str) -> Any:
    """Items in a form that `take` can take rows of."""
    if sparse.issparse(X):
        check_rows(X, None, fitting=True, keep_integers=True, columns="any")  # SciPy trusts indices
        return X.tocsr()
    if isinstance(X, str | bytes | Mapping | Set) or not isinstance(X, Iterable):
        raise TypeError(f"{name} must have an item per sample, but it is a {type(X).__name__}.")
    if getattr(X, "shape", None) == ():
        raise TypeError(f"{name} must have an item per sample, but it is an array with no axes.")
    if hasattr(X, "to_pylist"):
        return X.to_pylist()
    return X if isinstance(X, list | Corpus) or hasattr(X, "shape") else list(X)


def take(items: Any, rows: np.ndarray) -> Any:
    if isinstance(items, list):
        return list(map(items.__getitem__, rows.tolist()))
    return items.iloc[rows] if hasattr(items, "iloc") else items[rows]


def join(parts: list[Any]) -> Any:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts, format="csr")
    return list(chain.from_iterable(parts))
