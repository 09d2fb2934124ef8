"""Scoring raw texts with no matrix of them all."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import tee
from operator import is_, itemgetter
from typing import Any

import numpy as np
from scipy import sparse

from fastnlpml._arrays import (
    LinearForm,
    SparseWeights,
    row_scores,
    sparse_row_scores,
)
from fastnlpml._compile import undispatched
from fastnlpml._protocols import Parts, linear_form_of
from fastnlpml._threads import Pipeline, check_interrupt, progress_bar
from fastnlpml._tokens import NORMS, Block, check_texts, sort_rows
from fastnlpml.classify._text.features import (
    Member,
    WordSubwordVectorizer,
    members_of,
)
from fastnlpml.classify._text.kernels import (
    RowRecipe,
    has_near_tie,
    scale_scores,
    score_text,
    weigh_terms,
)

_MOST_SCORES = 1 << 19  # that one thread holds at a time
_SCORING_PARAMETERS = ("binarize", "loss")  # the others only matter to a fit
_NO_TABLE = SparseWeights.of(sparse.csr_array((0, 1))).arrays
_FEW_CLASSES = 24  # with more, adding a repeated term again costs more than sorting
_UNSCALED = Parts(None, None).scaling
_SUBWORD_PART = 0.25  # subwords are mostly known in any text of the same script, so they say less


def known_share(shares: Any) -> Any:
    """Of a text, from that of its words and, if it has them, its subwords."""
    return shares[0] + _SUBWORD_PART * (shares[-1] - shares[0])


class RowReader:
    """From the tokens of a block of texts to their rows in one vectorizer's columns."""

    def __init__(self, member: Member, binarize: float | None, counts_unknown: bool) -> None:
        lookup, (*_, idf, norm), vocabulary = columns = member.vectorizer.__term_columns__()
        unknown_idf = 0.0
        if counts_unknown and len(idf) and norm == NORMS["l2"] and vocabulary.unknown is None:
            unknown_idf, lookup = idf.max(), copy.copy(lookup)  # as rare as the rarest known term
            lookup.arguments = (*lookup.arguments[:-1], lookup.n_columns)
        binarize = np.nan if binarize is None else binarize
        numbers = map(float, (member.scale, binarize, unknown_idf))
        self.lookup, self.analyzer = lookup, lookup.analyzer
        self.recipe = RowRecipe(getattr(lookup, "sign_bits", 0), *columns.weighting, *numbers)
        is_scaled = member.scale != 1 or not columns.weighting.is_plain
        is_binary = columns.weighting.binary or not np.isnan(binarize)
        self.gives_counts = hasattr(lookup, "find") and not (is_scaled or is_binary)

    def __call__(self, block: Block) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """CSR's three arrays, and each text's known share, or 1 if that is not counted."""
        terms = self.lookup(block())
        shares = np.ones(len(terms.widths))
        return weigh_terms(*terms, self.recipe, shares), shares


class _MemberScorer:
    """One vectorizer, and the weights of its columns."""

    def __init__(self, reader: RowReader, weights: Any, bias: np.ndarray) -> None:
        self.read, self._bias = reader, bias
        is_sparse = isinstance(weights, SparseWeights)
        self._dense = np.empty(0) if is_sparse else weights.ravel()
        self._table = weights.arrays if is_sparse else _NO_TABLE

    def adder(self) -> Callable[[int, int, np.ndarray], tuple[int, float]] | None:
        """`score_text` with all but its last three arguments, if it can cut these texts."""
        lookup, analyzer = self.read.lookup, self.read.analyzer
        if not (hasattr(lookup, "arguments") and replace(analyzer, subwords=False).is_one_step):
            return None
        cutting = analyzer.unicode.table, analyzer.cut, analyzer.lowercase, analyzer.subwords
        weighing = lookup.arguments, tuple(self.read.recipe), self._dense, self._table, self._bias
        function = undispatched(score_text, *cutting, *weighing, 0, 0, np.empty((1, 1)))
        return partial(function, *cutting, *weighing)

    def scores_by_occurrence(self, block: Block) -> np.ndarray:
        """Scores with the same highest class as the usual, for counts and weights of one sign.

        Each occurrence adds its term's weights, which spares the sort but rounds otherwise.
        """
        terms, offsets = self.read.lookup.find(block())
        n = len(offsets) - 1
        scores = self.scores((offsets, terms, np.ones(len(terms))), 0, n)
        if not has_near_tie(scores, offsets):
            return scores
        widths = sort_rows(terms, offsets, 0)
        return self.scores(weigh_terms(terms, offsets, widths, self.read.recipe, np.ones(n)), 0, n)

    def scores(self, rows: tuple[np.ndarray, ...], first: int, last: int) -> np.ndarray:
        indptr, *entries = rows
        rows, n = (indptr[first : last + 1], *entries), last - first
        out = np.empty((n, len(self._bias)))
        if len(self._dense):
            row_scores(*rows, self._dense, self._bias, out.ravel(), 0, n)
        else:
            sparse_row_scores(*rows, self._table, self._bias, out, 0, n)
        return out


