"""From paragraphs to sentences, tokens and words, as one treebank cuts them.

The rule-based tokenizer gives small units. One tagger joins them into chunks, a second finds the
chunks that end sentences, and a third picks the edit, if any, that splits a chunk: into the words
of a multiword token, or into tokens where the treebank cuts within a unit.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import split_rows
from fastnlpml.annotate._annotator.edits import LONGEST_FORM, Edit
from fastnlpml.annotate._raw_text import paragraphs_of, spacing
from fastnlpml.annotate._tokenizer.tokens import Tokens
from fastnlpml.io import Sentence
from fastnlpml.sequence import CRF, GreedyTagger, Templates

LONGEST_SENTENCE = 500  # tokens
WORD_BREAK, TOKEN_BREAK = "\t", "\n"  # in the target of an edit
_MOST_EDITS, _SENTENCES_PER_PASSAGE = 250, 40

# A unit or a chunk is read with the space after it, so that its shape and suffixes show that space.
_JOINING = """
%x[0,0] %lower[-1,0] %lower[0,0] %lower[1,0] %lower[2,0] %lower[-2,0]
%lower[-1,0]/%lower[0,0] %lower[0,0]/%lower[1,0] %lower[1,0]/%lower[2,0] %lower[-2,0]/%lower[-1,0]
%lower[-1,0]/%lower[1,0] %lower[-1,0]/%lower[0,0]/%lower[1,0]
%shape[-1,0,2]/%shape[0,0,2] %shape[0,0,2]/%shape[1,0,2]
%shape[-2,0,2]/%shape[-1,0,2]/%shape[0,0,2] %shape[-1,0,2]/%shape[0,0,2]/%shape[1,0,2]
%shape[0,0,2]/%shape[1,0,2]/%shape[2,0,2]
%shape[-1,0,4]/%lower[0,0]/%shape[1,0,4] %shape[-2,0,4]/%lower[-1,0]/%shape[0,0,4]
%shape[0,0,4]/%lower[1,0]/%shape[2,0,4]
"""
_ENDING = """
%x[0,0] %x[1,0] %x[-1,0] %lower[0,0] %lower[1,0] %lower[2,0] %lower[-1,0] %lower[-2,0]
%suffix[0,0,3] %suffix[1,0,3] %suffix[-1,0,3] %shape[0,0,2] %shape[1,0,2]
%shape[0,0]/%shape[1,0] %shape[-1,0]/%shape[0,0]/%shape[1,0] %shape[0,0]/%shape[1,0]/%shape[2,0]
%shape[-2,0]/%shape[-1,0]/%shape[0,0] %lower[0,0]/%shape[1,0] %lower[-1,0]/%shape[0,0]
%shape[0,0]/%x[1,0] %lower[0,0]/%lower[1,0] %lower[-1,0]/%lower[0,0]
"""
# The columns are a chunk, the one before it and the one after it.
_SPLITTING = """
%lower[0,0] %lower[0,1] %lower[0,2] %shape[0,0] %shape[0,0]/%suffix[0,0,2] %suffix[0,2,2]
%prefix[0,0,1] %prefix[0,0,2] %prefix[0,0,3] %prefix[0,0,4] %prefix[0,0,1]/%suffix[0,0,2]
%suffix[0,0,1] %suffix[0,0,2] %suffix[0,0,3] %suffix[0,0,4] %suffix[0,0,5]
%lower[0,1]/%lower[0,0] %lower[0,0]/%lower[0,2] %lower[0,0]/%suffix[0,2,2]
"""


def templates_of(macros: str) -> Templates:
    """A bias, transitions, and a template for each word of ``macros``."""
    lines = (f"U{at}:{body}" for at, body in enumerate(["", *macros.split()]))
    return Templates.parse("\n".join([*lines, "B"]))


class Segments(NamedTuple):
    """Sentence i begins at token ``sentences[i]``, and paragraph i at ``tokens.offsets[i]``."""

    tokens: Tokens
    forms: list[str]
    sentences: np.ndarray
    splits: dict[int, str]  # some tokens' words, with their breaks between them


@dataclass(frozen=True)
class Segmenter:
    joiner: CRF
    ender: CRF
    splitter: GreedyTagger | None
    edits: list[Edit]  # the splitter's classes; the first changes nothing
    certain: dict[str, str]  # forms, in lower case, that were always split the same way
    whole: frozenset[str]  # those that never were
    has_spaces: bool  # whether any token had one

    def cut(self, paragraphs: list[str]) -> Segments:
        """The paragraphs have single spaces, and none at their ends."""
        units = Tokens.of(paragraphs, fine=True)
        is_last = _piece_ends(self.joiner, units)
        if not self.has_spaces:
            is_last |= are_spaced(units)
        chunks = _joined(units, is_last)
        ends = np.append(0, np.flatnonzero(_piece_ends(self.ender, chunks)) + 1)
        long = np.flatnonzero(np.diff(ends) > LONGEST_SENTENCE)
        forced = (np.arange(ends[at], ends[at + 1], LONGEST_SENTENCE) for at in long)
        sentences, forms = np.unique(np.concatenate([ends, *forced])), chunks.strings()
        return Segments(chunks, forms, sentences, self._splits(forms, sentences))

    def _splits(self, forms: list[str], sentences: np.ndarray) -> dict[int, str]:
        if self.splitter is None:
            return {}
        lowered = list(map(str.lower, forms))
        places = [at for at, lower in enumerate(lowered) if lower not in self.whole]
        splits, rows = {}, _in_context(forms, places, sentences)
        for at, code in zip(places, chain(*self.splitter.predict(rows)), strict=True):
            target = self.certain.get(lowered[at]) or (code and self.edits[code].apply(lowered[at]))
            if target and (spelt := _spelt_like(forms[at], target)):
                splits[at] = spelt
        return splits


def _in_context(forms: list[str], places: list[int], sentences: np.ndarray) -> list[list[Any]]:
    """Some chunks with their neighbours, in rows of a few."""
    edges = set(sentences.tolist())
    found = [
        (forms[at], "" if at in edges else forms[at - 1], "" if at + 1 in edges else forms[at + 1])
        for at in places
    ]
    return _in_tens(found)


def _in_tens(items: list[Any]) -> list[list[Any]]:
    return [items[at : at + 10] for at in range(0, len(items), 10)]


def are_spaced(tokens: Tokens) -> np.ndarray:
    """Whether a space or the end of its text follows each token."""
    return tokens.stops != np.append(tokens.starts[1:], -1)[: len(tokens.stops)]


def _with_spaces(tokens: Tokens) -> list[list[str]]:
    spaced = tokens._replace(stops=tokens.stops + are_spaced(tokens))
    return split_rows(spaced.strings(), tokens.offsets)


def _piece_ends(tagger: CRF, tokens: Tokens) -> np.ndarray:
    """A tag is 1 if its token ends a piece, plus 2 if it begins one."""
    tags = chain.from_iterable(tagger.predict(_with_spaces(tokens)))
    is_last = np.fromiter(tags, np.int64, len(tokens.starts)) % 2 == 1
    is_last[tokens.offsets[tokens.offsets > 0] - 1] = True
    return is_last


def _learn_pieces(macros: str, tokens: Tokens, is_last: np.ndarray) -> CRF:
    tags = split_rows((is_last + 2 * np.roll(is_last, 1)).tolist(), tokens.offsets)
    return CRF(templates_of(macros), c1=0.05, c2=0.05, max_iter=50).fit(_with_spaces(tokens), tags)


def _joined(units: Tokens, is_last: np.ndarray) -> Tokens:
    starts, stops = units.starts[np.roll(is_last, 1)], units.stops[is_last]
    return Tokens(units.text, starts, stops, np.searchsorted(starts, units.firsts), units.firsts)


def _spelt_like(form: str, target: str) -> str | None:
    """Pieces in the case of the form that they come from, or None if they cannot be its pieces."""
    mark = TOKEN_BREAK if TOKEN_BREAK in target else WORD_BREAK
    pieces = target.split(mark)
    if " " in form or not all(pieces) or len(pieces) < 2:
        return None
    if "".join(pieces) == form.lower() and len(form.lower()) == len(form):
        cuts = pairwise(accumulate(map(len, pieces), initial=0))
        return mark.join(form[start:stop] for start, stop in cuts)
    if mark == TOKEN_BREAK:
        return None
    if form.isupper() and len(form) > 1:
        return target.upper()
    return target.capitalize() if form[0].isupper() else target


def segmenter_jobs(sentences: list[Sentence]) -> list[Callable[[], Any]]:
    """Independent steps of training. Their results, end to end, are a Segmenter's fields."""
    texts, targets, stops, is_final, place = [], [], [], [], 0
    for passage, is_spaced in _passages(sentences):
        pieces = []
        for sentence in passage:
            tokens, spaces = sentence.tokens, spacing(sentence)
            spaces[-1] = spaces[-1] and is_spaced
            spaces[-1] |= sentence is passage[-1]
            for (token, words), space in zip(tokens, spaces, strict=True):
                pieces.append(" ".join(token.form.split()) + " " * space)
                place += len(pieces[-1])
                stops.append(place - space)
                targets.append([word.form for word in words] if len(words) > 1 else [])
            is_final += [False] * (len(tokens) - 1) + [True]
        texts.append("".join(pieces)[:-1])
    units, ends = Tokens.of(texts, fine=True), np.array(stops)
    is_last = np.isin(units.stops, ends)
    chunks = _joined(units, is_last)
    lasts = np.searchsorted(ends, chunks.stops)
    ends_sentence, forms = np.array(is_final)[lasts], chunks.strings()

    splits = {}
    for at, (first, last) in enumerate(pairwise([-1, *lasts.tolist()])):
        if last - first > 1:
            cuts = pairwise([chunks.starts[at], *stops[first + 1 : last + 1]])
            splits[at] = TOKEN_BREAK.join(units.text[start:stop] for start, stop in cuts).lower()
        elif targets[last]:
            splits[at] = WORD_BREAK.join(targets[last]).lower()
    rows = np.append(0, np.flatnonzero(ends_sentence) + 1)
    return [
        lambda: [_learn_pieces(_JOINING, units, is_last)],
        lambda: [_learn_pieces(_ENDING, chunks, ends_sentence)],
        partial(_learn_splits, forms, rows, splits),
        lambda: [any(" " in form for form in forms)],
    ]


