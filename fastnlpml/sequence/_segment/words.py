"""Cutting text into words."""

from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fastnlpml import metrics
from fastnlpml._arrays import row_numbers
from fastnlpml._storage import Record
from fastnlpml._tokens import MISSING, Spans, Strings, StringTable, Unicode
from fastnlpml.sequence._crf.model import CRF
from fastnlpml.sequence._segment.base import PieceTagger, cut_texts, read_pieces
from fastnlpml.sequence._segment.characters import (
    DIGIT,
    FREE,
    INSIDE,
    LOWER,
    N_KINDS,
    UPPER,
    reading_table,
)
from fastnlpml.sequence._segment.kernels import find_units, fix_tags, write_words
from fastnlpml.sequence._sentences import Columns

# Column 0 is the unit, and column 1 its kind.
TEMPLATES = """
U0:%x[-2,0]
U1:%x[-1,0]
U2:%x[0,0]
U3:%x[1,0]
U4:%x[2,0]
U5:%x[-2,0]/%x[-1,0]
U6:%x[-1,0]/%x[0,0]
U7:%x[0,0]/%x[1,0]
U8:%x[1,0]/%x[2,0]
U9:%x[-1,0]/%x[1,0]
U10:%x[-1,1]/%x[0,1]/%x[1,1]
B
"""
MAX_WORD_LENGTH = 256  # characters of a user's word; a table of prefixes grows with its square
_MOST_CUTS_IN_RUNS = 0.05  # of the places between two letters, or two digits
_FEWEST_INNER_SPACES = 0.02  # per word, in a language that is written with spaces

_KIND_NAMES = Strings.of(map(str, range(N_KINDS)))
_KIND_SPANS = _KIND_NAMES.spans()


class Units(NamedTuple):
    """What the model tags, as `find_units` gives it."""

    folded: np.ndarray  # the texts as they are read
    spans: np.ndarray  # in ``folded``
    places: np.ndarray  # in the texts as they are written
    kinds: np.ndarray
    firsts: np.ndarray  # of each text

    def columns(self, offsets: np.ndarray) -> Columns:
        kinds = Spans(_KIND_NAMES.data, _KIND_SPANS.take(self.kinds, axis=0))
        return Columns([Spans(self.folded, self.spans), kinds], offsets)

    def pairs(self, *kinds: int) -> np.ndarray:
        """For each unit but the last, whether both it and the next are of these kinds."""
        is_member = np.isin(self.kinds, kinds)
        return is_member[:-1] & is_member[1:]

    def touch(self) -> np.ndarray:
        """For each unit but the last, whether the next is in the same text, after no space."""
        return self.spans[1:, 0] == self.spans[:-1, 1]


class Script(NamedTuple):
    """How a model finds its units. Training decides it."""

    unicode: Unicode
    is_spaced: bool
    keeps_letter_runs: bool
    keeps_digit_runs: bool

    def units(self, texts: Strings, fold_case: bool = True) -> Units:
        table = reading_table(self.unicode, fold_case, self.is_spaced)
        return Units(*find_units(*texts, table, self.keeps_letter_runs, self.keeps_digit_runs))