class Scorer:
    """Scores raw texts a block at a time, if the parts are this library's and linear."""

    def __init__(self, parts: Parts) -> None:
        vectorizer, classifier, *_ = self.parts = parts
        self.form: LinearForm | None = None  # None where texts must go through a matrix
        members = members_of(vectorizer)
        self._union = members if members and members[0].name is not None else None
        self._columns = [(own, own.__term_columns__()) for own, *_ in members]
        self._watched = []
        if not (form := members and linear_form_of(classifier)):
            return
        pair = vectorizer if type(vectorizer) is WordSubwordVectorizer else None
        models = filter(None, [classifier, getattr(classifier, "estimator_", None), pair])
        self._watched = list(map(_watch, models))
        if not _can_share_blocks([own for own, *_ in members]):
            return
        ends = np.cumsum([columns.lookup.n_columns for _, columns in self._columns]).tolist()
        if len(weights := form.weights) != ends[-1]:
            raise ValueError(
                f"The vectorizer gives {ends[-1]} features, but the classifier has "
                f"{len(weights)}. Fit the model again."
            )
        if not isinstance(weights, SparseWeights):
            weights = np.ascontiguousarray(weights, np.float64)
            attributes = [own for *_, then in self._watched for own in then]
            _lock_unless_shared(attributes, weights, form.bias)
        # Labels need no known shares. Each pair has what serves them, and then probabilities.
        self._scorers: tuple[list[_MemberScorer], ...] = [], []
        counts_unknown = False, parts.sure_lead + parts.familiar_share > 0
        for member, first, last in zip(members, [0, *ends], ends, strict=False):
            is_sparse = isinstance(weights, SparseWeights)
            own = weights.part(first, last) if is_sparse else weights[first:last]
            bias = np.zeros_like(form.bias) if first else form.bias  # it is added once
            for scorers, counts in zip(self._scorers, counts_unknown, strict=True):
                scorers.append(_MemberScorer(RowReader(member, form.binarize, counts), own, bias))
        self._shape, self.form = (1, len(form.bias)), form
        self._is_binary, self._classes = form.link == "logistic", np.asarray(classifier.classes_)
        self._picks_best = not (form.multilabel or form.guarded)
        # Naive Bayes alone has priors, and its weights have one sign.
        is_naive_bayes = self._picks_best and form.log_priors is not None
        self._adds_occurrences = is_naive_bayes and len(members) == 1 and len(bias) <= _FEW_CLASSES

    @cached_property
    def _adders(self) -> list[list[Any]]:
        adders = [[own.adder() for own in scorers] for scorers in self._scorers]
        return adders if all(adders[0]) else []

    @cached_property
    def _compose(self) -> Callable[[str], str] | None:
        rules = {own.read.analyzer.unicode for own in self._scorers[0]}
        return rules.pop().compose if len(rules) == 1 else None

    def is_current(self) -> bool:
        """Whether both parts still have the very attributes that this was made from."""
        try:
            for attributes, size, pick, then in self._watched:
                if len(attributes) != size or not all(map(is_, pick(attributes), then)):
                    return False
        except KeyError:
            return False
        for own, columns in self._columns:
            if own.__term_columns__() is not columns:
                return False
        return self._union is None or self._union == members_of(self.parts.vectorizer)

    def label_of_one(self, texts: Any) -> np.ndarray | None:
        """What `predict` gives, by a short cut that serves a list of one text; or else None."""
        if not (self._picks_best and (found := self._score_one(texts, False))):
            return None
        scores, best, _ = found
        if best < 0:
            return None
        if self._is_binary:
            best = 1 if scores.item() > 0 else 0
        return self._classes[best : best + 1].copy()

    def run(
        self,
        texts: Any,
        finish: Callable[[np.ndarray], Any],
        progress: bool,
        calibrated: bool = False,
        only_best: bool = False,
    ) -> np.ndarray:
        """``finish(scores)`` of each block of texts, joined. It may need only the best class."""
        scaling, width = self.parts.scaling, self._shape[1]
        calibrated = calibrated and scaling != _UNSCALED
        if found := self._score_one(texts, calibrated):
            scores, _, shares = found
            if calibrated:
                scale_scores(scores, np.array([known_share(shares)]), scaling)
            return finish(scores)

        scorers = self._scorers[calibrated]

        def run_block(blocks: Sequence[Block]) -> list[Any]:
            if only_best and self._adds_occurrences and scorers[0].read.gives_counts:
                return [finish(scorers[0].scores_by_occurrence(*blocks))]
            read = [own.read(block) for own, block in zip(scorers, blocks, strict=True)]
            shares = known_share([own for _, own in read])
            results, size = [], 1 + _MOST_SCORES // width
            for first in range(0, len(shares), size):
                last = min(first + size, len(shares))
                scores = scorers[0].scores(read[0][0], first, last)
                for own, (rows, _) in zip(scorers[1:], read[1:], strict=True):
                    scores += own.scores(rows, first, last)
                if calibrated:
                    scale_scores(scores, shares[first:last], scaling)
                results.append(finish(scores))
                check_interrupt()
            return results

        results, n = [], len(scorers)
        check_texts(texts)
        copies = tee(texts, n) if n > 1 and isinstance(texts, Iterator) else [texts] * n
        sources = map(lambda own, some: own.read.analyzer.blocks(some), scorers, copies)
        with progress_bar(progress, "Classifying texts") as advance:
            for some in Pipeline().map(run_block, zip(*sources, strict=True)):
                results += some
                advance(sum(map(len, some)))
        return np.concatenate(results or [finish(np.empty((0, width)))])

    def _score_one(
        self, texts: Any, calibrated: bool
    ) -> tuple[np.ndarray, int, list[float]] | None:
        """The scores, best index and known shares of a list of one text, if kernels alone can."""
        if not (type(texts) is list and len(texts) == 1 and self._adders):
            return None
        if type(text := texts[0]) is not str:
            return None
        if not text.isascii():
            if self._compose is None:
                return None
            text = self._compose(text)
        held, scores, shares = (text,), np.zeros(self._shape), []
        for add in self._adders[calibrated]:
            best, own = add(id(held), len(text), scores)
            shares.append(own)
        return scores, best, shares


