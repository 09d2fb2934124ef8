"""Search indexes over texts."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import metadata_routing
from sklearn.utils.validation import check_is_fitted

from fastnlpml._checks import check_flag, check_integer, check_number
from fastnlpml._protocols import TakesTexts
from fastnlpml._storage import Record, Saveable
from fastnlpml.retrieve._analyzer import IndexAnalyzer, Settings
from fastnlpml.retrieve._collection import Collection
from fastnlpml.retrieve._segments import Segment, merged
from fastnlpml.retrieve._weights import CosineWeights, LuceneWeights, Weights
from fastnlpml.text import CountVectorizer

_LARGEST_K1 = 1e6  # so that no weight rounds to 0
_MOST_PADDING = 1 << 27  # places in one result


class _Index(TakesTexts, Saveable, BaseEstimator):
    __metadata_request__fit = __metadata_request__partial_fit = dict.fromkeys(
        ("texts", "progress"), metadata_routing.UNUSED
    )

    tokenizer: Any
    stop_words: Any
    stemmer: str | None

    _collection: Collection
    _analyzer: IndexAnalyzer
    _fitted_with: Settings

    def fit(
        self, texts: Iterable[Any], y: Any = None, *, ids: Any = None, progress: bool = False
    ) -> Self:
        """Index the texts. Any earlier ones are forgotten.

        Parameters
        ----------
        texts : iterable of str or of lists of tokens, or a mapping from ids to those
            Given tokens are not cut again, but are lower-cased, filtered and stemmed as others are.
        y, ids : iterable of distinct strings or integers, optional
            The ids, by position or by name. Beside ``ids``, a ``Pipeline``'s ``y`` is ignored. By
            default the texts are numbered from 0.
        progress : bool
        """
        weights, analyzer = self._weights(), IndexAnalyzer.of(self._settings(), texts)
        collection = _adding(Collection(), analyzer, texts, y, ids, progress)
        collection.weigh(analyzer.of_queries, weights)
        return self._set_fit(analyzer, collection)

    def partial_fit(
        self, texts: Iterable[Any], y: Any = None, *, ids: Any = None, progress: bool = False
    ) -> Self:
        """Add texts, as `fit` takes them. Results equal those of one fit on all.

        Without ``ids`` the numbering goes on, and never gives the number of a removed document.
        A call that fails adds nothing, and any number of threads may search while one adds.

        Additions are kept as segments that merge as they grow, so n of them take O(n log n) time
        in all. Each changes every weight, which the next search makes up for, as it does after a
        load. `BM25` then weighs only the terms of the queries, until that has cost about as much
        as weighing every term. `TfidfIndex` must weigh every term at once, for the documents'
        norms. So use `BM25` to alternate single additions and searches on a large index.
        """
        self._weights()
        if self.__sklearn_is_fitted__():
            analyzer, collection = self._fitted_analyzer(), self._collection
        else:
            analyzer, collection = IndexAnalyzer.of(self._settings(), texts), Collection()
        return self._set_fit(analyzer, _adding(collection, analyzer, texts, y, ids, progress))

    def remove(self, ids: Iterable[Any]) -> Self:
        """Remove documents. Results equal those of one fit on the rest.

        The rest keep their ids, but move up in ``ids_``, so `search` gives them new indices. An
        unknown id is an error, and then nothing is removed. As after an addition, the next search
        does the work. A saved file or a pickle holds no trace of what was removed.
        """
        self._fitted_analyzer()
        self._collection = self._collection.removing(ids)
        return self

    def search(
        self, queries: Iterable[Any], *, k: int = 10, allowed: Any = None, progress: bool = False
    ) -> tuple[NDArray, NDArray]:
        """The exact ``k`` best documents for each query, best first.

        A repeated query term counts each time, and a tie goes to the lowest index.

        Parameters
        ----------
        queries : iterable of str or of lists of tokens, or a mapping to those
        k : int
        allowed : array of bool, of shape (n_documents_,), optional
            Which documents may be returned. The others still count in the weights of terms.
        progress : bool

        Returns
        -------
        indices, scores : ndarray of shape (n_queries, k)
            The indices are into ``ids_``. Where fewer than ``k`` documents share a term with a
            query, index -1 and score 0 pad its row.
        """
        collection, found, scores = self._search(queries, k, allowed, progress)
        if n_spare := k - found.shape[1]:
            if max(len(found), 1) * n_spare > _MOST_PADDING:
                raise ValueError(
                    f"k is {k:,}, but there are only {collection.n_documents:,} documents, so the "
                    f"result would hold over {_MOST_PADDING:,} places of padding. Lower k."
                )
            found, scores = (np.pad(part, ((0, 0), (0, n_spare))) for part in (found, scores))
        found[scores == 0] = -1  # Every weight is positive, so these share no term.
        return found, scores

    def ranked(
        self, queries: Iterable[Any], *, k: int = 10, allowed: Any = None, progress: bool = False
    ) -> Any:
        """As `search`, but a list with ``{id: score}`` for each query, best first and unpadded.

        A mapping from the queries' names to their texts gives a mapping from those names, which is
        what `fastnlpml.io.write_run` takes. The ranking metrics take either.
        """
        collection, found, scores = self._search(queries, k, allowed, progress)
        rows = zip(collection.ids[found], scores, np.count_nonzero(scores, axis=1), strict=True)
        hits = [dict(zip(ids[:n].tolist(), own[:n].tolist(), strict=True)) for ids, own, n in rows]
        return dict(zip(queries, hits, strict=True)) if isinstance(queries, Mapping) else hits

    @property
    def n_documents_(self) -> int:
        """How many documents the index has."""
        check_is_fitted(self)
        return self._collection.n_documents

    @property
    def ids_(self) -> NDArray:
        """The documents' ids, in the order in which they were added."""
        check_is_fitted(self)
        return self._collection.ids

    def __sklearn_is_fitted__(self) -> bool:
        return "_collection" in vars(self)

    def _weights(self) -> Weights:
        raise NotImplementedError

    def _settings(self) -> Settings:
        stop_words = CountVectorizer(stop_words=self.stop_words).get_stop_words()
        return Settings(self.tokenizer, stop_words or frozenset(), self.stemmer)

    def _search(
        self, queries: Any, k: int, allowed: Any, progress: bool
    ) -> tuple[Collection, NDArray, NDArray]:
        analyzer, collection = self._fitted_analyzer().of_queries, self._collection
        options = check_integer(k, "k", 1), allowed, check_flag(progress, "progress")
        queries = list(queries.values()) if isinstance(queries, Mapping) else queries
        return collection, *collection.search(analyzer, self._weights(), queries, *options)

    def _set_fit(self, analyzer: IndexAnalyzer, collection: Collection) -> Self:
        self._analyzer, self._fitted_with = analyzer, self._settings()
        self._collection = collection
        return self

    def _fitted_analyzer(self) -> IndexAnalyzer:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if self._fitted_with != self._settings():
            raise ValueError(
                "tokenizer, stop_words or stemmer was changed after fitting. "
                "Use fit, or change it back."
            )
        return self._analyzer

    def _saved_state(self) -> dict[str, Any]:
        analyzer, collection = self._fitted_analyzer(), self._collection
        self._weights()
        state = merged(collection.segments).saved_state() | analyzer.saved_state()
        return state | {"next_id": collection.next_id}

    def _restore(self, state: Record) -> None:
        segment = Segment.restore(state)
        next_id: int | None = len(segment.ids)  # in the files of 0.1.0, which have no ids
        if "next_id" in state.fields:
            next_id = state.integer("next_id") if state.has("next_id") else None
        analyzer = IndexAnalyzer.restore(self._settings(), state)
        self._set_fit(analyzer, Collection((segment,), next_id))


