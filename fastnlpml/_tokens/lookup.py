"""Finding the columns of a block of tokens: in a fixed vocabulary, or by hashing."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from fastnlpml._arrays import empty_slots
from fastnlpml._threads import Pipeline, progress_bar
from fastnlpml._tokens.analyzer import Analyzer, Tokens
from fastnlpml._tokens.codes import MISSING, SKIP
from fastnlpml._tokens.kernels.hashing import hash_ngrams
from fastnlpml._tokens.kernels.lookup import find_columns
from fastnlpml._tokens.kernels.ngrams import index_pairs, skip_unwanted
from fastnlpml._tokens.kernels.rows import compact
from fastnlpml._tokens.rows import SortedRows, TermRows, Weighting, build_matrix, shrunk, sort_block
from fastnlpml._tokens.strings import StringTable
from fastnlpml._tokens.terms import Terms


def pair_slots(prefixes: np.ndarray, lasts: np.ndarray, n_slots: int) -> np.ndarray:
    """The hash table of the nodes that are n-grams. There must be more slots than those."""
    slots = empty_slots(n_slots)
    if n_slots > 1:
        index_pairs(slots, prefixes, lasts)
    return slots


class TermLookup:
    """A vocabulary's hash tables. ``unknown`` is the column for every other term, if any."""

    sign_bits = 0

    def __init__(self, analyzer: Analyzer, terms: Terms, unknown: int | None) -> None:
        if terms.joint != analyzer.joint:  # the analyzer was changed after the fit
            terms = Terms.from_names(terms.names().tolist(), analyzer.joint)
        marked, marks = analyzer.marked_tokens()
        tokens, values = marked.followed_by(terms.tokens), [marks, terms.token_nodes]
        if (composed := analyzer.unicode.compose(terms.tokens)) is not terms.tokens:
            tokens = tokens.followed_by(composed)  # a user's vocabulary may have either spelling
            values.append(terms.token_nodes)
        table = StringTable(tokens, np.concatenate(values))
        n_ngrams = len(terms.prefixes) - terms.tokens.size
        self.analyzer = analyzer
        self.n_columns = terms.n_columns + (unknown == terms.n_columns)
        self.arguments = (  # those of find_columns, after the tokens
            *table.arrays,
            pair_slots(terms.prefixes, terms.lasts, min(3 * n_ngrams + 1, MISSING)),
            analyzer.min_n,
            analyzer.max_n,
            bool(analyzer.stop_words),
            analyzer.skips_terms,
            terms.n_columns,
            SKIP if unknown is None else unknown,
        )

    def find(self, tokens: Tokens) -> TermRows:
        return TermRows(*find_columns(*self.analyzer.stem(tokens), *self.arguments))

    def __call__(self, tokens: Tokens) -> SortedRows:
        return sort_block(self.find(tokens))


class HashLookup:
    """A term's column is its hash, and with ``sign_bits=1`` its count takes the hash's sign."""

    def __init__(self, analyzer: Analyzer, n_columns: int, sign_bits: int) -> None:
        self.analyzer, self.n_columns, self.sign_bits = analyzer, n_columns, sign_bits
        self._marks = StringTable(*analyzer.marked_tokens())

    def __call__(self, tokens: Tokens) -> SortedRows:
        analyzer, (text, spans, offsets) = self.analyzer, self.analyzer.stem(tokens)
        marks = self._marks.find(text, spans) if self._marks.size else np.zeros(len(spans), "u4")
        if analyzer.stop_words:
            spans, marks = spans[marks != SKIP], compact(marks, offsets, MISSING, MISSING)
        options = (analyzer.max_n, bool(analyzer.joint), self.n_columns, self.sign_bits)
        terms, term_offsets = hash_ngrams(text, spans, marks, offsets, *options)
        if analyzer.skips_terms:
            skip_unwanted(terms, offsets, analyzer.min_n, analyzer.max_n)
            terms = compact(terms, term_offsets, MISSING, MISSING)
        return sort_block(TermRows(terms, term_offsets), self.sign_bits)


def look_up(
    lookup: TermLookup | HashLookup,
    texts: Any,
    progress: bool = False,
    name: str = "texts",
    finish: Callable[[SortedRows], Any] = lambda rows: rows,
) -> Iterator[Any]:
    """The sorted rows of each block of texts, in order, computed a few blocks ahead."""
    with progress_bar(progress, "Reading texts") as advance:
        blocks = lookup.analyzer.blocks(texts, name)
        for rows in Pipeline().map(lambda block: finish(lookup(block())), blocks):
            advance(len(rows.widths))
            yield rows


def matrix_of(
    lookup: TermLookup | HashLookup, texts: Any, dtype: Any, weighting: Weighting, progress: bool
) -> Any:
    """The texts' matrix, in memory that follows its size and not theirs."""
    finish = partial(shrunk, sign_bits=lookup.sign_bits)
    blocks = list(look_up(lookup, texts, progress, finish=finish))
    return build_matrix(blocks, lookup.n_columns, dtype, weighting, lookup.sign_bits)
