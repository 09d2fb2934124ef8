"""A hidden Markov model over discrete symbols, learned without labels."""

from collections.abc import Iterator
from functools import cache
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from fastnlpml._arrays import fitting_seed, label_array, sampling_seed
from fastnlpml._checks import check_flag, check_integer, check_number
from fastnlpml._storage import Record, Saveable
from fastnlpml._threads import map_ranges, progress_bar
from fastnlpml._tokens import Unicode
from fastnlpml.sequence._hmm.baum_welch import (
    Parameters,
    cut_blocks,
    expectation_step,
    log_likelihoods,
    maximization_step,
)
from fastnlpml.sequence._hmm.kernels import draw_columns, walk_chain
from fastnlpml.sequence._lattice.functions import check_lengths, map_sequences, real_array
from fastnlpml.sequence._lattice.lattice import padded

MAX_STATES = 4096  # a token costs the square of this
MAX_EMISSIONS = 2**28  # 2 GiB for each copy of the table
MAX_SAMPLES = 100_000_000  # tokens from one call, at 32 bytes each
_SUM_TOLERANCE = 1e-5  # lets through probabilities that were normalised in float32
_ATTRIBUTES = {"s": "startprob_", "t": "transmat_", "e": "emissionprob_"}
_LOGS_PER_BLOCK = 2**16