def _watch(model: Any) -> tuple[dict[str, Any], int, Any, tuple[Any, ...]]:
    """A model's attributes, their number, and a getter and the values of those that scores use."""
    attributes = vars(model)
    names = [
        name for name in attributes if "_" in (name[0], name[-1]) or name in _SCORING_PARAMETERS
    ]
    return attributes, len(attributes), (pick := itemgetter(*names)), pick(attributes)


def _can_share_blocks(vectorizers: list[Any]) -> bool:
    """Whether these cut any texts into the same blocks, and no count overflows their matrices."""
    counters = [own.__term_counter__() for own in vectorizers]
    if any(counter.dtype.itemsize < 4 for counter in counters):
        return False
    runs_python = any(own.analyzer.prepare or own.analyzer.analyze for own in counters)
    decodings = {(own.encoding, own.decode_error) for own in vectorizers}
    return len(vectorizers) == 1 or not (runs_python or len(decodings) > 1)


def _lock_unless_shared(attributes: list[Any], *read: np.ndarray) -> None:
    """Where the kernel reads a copy, an edit to the original must fail, not go unnoticed."""
    arrays = [own.data if sparse.issparse(own) else own for own in attributes]
    arrays = [own for own in arrays if isinstance(own, np.ndarray) and own.dtype.kind == "f"]
    if not all(any(np.may_share_memory(own, used) for own in arrays) for used in read):
        for own in arrays:
            if not any(np.may_share_memory(own, used) for used in read):
                own.flags.writeable = False
