"""Learning a vocabulary from a stream of texts.

There is one table. The pool looks blocks up in it while the caller's thread, some blocks behind,
adds what they missed. A look-up that comes too early only misses more, and nodes are made in the
order of the blocks, so timing changes nothing. Nothing is merged; memory follows the vocabulary.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastnlpml._arrays import with_room
from fastnlpml._threads import Pipeline, check_interrupt, progress_bar
from fastnlpml._tokens.analyzer import Analyzer, Block
from fastnlpml._tokens.codes import MISSING
from fastnlpml._tokens.kernels.ngrams import add_pairs, find_ngrams, missing_ngrams, skip_unwanted
from fastnlpml._tokens.kernels.rows import add_frequencies, compact
from fastnlpml._tokens.kernels.strings import missing_spans
from fastnlpml._tokens.lookup import pair_slots
from fastnlpml._tokens.rows import TermRows
from fastnlpml._tokens.stems import StemTable
from fastnlpml._tokens.strings import Spans, StringTable, Tokens, check_term_count
from fastnlpml._tokens.terms import Terms

_FULLEST = 0.6  # share of the n-gram slots in use at which they grow
_MOST_LOOKED_UP, _STEP = 1 << 21, 1 << 17  # tokens


class TermCounts(NamedTuple):
    """Every term of some texts, before any is pruned."""

    terms: Terms
    n_texts: int
    # (n_columns, 2): in how many texts each term is, and how often in all. None if not needed.
    frequencies: np.ndarray | None


class _Found(NamedTuple):
    """A block after its look-up, with MISSING for the terms that the table did not have yet."""

    rows: TermRows
    token_offsets: np.ndarray
    tokens: Spans  # those that were missing
    token_places: np.ndarray
    ngram_places: np.ndarray | None


class VocabularyBuilder:
    """A growing vocabulary, whose nodes are numbered as they first appear."""

    def __init__(self, analyzer: Analyzer, with_frequencies: bool) -> None:
        self._analyzer = analyzer
        self._tokens = StringTable(*analyzer.marked_tokens())
        self._stems = None  # which is then asked in place of the tokens, so once for each
        if analyzer.stemmer:
            self._stems = StemTable(analyzer.stemmer, analyzer.stop_tokens, self._add_tokens)
        self._n_marked, self._n_nodes, self._n_texts = self._tokens.size, 0, 0
        self._prefixes = self._lasts = np.empty(0, np.uint32)
        self._pairs = pair_slots(self._prefixes, self._lasts, 1)
        # Where some nodes are only parts of terms, their frequency of 0 is what tells them apart.
        wanted = with_frequencies or analyzer.min_n > 1
        self._frequencies = np.zeros((0, 3), np.int64) if wanted else None

    @property
    def n_nodes(self) -> int:
        return self._n_nodes

    def read(self, texts: Any, progress: bool = False) -> Iterator[TermRows]:
        """Learn from texts, and yield each block's terms as nodes."""
        return self.read_blocks(self._analyzer.blocks(texts), progress)

    def read_blocks(self, source: Iterator[Block], progress: bool) -> Iterator[TermRows]:
        pipeline = Pipeline(slow_start=True)
        learnt = map(self._add_missing, pipeline.map(self._look_up, source))
        if self._analyzer.skips_terms:
            blocks = pipeline.map(self._drop_unwanted, learnt)
        else:
            blocks = (rows for rows, _ in learnt)
        with progress_bar(progress, "Counting texts") as advance:
            for rows in blocks:
                if self._frequencies is not None:
                    self._frequencies = with_room(self._frequencies, self._n_nodes)
                    add_frequencies(*rows, self._n_texts, self._frequencies)
                self._n_texts += len(rows.offsets) - 1
                advance(len(rows.offsets) - 1)
                yield rows

    def absorb(self, term_counts: TermCounts) -> np.ndarray:
        """Learn what was learnt from other texts, and return the node of each of its columns."""
        terms = term_counts.terms
        nodes = np.empty(len(terms.prefixes), np.uint32)
        nodes[terms.token_nodes] = self._add_tokens(terms.tokens.data, terms.tokens.spans())
        ngrams = np.argsort(terms.lengths(), kind="stable")[terms.tokens.size :]
        self._add_ngrams(
            nodes, np.column_stack([ngrams, terms.prefixes[ngrams], terms.lasts[ngrams]])
        )
        if self._frequencies is not None and term_counts.frequencies is not None:
            self._frequencies = with_room(self._frequencies, self._n_nodes)
            more = term_counts.frequencies.astype(np.int64, copy=False)
            self._frequencies[nodes[: terms.n_columns], :2] += more
        self._n_texts += term_counts.n_texts
        return nodes[: terms.n_columns]

    def finish(self) -> tuple[TermCounts, np.ndarray]:
        """The sorted vocabulary, and each node's number in it. The builder is then used up."""
        tokens, n_nodes = self._tokens.strings, self._n_nodes
        terms = Terms(
            tokens.take(slice(self._n_marked, None)) if self._n_marked else tokens,
            self._tokens.values[self._n_marked :],
            self._prefixes[:n_nodes],
            self._lasts[:n_nodes],
            n_nodes,
            self._analyzer.joint,
        )
        del self._pairs, self._tokens, self._stems, self._prefixes, self._lasts
        order, frequencies = terms.argsort(), self._frequencies
        if frequencies is not None:
            if self._analyzer.min_n > 1:
                order = order[frequencies[order, 0] > 0]
            frequencies = np.ascontiguousarray(frequencies.take(order, axis=0)[:, :2])
            self._frequencies = None
        terms, numbers = terms.select(order)
        return TermCounts(terms, self._n_texts, frequencies), numbers

    def _look_up(self, block: Block) -> _Found | Tokens:
        """A very long text is left as it is, since a list of all that it misses would dwarf it."""
        text, spans, offsets = tokens = block()
        if len(spans) > _MOST_LOOKED_UP:
            return tokens
        nodes, max_n = (self._stems or self._tokens).find(text, spans), self._analyzer.max_n
        places, spans = missing_spans(nodes, spans)
        rows, ngram_places = TermRows(nodes, offsets), None
        if self._analyzer.stop_words:
            rows = _without_skipped(rows)
            places = np.flatnonzero(rows.terms == MISSING)
        if max_n > 1:
            rows = TermRows(*find_ngrams(self._pairs, *rows, max_n))
            places += (rows.offsets - offsets)[np.searchsorted(offsets, places, "right") - 1]
            ngram_places = missing_ngrams(rows.terms, offsets, max_n, 0, len(rows.terms))
        return _Found(rows, offsets, Spans(text, spans), places, ngram_places)

    def _add_missing(self, found: _Found | Tokens) -> tuple[TermRows, np.ndarray]:
        if isinstance(found, Tokens):
            return self._add_in_steps(*found)
        if len(found.token_places):
            found.rows.terms[found.token_places] = self._add_spelt(*found.tokens)
        if found.ngram_places is not None:
            self._add_ngrams(found.rows.terms, found.ngram_places)
        return found.rows, found.token_offsets

    def _add_in_steps(
        self, text: np.ndarray, spans: np.ndarray, offsets: np.ndarray
    ) -> tuple[TermRows, np.ndarray]:
        nodes, max_n = np.empty(len(spans), np.uint32), self._analyzer.max_n
        for at in range(0, len(spans), _STEP):
            nodes[at : at + _STEP] = self._add_spelt(text, spans[at : at + _STEP])
            check_interrupt()
        rows = _without_skipped(TermRows(nodes, offsets))
        if max_n > 1:
            rows = TermRows(*find_ngrams(self._pairs, *rows, max_n))
            for at in range(0, len(rows.terms), _STEP):
                places = missing_ngrams(rows.terms, offsets, max_n, at, at + _STEP)
                self._add_ngrams(rows.terms, places)
                check_interrupt()
        return rows, offsets

    def _add_spelt(self, text: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """The nodes of tokens as the texts spell them."""
        return self._stems.add(text, spans) if self._stems else self._add_tokens(text, spans)

    def _drop_unwanted(self, block: tuple[TermRows, np.ndarray]) -> TermRows:
        rows, token_offsets = block
        skip_unwanted(rows.terms, token_offsets, self._analyzer.min_n, self._analyzer.max_n)
        terms, offsets = _without_skipped(rows)
        return TermRows(terms.copy(), offsets)  # a view would keep what was dropped alive

    def _add_tokens(self, text: np.ndarray, spans: np.ndarray) -> np.ndarray:
        first, n_before = self._n_nodes, self._tokens.size
        nodes = self._tokens.add(text, spans, first)
        last = first + self._tokens.size - n_before
        self._make_room(last)
        self._prefixes[first:last], self._lasts[first:last] = MISSING, np.arange(first, last)
        self._n_nodes = last
        return nodes

    def _add_ngrams(self, terms: np.ndarray, places: np.ndarray) -> None:
        n_nodes = self._n_nodes
        self._make_room(n_nodes + len(places))
        most = n_nodes + len(places) - (self._tokens.size - self._n_marked)
        if most > _FULLEST * len(self._pairs):
            n_slots = min(int(2 * most / _FULLEST), MISSING)
            self._pairs = pair_slots(self._prefixes[:n_nodes], self._lasts[:n_nodes], n_slots)
        self._n_nodes = add_pairs(self._pairs, self._prefixes, self._lasts, n_nodes, terms, places)

    def _make_room(self, n_nodes: int) -> None:
        check_term_count(n_nodes)
        self._prefixes = with_room(self._prefixes, n_nodes)
        self._lasts = with_room(self._lasts, n_nodes)


def _without_skipped(rows: TermRows) -> TermRows:
    return TermRows(compact(*rows, MISSING, MISSING), rows.offsets)


def combine(batches: list[TermCounts], analyzer: Analyzer) -> tuple[TermCounts, list[np.ndarray]]:
    """The counts of all their texts together, and where each one's columns are in it."""
    if len(batches) == 1:
        return batches[0], [np.arange(batches[0].terms.n_columns)]
    builder = VocabularyBuilder(analyzer, batches[0].frequencies is not None)
    nodes = [builder.absorb(term_counts) for term_counts in batches]
    term_counts, numbers = builder.finish()
    return term_counts, [numbers[own] for own in nodes]
