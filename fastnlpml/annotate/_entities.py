"""Named entities, from texts and character spans."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain, compress, count
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastnlpml._arrays import split_rows
from fastnlpml._checks import check_choice, check_same_length
from fastnlpml._protocols import TakesTexts
from fastnlpml._scoring import span_lists
from fastnlpml._storage import Record, Saveable
from fastnlpml._tokens import Unicode, as_token_list, text_list
from fastnlpml.annotate._tokenizer.tokens import Tokens, map_runs
from fastnlpml.extract import Entity, entities
from fastnlpml.sequence import CRF, Templates

_CHARACTERS_PER_BLOCK = 100_000
_LONGEST_PHRASE = 50  # tokens
_REPAIRS = {
    "widened": "cut a token, and were widened to whole tokens",
    "overlapping": "overlap a longer one, and were left out",
    "blank": "hold only white space, and were left out",
}
_FAULTS = {"widened": "cuts a token", "overlapping": "overlaps another", "blank": "is blank"}


class EntityRecognizer(TakesTexts, Saveable, BaseEstimator):
    """Finds typed spans in raw text, with a CRF over the tokens of `tokenize`.

    Parameters
    ----------
    gazetteers : mapping, optional
        Lists of phrases, by any names. A phrase matches only as a whole, whatever its case and
        spacing, and the longest wins. A match is evidence that the model learns to weigh, so some
        phrases of each list must occur in the training texts. The lists are saved in the model.
    bad_spans : {"repair", "error"}
        What to do with a training span that does not fit the tokens. "repair" widens one that cuts
        a token, keeps the longer of two that overlap (or else the earlier), and warns. White space
        at a span's edges is always ignored.
    c1, c2, max_iter
        As for `sequence.CRF`.

    Attributes
    ----------
    classes_ : ndarray
        The sorted types.
    repairs_ : dict
        How many spans were "widened", and how many left out as "overlapping" or "blank".
    crf_ : sequence.CRF

    Examples
    --------
    >>> texts = ["Ana flew to New York.", "They flew to Oslo.", "It rained."]
    >>> spans = [[(0, 3, "PER"), (12, 20, "LOC")], [(13, 17, "LOC")], []]
    >>> EntityRecognizer().fit(texts, spans).predict(["They flew to Lima."])
    [[Entity(text='Lima', type='LOC', start=13, stop=17)]]
    """

    crf_: CRF
    repairs_: dict[str, int]

    def __init__(
        self,
        gazetteers: Mapping[str, Iterable[str]] | None = None,
        *,
        bad_spans: str = "repair",
        c1: float = 0.0,
        c2: float = 0.1,
        max_iter: int | None = None,
    ) -> None:
        self.gazetteers = gazetteers
        self.bad_spans = bad_spans
        self.c1 = c1
        self.c2 = c2
        self.max_iter = max_iter

    def fit(self, texts: Any, spans: Any, *, progress: bool = False) -> Self:
        """Learn from texts and, for each, its spans in characters.

        A span is an `extract.Entity`, ``(start, stop, type)`` or ``(type, start, stop)``.
        """
        is_strict = check_choice(self.bad_spans, "bad_spans", ("repair", "error")) == "error"
        texts, marked = text_list(texts), _span_lists(spans)
        check_same_length(texts=len(texts), spans=len(marked))
        tokens, phrases = Tokens.of(texts), _phrase_lists(self.gazetteers)
        tags, faults = _tags(texts, tokens, marked)
        named = [
            f"spans[{at}] has {span}, {texts[at][span[0] : span[1]]!r:.60}, which {_FAULTS[kind]}"
            for kind, at, span in faults[:1]
        ]
        if faults and is_strict:
            raise ValueError(f"{named[0]}. Correct it, or pass bad_spans='repair'.")
        if set(tags) <= {"O"}:
            raise ValueError("There are no spans, so there is nothing to learn.")
        repairs = Counter(kind for kind, _, _ in faults)
        if faults:
            counts = "; ".join(f"{n:,} {_REPAIRS[kind]}" for kind, n in repairs.items())
            warnings.warn(f"Of the spans, {counts}. For example, {named[0]}.", stacklevel=2)
        gazetteers = list(map(_Gazetteer, phrases))
        crf = CRF(_templates(len(phrases)), c1=self.c1, c2=self.c2, max_iter=self.max_iter)
        crf.set_params(scheme="bio")
        crf.fit(_rows(tokens, gazetteers), split_rows(tags, tokens.offsets), progress=progress)
        self.crf_, self._gazetteers = crf, gazetteers
        self.repairs_ = {kind: repairs[kind] for kind in _REPAIRS}
        return self

    def predict(self, texts: Any, *, progress: bool = False) -> list[list[Entity]]:
        """For each text, its entities in order, such that ``text[start:stop]`` is each."""
        check_is_fitted(self)
        texts = text_list(texts)

        def find(block: list[str]) -> list[list[Entity]]:
            tokens = Tokens.of(block)
            tags = self.crf_.predict(_rows(tokens, self._gazetteers))
            (starts, stops), found = tokens.local_spans(), []
            marks = zip(block, tokens.offsets.tolist(), entities(tags, tags), strict=False)
            for text, first, own in marks:
                spans = (
                    (one.type, int(starts[first + one.start]), int(stops[first + one.stop - 1]))
                    for one in own
                )
                found.append([Entity(text[a:b], kind, a, b) for kind, a, b in spans])
            return found

        return map_runs(find, texts, _CHARACTERS_PER_BLOCK, progress, "Finding entities")

    def score(self, texts: Any, spans: Any) -> float:
        """The F1 of the spans found, each right only if its type and both its ends are."""
        from fastnlpml import metrics

        found, marked = self.predict(texts), _span_lists(spans)
        check_same_length(texts=len(found), spans=len(marked))
        return metrics.score("span_f1", marked, found)

    @property
    def classes_(self) -> np.ndarray:
        check_is_fitted(self)
        return np.unique([tag[2:] for tag in self.crf_.classes_.tolist() if tag != "O"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _saved_state(self) -> dict[str, Any]:
        phrases = [sorted(gazetteer.phrases) for gazetteer in self._gazetteers]
        return {"crf": self.crf_, "repairs": self.repairs_, "phrases": phrases}

    def _restore(self, state: Record) -> None:
        crf, phrases = state.value("crf", CRF), state.value("phrases", list)
        state.require(crf.n_columns_ == len(phrases) + 1, "has a foreign CRF")
        state.require(all(type(one) is str for one in chain(*phrases)), "has bad phrases")
        self.crf_, self._gazetteers = crf, list(map(_Gazetteer, phrases))
        self.repairs_ = state.value("repairs", dict)


def _span_lists(spans: Any) -> list[list[tuple[int, int, str]]]:
    return span_lists(as_token_list(spans, "spans", "spans"), "spans")


def _tags(
    texts: list[str], tokens: Tokens, marked: list[list[tuple[int, int, str]]]
) -> tuple[list[str], list[tuple[str, int, tuple[int, int, str]]]]:
    """Each token's BIO tag, and the kind of fault, text and span of each that did not fit."""
    spans = [
        (at, span)
        for at, own in enumerate(marked)
        for span in sorted(set(own), key=lambda span: (span[0] - span[1], span))
    ]
    for at, span in spans:
        if span[1] > len(texts[at]) or not span[2]:
            raise ValueError(
                f"spans[{at}] has {span}, which has no type or ends beyond its text of "
                f"{len(texts[at]):,} characters."
            )
    edges = np.array([tokens.firsts[at] + span[:2] for at, span in spans], np.int64).reshape(-1, 2)
    firsts = np.searchsorted(tokens.stops, edges[:, 0], "right").tolist()
    lasts = np.searchsorted(tokens.starts, edges[:, 1]).tolist()
    tags, faults = ["O"] * len(tokens.starts), []
    for (at, span), (start, stop), first, last in zip(spans, edges, firsts, lasts, strict=True):
        if first >= last:
            faults.append(("blank", at, span))
        elif set(tags[first:last]) != {"O"}:
            faults.append(("overlapping", at, span))
        else:
            tags[first:last] = [f"B-{span[2]}"] + [f"I-{span[2]}"] * (last - first - 1)
            if tokens.starts[first] < start or tokens.stops[last - 1] > stop:
                faults.append(("widened", at, span))
    return tags, faults


