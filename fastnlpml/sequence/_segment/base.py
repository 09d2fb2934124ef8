"""What the word segmenter and the sentence splitter share: a CRF that tags the ends of pieces.

Segmentation as tagging follows Xue (2003), and with a CRF, Peng, Feng and McCallum (2004).
"""

from collections.abc import Callable
from itertools import islice, pairwise
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from fastnlpml._checks import check_flag
from fastnlpml._protocols import TakesTexts
from fastnlpml._storage import Record, Saveable
from fastnlpml._threads import map_blocks, progress_bar, thread_count
from fastnlpml._tokens import Strings, TokenLists, Unicode, text_blocks
from fastnlpml.sequence._crf.model import CRF
from fastnlpml.sequence._features.templates import Templates
from fastnlpml.sequence._segment.characters import BEGIN, END, INSIDE, SINGLE, TAGS, are_bases
from fastnlpml.sequence._sentences import Columns

_BLOCKS_PER_THREAD = 8  # read ahead at a time


def read_pieces(texts: Any, name: str, unit: str) -> TokenLists:
    """Texts that are cut up already, each into a list of strings."""
    pieces = TokenLists.of(texts, name, unit)
    if not set(map(type, pieces.items)) <= {str}:
        pieces.spans()  # names a piece that is not a string
    return pieces


class PieceTagger(TakesTexts, Saveable, BaseEstimator):
    """A subclass finds units, and the CRF says which begin, continue and end a piece."""

    c1: float
    c2: float
    max_iter: int | None
    crf_: CRF
    _saved_attributes: tuple[str, ...] = ("crf_",)
    _templates: str

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        state.require(all(map(state.has, self._saved_attributes)), "is incomplete")
        crf, expected = state.value("crf_", CRF), Templates.parse(self._templates)
        has_templates = crf.features == crf._fitted().featurizer.templates == expected
        state.require(has_templates and tuple(crf.classes_) == TAGS, "has a foreign CRF")

    def _train(self, X: Columns, firsts: np.ndarray, progress: bool) -> CRF:
        """A new model of the units in X, of which ``firsts`` begin a piece."""
        if not firsts[-1]:
            raise ValueError(
                "There is no text to learn from: the sentences or documents are all "
                "empty or white space."
            )
        begins = np.zeros(firsts[-1] + 1, bool)
        begins[firsts] = True
        codes = np.array([INSIDE, END, BEGIN, SINGLE], np.int32)[2 * begins[:-1] + begins[1:]]
        crf = CRF(Templates.parse(self._templates), c1=self.c1, c2=self.c2, max_iter=self.max_iter)
        crf.set_params(scheme="bioes")
        return crf._fit_codes(X, np.array(TAGS), codes, check_flag(progress, "progress"))

    def _fitted(self) -> tuple[CRF, Unicode]:
        if not hasattr(self, "crf_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        features = self.crf_.features if isinstance(self.crf_, CRF) else None
        if getattr(features, "text", None) != self._templates or tuple(self.crf_.classes_) != TAGS:
            raise ValueError("crf_ is not the model that fit left. Fit again.")
        return self.crf_, self.crf_._fitted().featurizer.unicode


def cut_texts(
    cut: Callable[[Strings], list[list[str]]], texts: Any, unicode: Unicode, progress: bool
) -> list[list[str]]:
    """Apply ``cut`` to each block of texts, composed. The pieces come back as they were written."""

    def cut_block(encode: Callable[[], Strings]) -> list[list[str]]:
        composed = unicode.compose(written := encode())
        if composed is written:
            return cut(written)
        return list(map(_as_written, cut(composed), composed.to_list(), written.to_list()))

    blocks, n_threads = text_blocks(texts), thread_count()
    pieces: list[list[str]] = []
    with progress_bar(check_flag(progress, "progress"), "Segmenting") as advance:
        while wave := list(islice(blocks, _BLOCKS_PER_THREAD * n_threads)):
            # A few blocks take turns, and each uses every thread.
            run: Callable[..., Any] = map_blocks if len(wave) > n_threads + 2 else map
            for found in run(cut_block, wave):
                pieces += found
                advance(len(found))
    return pieces


def _as_written(pieces: list[str], composed: str, written: str) -> list[str]:
    """Composing keeps a text's base characters, so the same cuts have as many before them."""
    if composed == written:
        return pieces
    n_bases, places = np.cumsum(are_bases(composed)), np.flatnonzero(are_bases(written + " "))
    lasts, end = [], 0
    for piece in pieces:
        end = composed.index(piece, end) + len(piece)
        lasts.append(end - 1)
    cuts = pairwise([0, *places[n_bases[lasts]].tolist()])
    return [piece for start, stop in cuts if (piece := written[start:stop].strip())]
