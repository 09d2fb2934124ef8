"""The n-gram language model."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastnlpml._arrays import offsets_from, ranked
from fastnlpml._checks import check_choice, check_flag, check_integer, check_number
from fastnlpml._storage import Record, Saveable
from fastnlpml._tokens import StringTable, analyzer_for
from fastnlpml.lm._arpa.reading import read_arpa
from fastnlpml.lm._arpa.writing import write_arpa
from fastnlpml.lm._generate.decoding import decode
from fastnlpml.lm._ngram.counting import count
from fastnlpml.lm._ngram.interpolation import mixture, normalised, tuned_weights
from fastnlpml.lm._ngram.kernels import END, START, UNKNOWN
from fastnlpml.lm._ngram.scoring import Scored, TokenScores, WordIds
from fastnlpml.lm._ngram.sentences import ON_WHITESPACE, UNITS, Splitter, shared_splitter
from fastnlpml.lm._ngram.smoothing import SMOOTHINGS, estimate, pruning_thresholds
from fastnlpml.lm._ngram.trie import MARKERS, MAX_ORDER, Trie

_SHORT_TEXT = 1 << 16  # characters


class NgramLM(Saveable, BaseEstimator):
    """An n-gram language model over words or characters.

    A sentence is a string or a list of tokens. Sentences come from any iterable, a column or a
    `Corpus`, and are read once. A model fitted on a `Corpus` cuts strings as that was cut.

    The model puts ``<s>`` before each sentence and predicts ``</s>`` after it, so an empty string
    has only its end. In a text those two, ``<unk>`` and ``<UNK>`` are the unknown word. Logarithms
    are natural.

    Parameters
    ----------
    order : int
        The longest n-gram, from 1 to 32.
    smoothing : {"kneser_ney", "witten_bell", "add_alpha", "stupid_backoff"}
        See the notes.
    alpha : float
        What "add_alpha" adds to each count, from 1e-12 to 1e12.
    unit : {"word", "character"}
        Whether a string is split on whitespace, or into all its characters but a final line end.
    min_count : int
        Rarer words are read as ``<unk>``.
    max_words : int, optional
        All but so many of the most frequent words are read as ``<unk>``. Ties go by code point.
    vocabulary : collection of str, optional
        The words to know, whether or not they occur. All others are read as ``<unk>``.
    prune : sequence of int, optional
        Drop the n-grams seen at most ``prune[n - 1]`` times. The numbers must not fall, and the
        last serves all higher orders. As with KenLM's ``--prune``, the discounts come from all the
        counts, and a dropped n-gram's mass goes to the order below, not to ``<unk>``.

    Attributes
    ----------
    vocabulary_ : list of str
        ``<unk>``, ``<s>``, ``</s>``, then the words, most frequent first.
    n_ngrams_ : list of int
        How many n-grams of each order the model holds.
    discounts_ : ndarray of shape (order, 3), or None
        Kneser-Ney's discounts for counts of 1, 2, and 3 or more. Where an order's counts are too
        few or too regular to estimate them, `fit` warns and uses 0.5, 1 and 1.5.
    weights_ : ndarray of shape (n_models,), or None
        Each model's share, in the result of `interpolate`.

    Notes
    -----
    Let c be a count, h a context, h' that context without its first word, T(h) the number of
    distinct words after h, and V the size of the vocabulary with ``<unk>`` and ``</s>``::

        kneser_ney      P(w | h) = (c(hw) - D) / c(h) + gamma(h) P(w | h')
        witten_bell     P(w | h) = (c(hw) + T(h) P(w | h')) / (c(h) + T(h))
        add_alpha       P(w | h) = (c(hw) + alpha) / (c(h) + alpha V), for the longest h alone
        stupid_backoff  S(w | h) = c(hw) / c(h) if hw was seen, or else 0.4 S(w | h')

    The first two end in 1 / V. In Kneser-Ney, gamma(h) is the mass that the discounts free, and
    below the highest order c counts the distinct words before an n-gram, unless it starts with
    ``<s>``. Stupid backoff counts an unseen word once. Its scores do not sum to 1, so it has no
    perplexity and no ARPA file.

    A model takes 16 bytes for each n-gram below the highest order and 8 for each at it. Training
    takes little more at high orders, and a few times that at low ones. It keeps no counts, so there
    is no ``partial_fit``.

    Examples
    --------
    >>> lm = NgramLM(order=2, smoothing="witten_bell").fit(["the cat sat", "the cat ran"])
    >>> lm.next_words("the", k=1)[0][0]
    'cat'
    >>> round(lm.perplexity(["the cat sat"]), 2)
    1.75
    """

    discounts_: np.ndarray | None
    weights_: np.ndarray | None
    _trie: Trie
    _words: WordIds

    def __init__(
        self,
        order: int = 5,
        smoothing: str = "kneser_ney",
        *,
        alpha: float = 1.0,
        unit: str = "word",
        min_count: int = 1,
        max_words: int | None = None,
        vocabulary: Iterable[str] | None = None,
        prune: Iterable[int] | None = None,
    ) -> None:
        self.order = order
        self.smoothing = smoothing
        self.alpha = alpha
        self.unit = unit
        self.min_count = min_count
        self.max_words = max_words
        self.vocabulary = vocabulary
        self.prune = prune

    def fit(self, sentences: Any, y: Any = None, *, progress: bool = False) -> Self:
        """Count and smooth. ``y`` is ignored."""
        order = check_integer(self.order, "order", 1, MAX_ORDER)
        smoothing = check_choice(self.smoothing, "smoothing", SMOOTHINGS)
        alpha = check_number(self.alpha, "alpha", 1e-12, 1e12)
        if alpha != 1 and smoothing != "add_alpha":
            raise ValueError(f"alpha has no effect on {smoothing=}. Pass smoothing='add_alpha'.")
        unit = check_choice(self.unit, "unit", UNITS)
        thresholds = pruning_thresholds(self.prune, order)
        splitter = Splitter(unit, analyzer_for(sentences, ON_WHITESPACE))
        limits = self._vocabulary_limits(splitter)
        counts = count(splitter.blocks(sentences), order, progress=progress, **limits)
        trie, discounts = estimate(counts, smoothing, alpha, thresholds)
        return self._set_fit(trie, splitter, discounts if smoothing == "kneser_ney" else None)

    def _vocabulary_limits(self, splitter: Splitter) -> dict[str, Any]:
        least, most, words = check_integer(self.min_count, "min_count", 1), self.max_words, None
        most = None if most is None else check_integer(most, "max_words", 1)
        if self.vocabulary is not None:
            if isinstance(self.vocabulary, str) or not hasattr(self.vocabulary, "__len__"):
                raise TypeError("vocabulary must be a collection of tokens, such as a list.")
            if least > 1 or most:
                raise ValueError("Pass either vocabulary, or min_count and max_words, not both.")
            words = splitter.spelt(list(self.vocabulary), "vocabulary")
        return {"min_count": least, "max_words": most, "vocabulary": words}

    @classmethod
    def interpolate(
        cls,
        models: Iterable["NgramLM"],
        *,
        weights: Iterable[float] | None = None,
        tune_on: Any = None,
        progress: bool = False,
    ) -> Self:
        """One back-off model that mixes several, over the union of their vocabularies.

        Each n-gram of any model gets the weighted mean of their probabilities. Other n-grams back
        off, which comes close to that mean. A model gives 0 to a word that only the others know.

        Parameters
        ----------
        models : list of NgramLM
            Of any orders, fitted or read from ARPA files. They must cut text in one way.
        weights : list of float, optional
            One for each model. They are scaled to sum to 1, and are equal by default. A model of
            weight 0 is left out, and so are its words.
        tune_on : sentences, optional
            Instead, choose the weights that make these likeliest. No model should have been
            trained on them.

        Examples
        --------
        >>> texts = ["the cat sat"], ["shares fell"]
        >>> models = [NgramLM(2, "witten_bell").fit(text) for text in texts]
        >>> mixed = NgramLM.interpolate(models, tune_on=["the cat sat", "the shares fell"])
        >>> mixed.weights_.round(1)
        array([0.6, 0.4])
        """
        listed = list(models) if isinstance(models, Iterable) else []
        if not listed or not all(isinstance(model, NgramLM) for model in listed):
            raise TypeError(f"models must be a list of one or more NgramLM; got {models!r:.60}.")
        tries = [model._fitted() for model in listed]
        for at in np.flatnonzero([trie.unseen_backoff for trie in tries]):
            raise ValueError(
                f"models[{at}] uses stupid backoff, whose scores are not probabilities and cannot "
                "be mixed. Fit it with another smoothing."
            )
        if weights is not None and tune_on is not None:
            raise ValueError("Pass either weights or tune_on, not both.")
        shares = normalised([1] * len(tries) if weights is None else weights, len(tries))
        splitter = shared_splitter([model._words.splitter for model in listed])
        if tune_on is not None:
            shares = tuned_weights(tries, splitter, tune_on, progress)
        trie = mixture(list(compress(tries, shares)), shares[shares > 0], progress)
        return cls(trie.order, unit=splitter.unit)._set_fit(trie, splitter, None, shares)

    def _set_fit(self, trie: Trie, splitter: Splitter, discounts: Any, weights: Any = None) -> Self:
        self._trie, self._words = trie, WordIds(StringTable(trie.words), splitter)
        self.discounts_, self.weights_ = discounts, weights
        for name in ("vocabulary_", "_score_text"):
            self.__dict__.pop(name, None)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: v for name, v in super().__getstate__().items() if name != "_score_text"}

    @cached_property
    def _score_text(self) -> Callable[[str], np.ndarray] | None:
        trie = self._fitted()
        return self._words.text_scorer(trie)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_trie")

    def _fitted(self) -> Trie:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._trie

    @cached_property
    def vocabulary_(self) -> list[str]:
        return self._fitted().words.to_list()

    @property
    def n_ngrams_(self) -> list[int]:
        trie = self._fitted()
        levels = np.split(trie.log_probs, trie.starts[1:-1])
        return [int(np.count_nonzero(~np.isnan(level))) for level in levels]

    def _scored(self, sentences: Any, reduce: Callable[[Scored], Any], progress: bool) -> list:
        """What ``reduce`` keeps of each block's scores."""
        trie = self._fitted()
        return self._words.map_streams(
            lambda ids: reduce(Scored(ids, *trie.score(ids, trie.order))), sentences, progress
        )

    def score_samples(self, sentences: Any, *, progress: bool = False) -> np.ndarray:
        """Each sentence's log probability, its end included."""
        text = sentences[0] if type(sentences) is list and len(sentences) == 1 else None
        if type(text) is str and len(text) < _SHORT_TEXT and progress is False and self._score_text:
            return self._score_text(text)
        blocks = self._scored(sentences, Scored.by_sentence, progress)
        return np.concatenate([np.empty(0), *blocks])

    def score_tokens(self, sentences: Any, *, progress: bool = False) -> TokenScores:
        """Each token's ``log_probs``, the ``orders`` of n-gram found, and if it is ``unknown``.

        The arrays are flat. Sentence i has ``offsets[i]:offsets[i + 1]``, ending with its end.
        """
        none = tuple(np.empty(0, kind) for kind in (np.float64, np.uint8, np.bool_, np.int64))
        blocks = self._scored(sentences, Scored.by_token, progress)
        log_probs, orders, unknown, lengths = map(np.concatenate, zip(none, *blocks, strict=True))
        return TokenScores(log_probs, orders, unknown, offsets_from(lengths))

    def perplexity_items(
        self, sentences: Any, *, include_unknown: bool = True, progress: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each sentence's number of tokens and log probability, for the "perplexity" metric.

        Examples
        --------
        >>> from fastnlpml import stats
        >>> lm = NgramLM(order=2, smoothing="witten_bell").fit(["a b", "a c"])
        >>> counts, log_probs = lm.perplexity_items(["a b", "a", "b c a"])
        >>> counts
        array([3, 2, 4])
        >>> estimate = stats.confidence_interval("perplexity", counts, log_probs)
        """
        include_unknown = check_flag(include_unknown, "include_unknown")
        if self._fitted().unseen_backoff:
            raise ValueError(
                "Stupid backoff has no perplexity, since its scores are not probabilities. "
                "Rank sentences with score_samples, or fit with another smoothing."
            )
        blocks = self._scored(sentences, lambda block: block.totals(include_unknown), progress)
        log_probs, counts = np.concatenate([np.empty((0, 2)), *blocks]).T
        return counts.astype(np.int64), log_probs.copy()

    def perplexity(
        self, sentences: Any, *, include_unknown: bool = True, progress: bool = False
    ) -> float:
        """exp(-mean log probability), over all tokens or over those that the model knows."""
        counts, logs = self.perplexity_items(
            sentences, include_unknown=include_unknown, progress=progress
        )
        if not len(counts):
            raise ValueError("There are no sentences, so there is no perplexity.")
        with np.errstate(over="ignore"):
            return float(np.exp(-logs.sum() / counts.sum()))

    def score(self, sentences: Any, y: Any = None) -> float:
        """The mean log probability of a token, which scikit-learn's searches maximise."""
        return -float(np.log(self.perplexity(sentences)))

    def _context(self, context: Any, name: str, at_start: bool) -> tuple[int, ...]:
        self._fitted()
        is_marked, tokens = self._words.splitter.part(context, name, is_opening=True)
        ids = self._words.of(tokens)[-MAX_ORDER:].tolist()
        return (START, *ids) if at_start or is_marked else tuple(ids)

    def next_words(
        self, context: str | Iterable[str] = "", *, k: int | None = 10, at_start: bool = True
    ) -> list[tuple[str, float]]:
        """The ``k`` likeliest next tokens with their probabilities, or with None, all of them.

        ``</s>`` and ``<unk>`` are among them. ``at_start`` says whether the context begins its
        sentence, which matters only if it is shorter than ``order - 1``.
        """
        ids = self._context(context, "context", check_flag(at_start, "at_start"))
        scores = self._trie.next_log_probs(ids)
        best = ranked(scores, len(scores) if k is None else check_integer(k, "k", 1))
        words = self._trie.spelt(best)
        return list(zip(words, np.exp(scores[best]).tolist(), strict=True))

    def fill(
        self,
        left: str | Iterable[str],
        right: str | Iterable[str],
        *,
        k: int | None = 10,
        at_start: bool = True,
        at_end: bool = True,
    ) -> list[tuple[str, float]]:
        """The ``k`` likeliest tokens for one gap, with their log probabilities given both sides.

        They are in the order of the scores of the whole sentence with each in the gap. With
        ``k=None`` all are listed, and their probabilities sum to 1. The markers and ``<unk>`` are
        no candidates. ``at_start`` and ``at_end`` say whether ``left`` begins its sentence and
        ``right`` ends it.

        Examples
        --------
        >>> lm = NgramLM(3, "witten_bell").fit(["the cat purrs", "the dog barks", "the dog sleeps"])
        >>> lm.next_words("the", k=1)[0][0], lm.fill("the", "purrs", k=1)[0][0]
        ('dog', 'cat')
        """
        before = self._context(left, "left", check_flag(at_start, "at_start"))
        is_marked, tokens = self._words.splitter.part(right, "right", is_opening=False)
        after = (*self._words.of(tokens), *[END] * (check_flag(at_end, "at_end") or is_marked))
        scores = self._trie.gap_log_probs(before, after)
        scores[: len(MARKERS)] = -np.inf
        best = ranked(scores, len(scores) if k is None else check_integer(k, "k", 1))
        if not len(best):
            return []
        scores -= scores[best[0]]
        log_probs = scores[best] - np.log(np.exp(scores, dtype=np.float32).sum())
        return list(zip(self._trie.spelt(best), log_probs.tolist(), strict=True))

    def generate(
        self,
        prompt: str | Iterable[str] = "",
        *,
        strategy: str = "greedy",
        max_length: int = 50,
        beam_width: int = 5,
        length_penalty: float = 1.0,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        random_state: Any = None,
    ) -> str | list[str]:
        """What follows the start of a sentence: a string after a string, or else tokens.

        The result holds neither the prompt nor ``<unk>``.

        Parameters
        ----------
        strategy : {"greedy", "beam", "sample"}
            An option of another strategy is a ``ValueError``.
        max_length : int
            The most new tokens, if the sentence does not end before.
        beam_width : int
            For "beam": see `beam_search`.
        length_penalty : float
            For "beam": see `beam_search`.
        temperature : float
            For "sample": probabilities are raised to ``1 / temperature``. 0 is greedy.
        top_k : int, optional
            For "sample": then only so many of the likeliest tokens are kept.
        top_p : float, optional
            For "sample": then only the fewest likeliest that have this share of what is left.
        random_state : int or numpy.random.Generator, optional
            For "sample". Pass one generator to many calls for different texts that can be repeated.

        Examples
        --------
        >>> NgramLM(order=3, smoothing="witten_bell").fit(["a cat sat down"]).generate("a cat")
        'sat down'
        """
        start, trie = self._context(prompt, "prompt", at_start=True), self._trie

        def step(ids: tuple[Any, ...]) -> np.ndarray:
            scores = trie.next_log_probs(ids)
            scores[UNKNOWN] = -np.inf
            return np.minimum(scores, 0, out=scores)  # a file's back-offs may be positive

        ids = decode(
            step,
            start,
            END,
            strategy=strategy,
            max_length=max_length,
            beam_width=beam_width,
            length_penalty=length_penalty,
            temperature=temperature,
            top_k=top_k,
            top_p=top_p,
            random_state=random_state,
        )
        tokens = trie.spelt(np.array(ids, np.int64))
        joint = " " if self._words.splitter.unit == "word" else ""
        return joint.join(tokens) if isinstance(prompt, str) else tokens

    def to_arpa(self, path: Any, *, progress: bool = False) -> None:
        """Write an ARPA file in UTF-8, compressed if the path ends in .gz, .bz2 or .xz.

        The path holds its old file until the new one is whole. Logarithms are to base 10, with
        enough digits to read the same weights back, and that of zero is -99. Where all tokens are
        single characters, whitespace, NUL and lone surrogates are spelled as in ``<U+0020>``.
        """
        write_arpa(self._fitted(), self._words.splitter, path, progress)

    @classmethod
    def from_arpa(
        cls, path: Any, *, unit: str | None = None, encoding: str = "utf-8", progress: bool = False
    ) -> Self:
        """Read an ARPA file from a path, a URL or an open binary file, compressed or not.

        Parameters
        ----------
        unit : {None, "word", "character"}
            How to split strings. None does as the model did that `to_arpa` wrote, and takes another
            toolkit's for a model of words. Accents are composed only if all the file's words are.

        Raises
        ------
        ReadError
            With the line, for a count that differs from the header's, a bad number, a word that is
            not among the 1-grams, no ``<s>`` or ``</s>``, a back-off at the highest order, or a
            file that stops short of its end mark or goes on after it.
        """
        check_choice(unit, "unit", (None, *UNITS))
        trie, splitter = read_arpa(path, unit, encoding, progress)
        return cls(trie.order, unit=splitter.unit)._set_fit(trie, splitter, None)

    def _saved_state(self) -> dict[str, Any]:
        return {
            "tables": self._trie.state(),
            "discounts": self.discounts_,
            "weights": self.weights_,
            **self._words.splitter.state(),
        }

    def _restore(self, state: Record) -> None:
        trie, discounts = Trie.from_state(state.record("tables")), None
        if state.has("discounts"):
            discounts = state.array("discounts", np.float64, trie.order, 3)
        weights = state.array("weights", np.float64, None) if state.has("weights") else None
        self._set_fit(trie, Splitter.from_state(state), discounts, weights)
