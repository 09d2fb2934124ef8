"""A hidden Markov model whose states are tags, learned by counting."""

from typing import Any, NamedTuple, Self

import numpy as np

from fastnlpml._arrays import offsets_from, row_numbers, sampling_seed, split_rows
from fastnlpml._checks import check_integer, check_number
from fastnlpml._storage import Record
from fastnlpml._threads import progress_bar
from fastnlpml._tokens import Spans, StringTable, Unicode
from fastnlpml.sequence._hmm.kernels import walk_chain
from fastnlpml.sequence._hmm.lexicon import MAX_SUFFIX, Lexicon, distinct, learn_lexicon
from fastnlpml.sequence._lattice.functions import map_sequences
from fastnlpml.sequence._lattice.lattice import Lattice
from fastnlpml.sequence._sentences import OPEN, Sentences, tag_lists
from fastnlpml.sequence._tagger import Tagger, keep_fixed, read_classes, training_codes

MAX_SENTENCES = 1_000_000  # sampled in one call
_STEPS_PER_WALK = 4096


class TagModel(NamedTuple):
    classes: np.ndarray
    frequencies: np.ndarray  # P(tag)
    transitions: np.ndarray  # P(next | tag). The last row and column are the sentence's boundary.
    lexicon: Lexicon


class HMMTagger(Tagger[TagModel]):
    """A first-order hidden Markov model, counted from tagged sentences.

    A token is a string, or a tuple whose first column is used. Each tag depends on the one before,
    and a sentence's start and end count as tags. P(tag | word) is refined in steps, each by
    Witten-Bell interpolation with the last: rare words, seen ten times or fewer; those of the same
    shape, such as Xx or d.d; those that also share its last 1 to ``max_suffix`` characters; all
    words with the same lower case; and the word itself.

    Parameters
    ----------
    smoothing : float
        How many extra transitions to count from each tag, shared by the next tag's frequency.
    max_suffix : int
        The longest ending to use, in characters.

    Attributes
    ----------
    classes_ : array
        The sorted tags.

    Examples
    --------
    >>> from fastnlpml.sequence import HMMTagger
    >>> sentences = [["the", "dog", "runs"], ["the", "cat", "sleeps"]]
    >>> tagger = HMMTagger().fit(sentences, [["D", "N", "V"], ["D", "N", "V"]])
    >>> tagger.predict([["the", "wug", "runs"]])
    [['D', 'N', 'V']]
    """

    _decoder: tuple[TagModel, Lattice, tuple[StringTable, ...]] | None = None

    def __init__(self, *, smoothing: float = 1.0, max_suffix: int = 5) -> None:
        self.smoothing = smoothing
        self.max_suffix = max_suffix

    def fit(self, sentences: Any, tags: Any, *, progress: bool = False) -> Self:
        """Learn from sentences and a list of tags for each. A tag of None is not counted."""
        smoothing = check_number(self.smoothing, "smoothing", 1e-12, 1e12)
        max_suffix = check_integer(self.max_suffix, "max_suffix", 0, MAX_SUFFIX)
        unicode = Unicode.PINNED
        with progress_bar(progress, "Counting", 2) as advance:
            sentences = Sentences.of(sentences, "sentences")
            classes, codes = training_codes(tags, sentences.offsets)
            (text, spans), tagged = sentences.column(0, unicode), np.flatnonzero(codes != OPEN)
            words, tags = Spans(text, spans.take(tagged, 0)), codes[tagged]
            advance(1)
            lexicon = learn_lexicon(words, tags, len(classes), max_suffix, unicode)
            advance(1)
        totals = np.bincount(tags, minlength=len(classes))
        transitions = _smoothed_transitions(codes, sentences.offsets, totals, smoothing)
        self._model = TagModel(classes, totals / len(tags), transitions, lexicon)
        self._decoder = None
        return self

    def sample(
        self, n_sentences: int = 1, *, random_state: Any = None
    ) -> tuple[list[list[str]], list[list[Any]]]:
        """Generate sentences and their tags. Each word is one that its tag had in training."""
        wanted = check_integer(n_sentences, "n_sentences", 0, MAX_SENTENCES)
        classes, _, transitions, lexicon = self._fitted()
        boundary = len(classes)
        rng = np.random.default_rng(sampling_seed(random_state))
        cumulative = transitions.cumsum(axis=1)
        walks, n_ended = [np.array([boundary])], 0
        while n_ended < wanted:
            walks.append(walk_chain(cumulative, int(walks[-1][-1]), rng.random(_STEPS_PER_WALK)))
            n_ended += int(np.count_nonzero(walks[-1] == boundary))
        states = np.concatenate(walks)
        boundaries = np.flatnonzero(states == boundary)[: wanted + 1]
        tags = np.delete(states[: boundaries[-1] + 1], boundaries)
        offsets = boundaries - np.arange(wanted + 1)

        # With the training tokens sorted by tag, draw one of those that had each tag.
        words = lexicon.words
        order = np.argsort(words.tags, kind="stable")
        firsts = offsets_from(np.bincount(words.tags, words.counts).astype(np.int64))
        tokens = rng.integers(firsts[tags], firsts[tags + 1])
        entries = order[np.searchsorted(words.counts[order].cumsum(), tokens, side="right")]
        drawn = words.strings.take(row_numbers(words.offsets)[entries]).to_list()
        return split_rows(drawn, offsets), tag_lists(classes, tags, offsets)

    @property
    def n_columns_(self) -> int:
        """How many columns of each token it reads."""
        self._fitted()
        return 1

    def _saved_state(self) -> dict[str, Any]:
        classes, frequencies, transitions, lexicon = self._fitted()
        tables = {"frequencies": frequencies, "moves": transitions}
        return {"classes": classes, **tables, "lexicon": lexicon.state()}

    def _restore(self, state: Record) -> None:
        n = len(classes := read_classes(state))
        frequencies = state.array("frequencies", np.float64, n)
        transitions = state.array("moves", np.float64, n + 1, n + 1)
        are_positive = (frequencies > 0).all() and (transitions.ravel()[:-1] > 0).all()
        sum_to_1 = transitions.max() <= 1 and np.allclose(transitions.sum(axis=1), 1)
        state.require(are_positive and sum_to_1, "has bad probabilities")
        lexicon = Lexicon.read(state.record("lexicon"), n)
        state.require(len(np.unique(lexicon.words.tags)) == n, "has a tag without a word")
        self._model = TagModel(classes, frequencies, transitions, lexicon)

    def _decode(
        self, X: Sentences, fixed_codes: np.ndarray | None = None, progress: bool = False
    ) -> np.ndarray:
        if (decoder := self._decoder) is None:
            model = self._fitted()
            table = model.transitions
            lattice = Lattice(*map(np.log, (table[:-1, :-1], table[-1, :-1], table[:-1, -1])))
            decoder = self._decoder = model, lattice, model.lexicon.tables()
        model, lattice, tables = decoder
        codes = np.empty(X.offsets[-1], np.int64)

        def decode(tokens: slice, offsets: np.ndarray, first: int) -> np.ndarray:
            if not offsets[-1]:
                return np.zeros(len(offsets) - 1)
            block = X.part(first, first + len(offsets) - 1)
            words, ids = distinct(block.column(0, model.lexicon.unicode))
            proba = model.lexicon.tag_proba(Spans(words.data, words.spans()), tables)
            # P(word | tag) = P(tag | word) / P(tag), times a P(word) that all paths share.
            emissions = np.log(proba / model.frequencies).take(ids, 0)
            if fixed_codes is not None:
                keep_fixed(emissions, fixed_codes[tokens])
            codes[tokens], scores = lattice.viterbi(emissions, offsets, first)
            return scores

        map_sequences(decode, X.offsets, lattice.n_labels, progress)
        return codes


def _smoothed_transitions(
    codes: np.ndarray, offsets: np.ndarray, totals: np.ndarray, smoothing: float
) -> np.ndarray:
    boundary, stops = len(totals), np.unique(offsets)  # an empty sentence counts for nothing
    chain = np.insert(codes.astype(np.int64), stops, boundary)
    pairs = (chain[:-1] * (boundary + 1) + chain[1:])[(chain[:-1] != OPEN) & (chain[1:] != OPEN)]
    counts = np.bincount(pairs, minlength=(boundary + 1) ** 2).reshape(boundary + 1, -1)
    shares = np.append(totals, len(stops) - 1)
    transitions = counts + smoothing * shares / shares.sum()
    transitions[boundary, boundary] = 0.0
    return transitions / transitions.sum(axis=1, keepdims=True)