class Segmenter(PieceTagger):
    """A word segmenter: a CRF tags each character as a word's beginning, middle, end or whole.

    The model sees two characters to each side, their pairs, and their kinds (digit, Han numeral,
    kana and so on). It reads alike full- and half-width forms, upper and lower case, all digits,
    and composed and decomposed accents. Words come back as the text has them. White space parts
    words and is dropped; nothing else is. Combining marks stay with their character, and an emoji
    or a flag is a word of its own.

    Where training shows words of several syllables with spaces or underscores between them, as in
    Vietnamese, the model tags whole syllables, and a word may span the spaces within a line.

    Parameters
    ----------
    user_words : collection of str
        Words that come out whole wherever they occur, even inside what would be a longer word.
        They may be changed after fitting. Of two that overlap, the earlier wins, and then the
        longer. Width is ignored and case is not, and a space matches any white space within a
        line. A match cannot begin or end inside a run that is never cut, so "York" is not found
        in "Yorker". Blank entries are skipped.
    c1, c2 : float
        The L1 and L2 penalties, as for `CRF`. A ``c1`` above 0 makes the model smaller.
    max_iter : int or None
        Scores settle long before training converges, which None waits for.

    Attributes
    ----------
    crf_ : CRF
    is_spaced_ : bool
        Whether it tags syllables. It does if most of the training text is letters, and it has a
        space or an underscore between two of them for at least one word in fifty.
    keeps_letter_runs_, keeps_digit_runs_ : bool
        Whether a run of cased letters, or of digits, is never cut. It is so unless training cuts
        such runs at more than one place in twenty. Even then, in a text that has spaces between
        letters, a run is cut only if it is over half as long again as any in a training word.

    Examples
    --------
    >>> sentences = [["我", "喜欢", "北京"], ["他", "喜欢", "上海"], ["我们", "在", "上海"]]
    >>> Segmenter(user_words=["New York"]).fit(sentences).segment(["我们喜欢北京", "在New York"])
    [['我们', '喜欢', '北京'], ['在', 'New York']]
    """

    keeps_letter_runs_: bool
    keeps_digit_runs_: bool
    is_spaced_: bool
    _longest_run: int  # of letters that stays whole in a text with spaces
    _dictionary: "Dictionary | None" = None
    _templates = TEMPLATES
    _saved_attributes = ("crf_", "keeps_letter_runs_", "keeps_digit_runs_")

    def __init__(
        self,
        user_words: Collection[str] = (),
        *,
        c1: float = 0.0,
        c2: float = 0.1,
        max_iter: int | None = 60,
    ) -> None:
        self.user_words = user_words
        self.c1 = c1
        self.c2 = c2
        self.max_iter = max_iter

    def fit(self, sentences: Any, y: Any = None, *, progress: bool = False) -> Self:
        """Learn from sentences, each a list of words. ``y`` is ignored."""
        given, unicode = read_pieces(sentences, "sentences", "words"), Unicode.PINNED
        words = unicode.compose(Strings.of(given.items))
        if _is_spaced(words):
            script, longest_run = Script(unicode, True, True, True), 0
            words = unicode.compose(Strings.of(map(_with_spaces, given.items)))
        else:
            script, longest_run = _unspaced_script(words, given.offsets)
        self._dictionary_for(script)
        units = script.units(words)
        self.crf_ = self._train(units.columns(units.firsts[given.offsets]), units.firsts, progress)
        _, self.is_spaced_, self.keeps_letter_runs_, self.keeps_digit_runs_ = script
        self._longest_run = longest_run
        return self

    def segment(self, texts: Any, *, progress: bool = False) -> list[list[str]]:
        """A list of words for each text."""
        crf, unicode = self._fitted()
        flags = self.is_spaced_, self.keeps_letter_runs_, self.keeps_digit_runs_
        script = Script(unicode, *map(bool, flags))
        cut = partial(self._segment, crf, script, self._dictionary_for(script))
        return cut_texts(cut, texts, unicode, progress)

    def join(self, sentences: Any) -> tuple[list[str], list[list[str]]]:
        """Write out lists of words as real text, with spaces between them if ``is_spaced_``.

        Returns
        -------
        texts : list of str
        gold : list of lists of str
            The right result of ``segment(texts)``, for the metric ``segmentation_f1``.
        """
        self._fitted()
        gold = read_pieces(sentences, "sentences", "words").rows
        if self.is_spaced_:
            gold = [list(map(_with_spaces, words)) for words in gold]
        return list(map((" " if self.is_spaced_ else "").join, gold)), gold

    def score(self, sentences: Any, y: Any = None) -> float:
        """The F1 of the words found in the texts that `join` makes of these sentences."""
        texts, gold = self.join(sentences)
        if not gold:
            raise ValueError("sentences is empty, so there is nothing to score.")
        return metrics.score("segmentation_f1", gold, self.segment(texts))

    def _saved_state(self) -> dict[str, Any]:
        own = {"is_spaced": int(self.is_spaced_), "longest_run": self._longest_run}
        return super()._saved_state() | own

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        self.is_spaced_ = state.has("is_spaced") and bool(state.integer("is_spaced", 0, 1))
        self._longest_run = state.integer("longest_run") if state.has("longest_run") else 0

    def _dictionary_for(self, script: Script) -> "Dictionary | None":
        given, last = self.user_words, self._dictionary
        is_one = isinstance(given, str | bytes) or getattr(given, "ndim", 1) == 0
        if is_one or not isinstance(given, Collection):
            raise TypeError(
                f"user_words must be a list or set of words, not a {type(given).__name__}. "
                "For a file with a word a line, pass path.read_text().splitlines()."
            )
        if not (words := list(given)):
            return None
        if last is None or (last.words, last.script) != (words, script):
            last = self._dictionary = Dictionary(words, script)
        return last

    def _segment(
        self, crf: CRF, script: Script, dictionary: "Dictionary | None", texts: Strings
    ) -> list[list[str]]:
        units = script.units(texts)
        longest = dictionary.longest(texts) if dictionary else np.zeros(len(units.kinds), np.int64)
        fixed, stretches = fix_tags(units.spans, units.kinds, longest)
        if script.is_spaced:  # then only a line break parts words for certain
            inner = stretches[1:-1]
            after_space = units.folded[units.spans[inner, 0] - 1] == ord(" ")
            stretches = np.delete(stretches, 1 + np.flatnonzero(after_space))
        codes = crf._decode(units.columns(stretches), fixed)
        if self._longest_run:
            is_free = (fixed[:-1] == FREE) & (fixed[1:] == FREE)
            codes[:-1][is_free & _within_spaced_words(units, self._longest_run)] = INSIDE
        written = write_words(texts.data, units.places, units.firsts, codes)
        lines = str(written, "utf-8", "surrogatepass").split("\r")[:-1]
        return [words.split("\n") if words else [] for words in lines]