def _adding(
    collection: Collection, analyzer: IndexAnalyzer, texts: Any, y: Any, ids: Any, progress: bool
) -> Collection:
    if ids is None and y is not None:
        try:
            return _adding(collection, analyzer, texts, None, y, progress)
        except (TypeError, ValueError) as error:
            error.add_note("y, the second argument, is taken as the ids. Pass an index no labels.")
            raise
    if isinstance(texts, Mapping):
        if ids is not None:
            raise ValueError("texts is a mapping, whose keys are the ids. Pass no ids with it.")
        ids, texts = list(texts), list(texts.values())
    if ids is not None and isinstance(texts, set | frozenset):
        raise TypeError("texts is a set, which has no order. Pass a list, with a text for each id.")
    return collection.adding(analyzer, texts, ids, check_flag(progress, "progress"))


class BM25(_Index):
    """Rank texts for queries by BM25, with Lucene's formula.

    A document scores the sum, over the query's terms, of::

        idf * tf / (tf + k1 * (1 - b + b * length / mean length))
        idf = ln(1 + (n - df + 0.5) / (df + 0.5))

    So every term adds a positive amount, however common it is. With ``tokenizer=None`` the scores
    are those of bm25s without stop words, but in float64. ``k1`` and ``b`` can be changed without
    fitting again.

    The index takes 16 bytes for each distinct term of each document, and 9 more per document for
    each term that is in a twelfth of them or more.

    Parameters
    ----------
    k1 : float, default 1.5
        How long the repeats of a term in a document go on adding to its score. With 0 they add
        nothing. At most 1e6.
    b : float, default 0.75
        How far a document's length counts against it, from 0 to 1.
    tokenizer : {"auto", "pieces", "words", "whitespace", None} or callable, default "auto"
        As in `CountVectorizer`, so None gives scikit-learn's tokens. Texts are lower-cased. "auto"
        is "pieces", plus each pair of characters in scripts without spaces. For a `Corpus`, it is
        the tokens that the Corpus has.
    stop_words : "english" or list of str, optional
    stemmer : str, optional
        The name of a Snowball stemmer, such as "english", from the extra ``stem``.

    Attributes
    ----------
    n_documents_ : int
    ids_ : ndarray of shape (n_documents_,)

    References
    ----------
    Robertson and Zaragoza (2009), The probabilistic relevance framework: BM25 and beyond.
    Kamphuis, de Vries, Boytsov and Lin (2020), Which BM25 do you mean?

    Examples
    --------
    >>> index = BM25().fit(["warm bread", "a late bus", "bread and more bread"])
    >>> indices, scores = index.search(["fresh bread"], k=3)
    >>> indices.tolist(), scores.round(2).tolist()
    ([[2, 0, -1]], [[0.24, 0.22, 0.0]])
    >>> index.partial_fit(["fresh fruit"]).search(["fresh bread"], k=3)[0].tolist()
    [[3, 2, 0]]
    >>> index = BM25(stemmer="english").fit(["baked bread", "late buses"], ids=["a", "b"])
    >>> [list(hits) for hits in index.ranked(["baking", "trains"])]
    [['a'], []]
    """

    def __init__(
        self,
        k1: float = 1.5,
        b: float = 0.75,
        *,
        tokenizer: Any = "auto",
        stop_words: Any = None,
        stemmer: str | None = None,
    ) -> None:
        self.k1 = k1
        self.b = b
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.stemmer = stemmer

    def _weights(self) -> Weights:
        k1 = check_number(self.k1, "k1", 0, _LARGEST_K1)
        return LuceneWeights(k1, check_number(self.b, "b", 0, 1))


class TfidfIndex(_Index):
    """Rank texts for queries by the cosine of their TF-IDF vectors.

    The weights are the defaults of a `TfidfVectorizer` that is fitted on the documents.

    Parameters
    ----------
    tokenizer, stop_words, stemmer
        As for `BM25`.

    Attributes
    ----------
    n_documents_ : int
    ids_ : ndarray of shape (n_documents_,)

    Examples
    --------
    >>> index = TfidfIndex().fit(["warm bread", "a late bus", "bread and more bread"])
    >>> indices, scores = index.search(["Warm bread!"], k=3)
    >>> indices.tolist(), scores.round(2).tolist()
    ([[0, 2, -1]], [[1.0, 0.44, 0.0]])
    """

    def __init__(
        self, *, tokenizer: Any = "auto", stop_words: Any = None, stemmer: str | None = None
    ) -> None:
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.stemmer = stemmer

    def _weights(self) -> Weights:
        return CosineWeights()