def _passages(sentences: list[Sentence]) -> Iterator[tuple[list[Sentence], bool]]:
    """Runs of sentences to be read as one text, and whether spaces may stand between them."""
    paragraphs = paragraphs_of(sentences)
    if len(sentences) < 2 * len(paragraphs):  # too few ends lie within paragraphs
        paragraphs = [sentences]
    sample = [space for sentence in sentences[:200] for space in spacing(sentence)[:-1]]
    is_spaced = 5 * sum(sample) >= len(sample)
    for number, paragraph in enumerate(paragraphs):
        n_passages = -(-len(paragraph) // _SENTENCES_PER_PASSAGE)
        runs = groupby(enumerate(paragraph), lambda pair: pair[0] * n_passages // len(paragraph))  # noqa: B023
        for at, run in runs:
            # A language without spaces is written both with and without them between sentences.
            yield [sentence for _, sentence in run], is_spaced or (number + at) % 2 == 1


def _learn_splits(forms: list[str], rows: np.ndarray, splits: dict[int, str]) -> list[Any]:
    lowered = list(map(str.lower, forms))
    splits = {at: one for at, one in splits.items() if len(one + lowered[at]) <= LONGEST_FORM}
    if not splits:
        return [None, [], {}, frozenset()]
    seen: dict[str, set[str | None]] = defaultdict(set)
    for at, form in enumerate(lowered):
        seen[form].add(splits.get(at))
    pairs = dict.fromkeys((lowered[at], target) for at, target in splits.items())
    n_hosts = Counter(piece for _, target in pairs for piece in target.split())
    edit_of = {}
    for form, target in pairs:
        # The stem is the piece that takes part in the fewest forms. The others are clitics.
        stem = min(target.split(), key=lambda piece: (n_hosts[piece], -len(piece)))
        edit_of[form, target] = Edit.between(form, target, at := target.index(stem), at + len(stem))
    certain = {form: target for form, target in pairs if len(seen[form]) == 1}
    # The tagger needs only the edits of ambiguous forms, and those that may suit new ones.
    n_forms = Counter(edit_of.values())
    counts = Counter(
        edit
        for at, target in splits.items()
        if n_forms[edit := edit_of[lowered[at], target]] > 1 or lowered[at] not in certain
    )
    edits = [Edit(), *(edit for edit, _ in counts.most_common(_MOST_EDITS))]
    code_of = {edit: code for code, edit in enumerate(edits)}
    # It will be asked about those alone, and a new form is like a rare one.
    n_seen = Counter(lowered)
    places = [at for at, one in enumerate(lowered) if len(seen[one]) > 1 or n_seen[one] < 4]
    places = places or list(range(len(forms)))
    tags = [
        code_of.get(edit_of[lowered[at], splits[at]], 0) if at in splits else 0 for at in places
    ]
    tagger = GreedyTagger(templates_of(_SPLITTING), direction=None)
    tagger.fit(_in_context(forms, places, rows), _in_tens(tags))
    whole = frozenset(form for form, targets in seen.items() if targets == {None})
    return [tagger, edits, certain, whole]