def _with_spaces(word: str) -> str:
    """Vietnamese corpora write the spaces within a word as underscores."""
    return word.replace("_", " ") if word.strip("_") else word


def _is_spaced(words: Strings) -> bool:
    """Whether most of these words' units are runs of letters, and some words hold several."""
    data = np.where(words.data == ord("_"), np.uint8(ord(" ")), words.data)
    units = Script(Unicode.PINNED, True, True, True).units(Strings(data, words.offsets))
    in_one_word = units.folded[units.spans[:-1, 1]] == ord(" ")
    n_spaces = np.count_nonzero(units.pairs(UPPER, LOWER) & in_one_word)
    is_lettered = 2 * np.isin(units.kinds, (UPPER, LOWER)).sum() > len(units.kinds)
    return bool(is_lettered and n_spaces >= _FEWEST_INNER_SPACES * words.size)


def _unspaced_script(words: Strings, offsets: np.ndarray) -> tuple[Script, int]:
    """Which runs training seldom cuts; and if it cuts letters, the longest run to keep whole."""
    units = Script(Unicode.PINNED, False, False, False).units(words)
    # The last unit of each word that the next follows in its sentence, with no space between.
    lasts = np.setdiff1d(units.firsts, units.firsts[offsets]) - 1
    lasts = lasts[units.places[lasts, 1] == units.places[lasts + 1, 0]]
    letters, digits = units.pairs(UPPER, LOWER), units.pairs(DIGIT)
    keeps = [
        bool(pairs[lasts].sum() <= _MOST_CUTS_IN_RUNS * pairs.sum()) for pairs in (letters, digits)
    ]
    longest_run = 0 if keeps[0] else 3 * int(_run_lengths(letters & units.touch()).max()) // 2
    return Script(Unicode.PINNED, False, *keeps), longest_run


def _run_lengths(is_linked: np.ndarray) -> np.ndarray:
    """For each unit but the first, the length of its run, given which link to the one before."""
    runs = np.cumsum(np.append(True, ~is_linked))
    return np.bincount(runs)[runs[1:]]


def _within_spaced_words(units: Units, longest_run: int) -> np.ndarray:
    """Whether each unit and the next are in a short run of letters, in a text that spaces them."""
    letters, touch = units.pairs(UPPER, LOWER), units.touch()
    texts = row_numbers(units.firsts)
    spaced_texts = texts[1:][letters & ~touch & (texts[:-1] == texts[1:])]
    is_short = _run_lengths(letters & touch) <= longest_run
    return letters & touch & is_short & np.isin(texts[1:], spaced_texts)


class Dictionary:
    """A user's words, numbered first, and every prefix of them that ends with a unit."""

    def __init__(self, words: list[Any], script: Script) -> None:
        self.words, self.script = words, script
        strings = Strings.of(filter(None, map(_check_word, words, range(len(words)))))
        folded, spans, _, _, firsts = script.units(script.unicode.compose(strings), False)
        prefixes = np.column_stack([np.repeat(spans[firsts[:-1], 0], np.diff(firsts)), spans[:, 1]])
        self._table = StringTable()
        self._table.add(folded, prefixes[firsts[1:] - 1])
        self._n_words = self._table.size
        self._table.add(folded, prefixes)

    def longest(self, texts: Strings) -> np.ndarray:
        """For each unit of the texts, the units in the longest word that begins there, or 0."""
        folded, spans, *_ = self.script.units(texts, False)
        longest, starts, length = np.zeros(len(spans), np.int64), np.arange(len(spans)), 1
        candidates = spans
        while len(starts):  # no word holds a line feed, so none runs on into the next text
            found = self._table.find(folded, candidates)
            longest[starts[found < self._n_words]] = length
            starts = starts[(found != MISSING) & (starts + length < len(spans))]
            candidates = np.column_stack([spans[starts, 0], spans[starts + length, 1]])
            length += 1
        return longest


def _check_word(word: Any, index: int) -> str:
    if not isinstance(word, str):
        raise TypeError(f"user_words[{index}] is {word!r:.60}, not a string.")
    word = word.removeprefix("\ufeff").strip()
    if len(word) > MAX_WORD_LENGTH or len(word.splitlines()) > 1:
        raise ValueError(
            f"user_words[{index}] is {word!r:.60}, but a word has at most {MAX_WORD_LENGTH} "
            "characters and no line break. Pass each word as an item of its own."
        )
    return word