def _folded(words: list[str]) -> list[str]:
    """As phrases are matched. No token holds a space."""
    return Unicode.PINNED.lower(Unicode.PINNED.compose(" ".join(words))).split()


def _phrase_lists(gazetteers: Any) -> list[list[str]]:
    """Each list's phrases, folded, with a space between their tokens."""
    if not isinstance(gazetteers, Mapping | None):
        raise TypeError("gazetteers must map each list's name to its phrases.")
    lists = []
    for name, phrases in (gazetteers or {}).items():
        if iter(phrases if isinstance(phrases, Iterable) else ()) is phrases:
            raise TypeError(f"gazetteers[{name!r}] could be read only once. Pass a list.")
        tokens = Tokens.of(text_list(phrases, f"gazetteers[{name!r}]"))
        if np.diff(tokens.offsets).max(initial=0) > _LONGEST_PHRASE:
            raise ValueError(f"gazetteers[{name!r}] has a phrase of over {_LONGEST_PHRASE} tokens.")
        rows = split_rows(_folded(tokens.strings()), tokens.offsets)
        lists.append([" ".join(row) for row in rows if row])
    return lists


class _Gazetteer:
    def __init__(self, phrases: list[str]) -> None:
        self.phrases = frozenset(phrases)
        self._openings: set[str] = set()  # the first so many tokens of any phrase
        for phrase in self.phrases:
            while phrase and phrase not in self._openings:
                self._openings.add(phrase)
                phrase = phrase.rpartition(" ")[0]

    def marks(self, words: list[str], offsets: np.ndarray) -> list[str]:
        """For each word, B, I or S in the leftmost longest matches, and otherwise O."""
        marks, done = ["O"] * len(words), 0
        starts = list(compress(count(), map(self._openings.__contains__, words)))
        ends = offsets[np.searchsorted(offsets, starts, "right")].tolist()
        for start, end in zip(starts, ends, strict=True):
            if start < done:
                continue
            phrase, at = words[start], start + 1
            while phrase in self._openings:
                done = at if phrase in self.phrases else done
                phrase, at = f"{phrase} {words[at]}" if at < end else "", at + 1
            if done > start:
                marks[start:done] = "S" if done == start + 1 else "B" + "I" * (done - start - 1)
        return marks


def _rows(tokens: Tokens, gazetteers: list[_Gazetteer]) -> list[list[Any]]:
    """Each text's tokens, with a column for each gazetteer."""
    words = tokens.strings()
    if not gazetteers:
        return split_rows(words, tokens.offsets)
    folded = _folded(words)
    columns = (gazetteer.marks(folded, tokens.offsets) for gazetteer in gazetteers)
    return split_rows(list(zip(words, *columns, strict=True)), tokens.offsets)


def _templates(n_gazetteers: int) -> Templates:
    bodies = ("%x[0,{0}]", "%x[0,{0}]/%shape[0,0]", "%x[0,{0}]/%x[1,{0}]", "%x[-1,{0}]/%x[0,{0}]")
    lines = (
        f"U list{column}.{at}={body.format(column)}"
        for column in range(1, n_gazetteers + 1)
        for at, body in enumerate(bodies)
    )
    return Templates.parse("\n".join([Templates.preset("ner").text, *lines]))
