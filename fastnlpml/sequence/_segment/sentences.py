"""Cutting text into sentences."""

from functools import partial
from typing import Any, Self

import numpy as np

from fastnlpml import metrics
from fastnlpml._arrays import split_rows
from fastnlpml._tokens import Spans, Strings, Unicode
from fastnlpml.sequence._crf.model import CRF
from fastnlpml.sequence._segment.base import PieceTagger, cut_texts, read_pieces
from fastnlpml.sequence._segment.characters import END, SINGLE, reading_table
from fastnlpml.sequence._segment.kernels import find_sentence_tokens
from fastnlpml.sequence._sentences import Columns

# The columns are a token's word, the punctuation after it, its opening, its shape and its ending.
# A token's tag says both whether it ends a sentence and whether it begins one.
TEMPLATES = """
U0:%x[0,0]
U1:%x[0,1]
U2:%x[0,0]/%x[0,4]
U3:%x[0,0]/%x[0,2]
U4:%x[0,3]/%x[1,2]
U5:%x[-1,4]/%x[0,0]
U6:%x[-1,0]/%x[0,2]
U7:%x[0,2]/%x[1,0]
U8:%x[-1,3]/%x[0,3]
U9:%x[0,4]/%x[1,2]
B
"""


class SentenceSplitter(PieceTagger):
    """A sentence splitter that learns from examples, with a CRF over words and punctuation.

    The model sees each word, its case and the punctuation around it, and those of its neighbours.
    It has no list of abbreviations and needs no full stop, so trained on headings, chat or
    transcripts, it finds their boundaries too. Unlike Punkt, it needs text that is split.

    A sentence may end at any white space. It may also end without one after a Han character, kana,
    "。", "！" or "？", and its closing punctuation. So "end.Next" is never split, which keeps
    addresses and file names whole. A blank line always ends a sentence, and a single line break
    counts as a space.

    Parameters
    ----------
    c1, c2, max_iter
        As for `Segmenter`.

    Attributes
    ----------
    crf_ : CRF

    Examples
    --------
    >>> documents = [["We met Dr. Li today.", "She was late."], ["It rained.", "Dr. Ito left."]]
    >>> SentenceSplitter().fit(documents).split(["We met Dr. Roy today. It was late."])
    [['We met Dr. Roy today.', 'It was late.']]
    """

    _templates = TEMPLATES

    def __init__(self, *, c1: float = 0.0, c2: float = 0.1, max_iter: int | None = 60) -> None:
        self.c1 = c1
        self.c2 = c2
        self.max_iter = max_iter

    def fit(self, documents: Any, y: Any = None, *, progress: bool = False) -> Self:
        """Learn from documents or paragraphs, each a list of its sentences. ``y`` is ignored."""
        given = read_pieces(documents, "documents", "sentences")
        sentences, offsets = Unicode.PINNED.compose(Strings.of(given.items)), given.offsets
        columns, _, _, firsts = _find_tokens(sentences, Unicode.PINNED)
        if firsts[-1] and not len(np.setdiff1d(firsts, firsts[offsets])):
            raise ValueError(
                "No document has two sentences, so there is no boundary to learn from. "
                "Pass the sentences of each paragraph or document in one list."
            )
        self.crf_ = self._train(Columns(columns, firsts[offsets]), firsts, progress)
        return self

    def split(self, texts: Any, *, progress: bool = False) -> list[list[str]]:
        """A list of sentences for each text: slices of it, without the white space between them."""
        crf, unicode = self._fitted()
        return cut_texts(partial(self._split, crf, unicode), texts, unicode, progress)

    def score(self, documents: Any, y: Any = None) -> float:
        """The F1 of the sentences found in documents, once each one's are joined by spaces."""
        gold = read_pieces(documents, "documents", "sentences").rows
        if not gold:
            raise ValueError("documents is empty, so there is nothing to score.")
        return metrics.score("segmentation_f1", gold, self.split(map(" ".join, gold)))

    def _split(self, crf: CRF, unicode: Unicode, texts: Strings) -> list[list[str]]:
        columns, places, paragraphs, firsts = _find_tokens(texts, unicode)
        codes = crf._decode(Columns(columns, paragraphs))
        lasts = np.flatnonzero((codes == END) | (codes == SINGLE))
        starts, stops = places[np.append(0, lasts + 1)[:-1], 0].tolist(), places[lasts, 1].tolist()
        data = texts.data[texts.offsets[0] : texts.offsets[-1]]
        text = data.tobytes().decode("utf-8", "surrogatepass")
        sentences = [text[start:stop] for start, stop in zip(starts, stops, strict=True)]
        return split_rows(sentences, np.searchsorted(lasts, firsts))


def _find_tokens(texts: Strings, unicode: Unicode) -> tuple[list[Spans], Any, Any, Any]:
    """As `find_sentence_tokens`, with its buffer and spans as five columns."""
    table = reading_table(unicode, True, False)
    folded, edges, places, paragraphs, firsts = find_sentence_tokens(*texts, table)
    return [Spans(folded, spans[: len(places)]) for spans in edges], places, paragraphs, firsts