class HMM(Saveable, BaseEstimator):
    """A hidden Markov model over discrete symbols, fitted by Baum-Welch (Rabiner, 1989).

    Symbols are integers from 0, or strings. A string that training never saw is refused, so first
    replace rare words by one such as "<unk>". A probability of 0 stays 0, which is how to build a
    left-to-right model. Set ``startprob_``, ``transmat_`` and ``emissionprob_`` to use a model
    without fitting it.

    Parameters
    ----------
    n_states : int
    n_features : int, optional
        The number of symbols, where they are integers. By default, one more than the largest.
    n_iter : int
        The most iterations to run.
    tol : float or None
        Stop when an iteration gains less log likelihood than this. None never stops early.
    params, init_params : str
        Which of the start (s), transition (t) and emission (e) probabilities ``fit`` updates, and
        which it first draws at random. The others start from the attributes as they are.
    random_state : int, optional
        The seed of those draws. None is a fixed seed.

    Attributes
    ----------
    startprob_ : array of shape (n_states,)
    transmat_ : array of shape (n_states, n_states)
    emissionprob_ : array of shape (n_states, n_symbols)
    symbols_ : array or None
        The string of each column of ``emissionprob_``, or None if symbols are column numbers.
    log_likelihoods_ : array of shape (n_iter_,)
        That of the training data as each iteration began.
    n_iter_ : int

    Notes
    -----
    From the same start it reaches the same model as hmmlearn's ``CategoricalHMM``, whose names it
    has. There, ``n_states`` is ``n_components``, ``n_iter`` defaults to 10, ``random_state=None``
    is fresh randomness, the history is ``monitor_``, and symbols are a column. A state that nothing
    reaches keeps its rows here, and gets zeros there. There are no priors here, and no
    ``algorithm`` or ``implementation``.

    Examples
    --------
    >>> from fastnlpml.sequence import HMM
    >>> model = HMM(2).fit(["a", "b"] * 7, lengths=[8, 6])
    >>> model.sample(4, random_state=0)[0].tolist()
    ['a', 'b', 'a', 'b']
    """

    startprob_: Any
    transmat_: Any
    emissionprob_: Any
    symbols_: Any
    log_likelihoods_: np.ndarray
    n_iter_: int
    _saved_attributes = (*_ATTRIBUTES.values(), "symbols_", "log_likelihoods_", "n_iter_")

    def __init__(
        self,
        n_states: int = 2,
        *,
        n_features: int | None = None,
        n_iter: int = 100,
        tol: float | None = 1e-2,
        params: str = "ste",
        init_params: str = "ste",
        random_state: Any = None,
    ) -> None:
        self.n_states = n_states
        self.n_features = n_features
        self.n_iter = n_iter
        self.tol = tol
        self.params = params
        self.init_params = init_params
        self.random_state = random_state

    def fit(
        self, symbols: ArrayLike, lengths: ArrayLike | None = None, *, progress: bool = False
    ) -> Self:
        """Learn from stacked sequences of integers or strings, of the given lengths."""
        n_iter = check_integer(self.n_iter, "n_iter", 1)
        tol = -np.inf if self.tol is None else check_number(self.tol, "tol", 0)
        params = _check_letters(self.params, "params")
        model, codes, names = self._initial(symbols)
        blocks, history = cut_blocks(codes, check_lengths(lengths, len(codes))), []
        with progress_bar(check_flag(progress, "progress"), "Baum-Welch", n_iter) as advance:
            for _ in range(n_iter):
                counts = expectation_step(model, blocks)
                model = maximization_step(model, counts, params)
                history.append(counts.log_likelihood)
                advance(1)
                if len(history) > 1 and history[-1] - history[-2] < tol:
                    break
        self.startprob_, self.transmat_ = model.start.copy(), model.transitions.copy()
        self.emissionprob_ = model.emissions[:, : len(model.start)].T.copy()
        self.symbols_, self.log_likelihoods_, self.n_iter_ = names, np.array(history), len(history)
        return self

    def decode(
        self, symbols: ArrayLike, lengths: ArrayLike | None = None, *, progress: bool = False
    ) -> tuple[float, np.ndarray]:
        """The log probability of the likeliest states with the symbols, and those states."""
        model, codes, offsets = self._read(symbols, lengths)
        lattice, logs = model.lattice(), _logs(model.emissions)
        states = np.empty(len(codes), np.int64)

        def decode(tokens: slice, block: np.ndarray, first: int) -> np.ndarray:
            states[tokens], scores = lattice.viterbi(logs.take(codes[tokens], 0), block, first)
            return scores

        return float(map_sequences(decode, offsets, lattice.n_labels, progress).sum()), states

    def predict(
        self, symbols: ArrayLike, lengths: ArrayLike | None = None, *, progress: bool = False
    ) -> np.ndarray:
        """The likeliest sequence of states."""
        return self.decode(symbols, lengths, progress=progress)[1]

    def predict_proba(
        self, symbols: ArrayLike, lengths: ArrayLike | None = None, *, progress: bool = False
    ) -> np.ndarray:
        """Each state's probability at each token, given the token's whole sequence."""
        model, codes, offsets = self._read(symbols, lengths)
        lattice, logs = model.lattice(), _logs(model.emissions)
        out = np.empty((len(codes), lattice.n_labels))

        def add_up(tokens: slice, block: np.ndarray, first: int) -> np.ndarray:
            return lattice.marginals(logs.take(codes[tokens], 0), block, first, out[tokens])[1]

        map_sequences(add_up, offsets, lattice.n_labels, progress)
        return out

    def score(
        self, symbols: ArrayLike, lengths: ArrayLike | None = None, *, progress: bool = False
    ) -> float:
        """The log likelihood of all the sequences, which is -inf if one is impossible."""
        model, codes, offsets = self._read(symbols, lengths)
        model = model._replace(emissions=padded(model.emissions, len(model.emissions), 0.0))
        lattice = model.lattice()

        def add_up(tokens: slice, block: np.ndarray, first: int) -> np.ndarray:
            return log_likelihoods(model, lattice, codes[tokens], block)

        return float(map_sequences(add_up, offsets, lattice.n_labels, progress).sum())

    def sample(
        self, n_samples: int = 1, *, random_state: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Generate one sequence of ``n_samples`` tokens: its symbols, and their states."""
        start, transitions, emissions = map(self._attribute, "ste")
        names = self._names(emissions.shape[1])
        rng = np.random.default_rng(sampling_seed(random_state))
        uniforms = rng.random((2, check_integer(n_samples, "n_samples", 0, MAX_SAMPLES)))
        cumulative = np.ascontiguousarray(np.vstack([transitions, start]).cumsum(axis=1))
        states = walk_chain(cumulative, len(start), uniforms[0])
        codes = draw_columns(np.ascontiguousarray(emissions.cumsum(axis=1)), states, uniforms[1])
        return codes if names is None else names[codes], states

    def __sklearn_is_fitted__(self) -> bool:
        return all(hasattr(self, name) for name in _ATTRIBUTES.values())

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        *_, emissions = map(self._attribute, "ste")
        self._names(emissions.shape[1])

    def _attribute(self, letter: str) -> np.ndarray:
        """Users may assign these at any time, so each call checks them."""
        name, n = _ATTRIBUTES[letter], check_integer(self.n_states, "n_states", 1, MAX_STATES)
        if not hasattr(self, name):
            raise NotFittedError(
                f"This HMM has no {name} yet. Set it, or call fit with {letter!r} in init_params."
            )
        shape = {"s": (n,), "t": (n, n), "e": (n, None)}[letter]
        return _check_probabilities(getattr(self, name), name, shape)

    def _names(self, n_symbols: int) -> np.ndarray | None:
        if (names := getattr(self, "symbols_", None)) is None:
            return None
        if np.shape(names) != (n_symbols,):
            raise ValueError(
                f"symbols_ has shape {np.shape(names)}, but emissionprob_ has {n_symbols:,} "
                "columns. Give one string for each, or None."
            )
        return np.asarray(names)

    def _read(self, symbols: Any, lengths: Any) -> tuple[Parameters, np.ndarray, np.ndarray]:
        """The model with its emissions not yet padded, their row for each token, and offsets."""
        start, transitions, emissions = map(self._attribute, "ste")
        n_symbols = emissions.shape[1]
        codes = _encode_symbols(symbols, n_symbols, self._names(n_symbols))[0]
        if len(codes) < n_symbols:  # then a row per token is the smaller table
            emissions, codes = emissions[:, codes], np.arange(len(codes))
        offsets = check_lengths(lengths, len(codes))
        return Parameters(start, transitions, emissions.T), codes, offsets

    def _initial(self, symbols: Any) -> tuple[Parameters, np.ndarray, np.ndarray | None]:
        """The model that fitting starts from, the symbols' codes, and the codes' strings."""
        n = check_integer(self.n_states, "n_states", 1, MAX_STATES)
        drawn = _check_letters(self.init_params, "init_params")
        given = {letter: self._attribute(letter) for letter in "ste" if letter not in drawn}
        size = None if self.n_features is None else check_integer(self.n_features, "n_features", 1)
        if "e" in given:
            if size not in (None, given["e"].shape[1]):
                raise ValueError(
                    f"n_features is {size}, but emissionprob_ has {given['e'].shape[1]} columns."
                )
            size = given["e"].shape[1]
        names = self._names(given["e"].shape[1]) if "e" in given else None
        codes, names = _encode_symbols(symbols, size, names, learn="e" not in given)
        if not len(codes):
            raise ValueError("symbols is empty, so there is nothing to learn.")
        size = _check_table_size(n, (size or int(codes.max()) + 1) if names is None else len(names))
        rng = np.random.default_rng(fitting_seed(self.random_state))
        # Emissions differ widely, to break the symmetry between states. Transitions start nearly
        # even, so that the data and not the draw decides them.
        for letter, shape in (("s", (n,)), ("t", (n, n)), ("e", (n, size))):
            if letter in drawn:
                values = rng.uniform(0.01 if letter == "e" else 0.5, 1.0, shape)
                values *= np.bincount(codes, minlength=size) + 0.1 if letter == "e" else 1.0
                given[letter] = values / values.sum(axis=-1, keepdims=True)
        return Parameters(given["s"], given["t"], padded(given["e"].T, size, 0.0)), codes, names


def _logs(proba: np.ndarray) -> np.ndarray:
    """A C-contiguous table of logs. A large vocabulary's would take as long as decoding."""
    logs = np.empty(proba.shape)

    def fill(first: int, last: int) -> None:
        rows = logs[first:last]
        rows[:] = proba[first:last]
        with np.errstate(divide="ignore"):
            np.log(rows, out=rows)

    map_ranges(fill, len(logs), _LOGS_PER_BLOCK // proba.shape[1])
    return logs


def _check_letters(value: Any, name: str) -> str:
    if not isinstance(value, str) or not set(value) <= set("ste"):
        raise ValueError(f"{name} must be a string of the letters s, t and e; got {value!r}.")
    return value


def _check_table_size(n_states: int, n_symbols: int) -> int:
    if max(n_states, 8) * n_symbols > MAX_EMISSIONS:
        raise ValueError(
            f"{n_states} states and {n_symbols:,} symbols need more than the limit of "
            f"{MAX_EMISSIONS:,} emission probabilities. Number the symbols from 0 without gaps, "
            "or lower n_features."
        )
    return n_symbols


def _check_probabilities(values: Any, name: str, shape: tuple[int | None, ...]) -> np.ndarray:
    """A float64 array of that shape, where None is any size, whose rows are distributions."""
    array = real_array(values, name).astype(np.float64, copy=False)
    fits = (wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=False))
    if array.ndim != len(shape) or not all(fits) or not array.size:
        raise ValueError(
            f"{name} has shape {array.shape}, but n_states={shape[0]} calls for "
            f"{str(shape).replace('None', 'n_symbols')}."
        )
    if not array.min() >= 0:
        place = np.argwhere(~(array >= 0))[0].tolist()
        raise ValueError(f"{name}{place} is {array[tuple(place)]}, which is not a probability.")
    totals = np.atleast_1d(array.sum(axis=-1))
    if (wrong := np.abs(totals - 1) > _SUM_TOLERANCE).any():
        row = int(np.argmax(wrong))
        where = f"{name}[{row}]" if array.ndim == 2 else name
        raise ValueError(f"{where} sums to {totals[row]:g}, but must sum to 1. Normalise it.")
    return array


def _encode_symbols(
    symbols: Any, n_symbols: int | None, names: np.ndarray | None, learn: bool = False
) -> tuple[np.ndarray, np.ndarray | None]:
    """int64 codes below ``n_symbols``, and their strings: ``names``, or new ones if ``learn``."""
    values = _flat(symbols)
    if learn and len(values) and isinstance(values[0], str):
        spellings = sorted({item for item in values.tolist() if isinstance(item, str)})
        one_each = dict(zip(Unicode.PINNED.compose(spellings), spellings, strict=True))
        names = label_array(sorted(one_each.values()))
    if names is not None:
        return _look_up(values.tolist(), names), names
    if len(values) and isinstance(values[0], str):
        raise TypeError(
            f"symbols[0] is {values[0]!r:.60}, but this model's symbols are integers. Pass column "
            "numbers of emissionprob_, or set symbols_ to the string of each column."
        )
    numbers = real_array(values, "symbols")
    valid = (numbers >= 0) & (numbers < (n_symbols or 2**62))
    if numbers.dtype.kind == "f":
        valid &= numbers == np.floor(numbers)
    if not valid.all():
        at = int(np.argmin(valid))
        wanted = f"from 0 to {n_symbols - 1}" if n_symbols else "from 0 up"
        raise ValueError(
            f"symbols[{at}] is {numbers[at]}, but symbols must be whole numbers {wanted}."
            + (" To allow more, fit with a larger n_features." if n_symbols else "")
        )
    return np.require(numbers, np.int64, ["C", "A", "W"]), None


def _flat(symbols: Any) -> np.ndarray:
    items = list(symbols) if isinstance(symbols, Iterator) else symbols
    if isinstance(items, list | tuple) and items and isinstance(items[0], str):
        return np.fromiter(items, object, len(items))  # NumPy would pad them all to the longest
    advice = "symbols must be one flat sequence. Join the sequences, and pass their lengths."
    try:
        values = np.asanyarray(items) if np.ma.is_masked(items) else np.asarray(items)
    except ValueError:
        raise ValueError(advice) from None
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise ValueError(f"Got a {type(symbols).__name__} of shape {values.shape}, but {advice}")
    return values.reshape(-1)


def _look_up(items: list[Any], names: np.ndarray) -> np.ndarray:
    code_of = {name: code for code, name in enumerate(names.tolist())}
    try:
        codes = np.fromiter(map(code_of.get, items, repeat(-1)), np.int64, len(items))
    except TypeError:
        raise TypeError("symbols must hold one string per token, as the model's do.") from None
    if len(missing := np.flatnonzero(codes < 0)):  # their accents may be written in another way
        compose = cache(lambda x: Unicode.PINNED.compose(x) if isinstance(x, str) else x)
        code_of = {compose(name): code for name, code in code_of.items()}
        codes[missing] = [code_of.get(compose(items[at]), -1) for at in missing.tolist()]
    if (codes < 0).any():
        at = int(np.argmin(codes))
        raise ValueError(
            f"symbols[{at}] is {items[at]!r:.60}, which is not among the model's strings. Replace "
            "rare and missing symbols by one such as '<unk>', in training too."
        )
    return codes
