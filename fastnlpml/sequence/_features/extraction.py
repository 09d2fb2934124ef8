"""Evaluating templates over token ids.

Each view of a token (itself, its lower case, an affix, ...) is a string with an id. Sentences are
laid out with boundary ids around them, so a macro is one shifted read, and an attribute is the hash
of a template's seed and the ids that its macros read.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from fastnlpml._arrays import add_keys, empty_slots, find_keys, move_slots, offsets_from, take_rows
from fastnlpml._storage import Record
from fastnlpml._threads import map_blocks
from fastnlpml._tokens import (
    MISSING,
    SKIP,
    Spans,
    Strings,
    StringTable,
    Unicode,
    check_term_count,
    compact,
    strings_state,
)
from fastnlpml.sequence._features.attributes import ALL_ONES, Attributes, StateWeights
from fastnlpml.sequence._features.kernels import (
    WindowTable,
    cut_affixes,
    hash_templates,
    score_windows,
    shape_tokens,
)
from fastnlpml.sequence._features.templates import MAX_REACH, Templates, View

BOUNDARY = SKIP - 1 - MAX_REACH  # plus the distance past the end, or less that before the start
_BLOCKS_PER_WAVE = 16
_SLOTS_PER_KEY = 3
_EMPTIEST_DENSE = 6  # a record is dense if one in so many of its cells has a weight
Shape = tuple[tuple[int, int], ...]  # each macro's view, and how far it reads after the first


class Program:
    """Templates in the form that the kernels take."""

    def __init__(self, templates: Templates, unicode: Unicode) -> None:
        self._unicode = unicode
        parts = [part for template in templates._templates for part in template.parts]
        self.views = list(dict.fromkeys(view for _, view in parts))
        self._rows = np.array([row for row, _ in parts], np.int64)
        self._part_views = np.array([self.views.index(view) for _, view in parts], np.int64)
        self.reach = int(np.abs(self._rows).max(initial=0))
        self.starts = offsets_from([len(template.parts) for template in templates._templates])
        # As in CRF++, templates that differ only in their macros share their attributes.
        digests = (
            hashlib.sha256(ascii(t.literals).encode()).digest() for t in templates._templates
        )
        self.seeds = np.array([int.from_bytes(digest[:8]) for digest in digests], np.uint64)
        lists = templates.word_lists.items()
        self._columns = {view.column for view in self.views}
        self._lowered = {view.column for view in self.views if view.kind not in ("x", "shape")}
        self._lists = {name: _word_list(classes, unicode) for name, classes in lists}

    def read(
        self, sentences: Any, ids_of: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The flat values of all views, each token's place among them, and each macro's shift."""
        offsets, reach = sentences.offsets, self.reach
        starts = offsets + reach * (2 * np.arange(len(offsets)) + 1)
        places = np.arange(offsets[-1]) + np.repeat((starts - offsets)[:-1], np.diff(offsets))
        values = np.empty((len(self.views), starts[-1] - reach), np.uint32)
        for distance in range(1, reach + 1):
            values[:, starts[:-1] - distance] = BOUNDARY - distance
            values[:, starts[1:] - 2 * reach - 1 + distance] = BOUNDARY + distance

        columns = {at: sentences.column(at, self._unicode) for at in sorted(self._columns)}
        lowered = {at: self._unicode.lower(columns[at]) for at in self._lowered}
        for row, view in zip(values, self.views, strict=True):
            text, spans = self._spans(view, columns, lowered)
            row[places] = ids_of(text, spans)
            if view.kind in ("prefix", "suffix", "list"):
                row[places[spans[:, 0] == spans[:, 1]]] = MISSING
        return values.ravel(), places, self._part_views * values.shape[1] + self._rows

    def _spans(self, view: View, columns: dict[int, Spans], lowered: dict[int, Spans]) -> Spans:
        kind, at, argument = view
        if kind == "x":
            return columns[at]
        if kind == "shape":
            return Spans(*shape_tokens(*columns[at], self._unicode.table, argument))
        lower = lowered[at]
        if kind == "lower":
            return lower
        if kind != "list":
            return Spans(lower.text, cut_affixes(*lower, argument, kind == "suffix"))
        words, classes = self._lists[str(argument)]
        found = words.find(*columns[at])
        found = np.where(found == MISSING, words.find(*lower), found)
        return Spans(classes.text, classes.spans.take(found, axis=0, mode="clip"))


def _word_list(classes: dict[str, str], unicode: Unicode) -> tuple[StringTable, Spans]:
    """A table from each word, as given and in lower case, to its class. The last class is empty."""
    names = Strings.of([*classes.values(), ""])
    words = unicode.compose(Strings.of(classes))
    words = words.followed_by(unicode.lower(words))
    return StringTable(words, np.tile(np.arange(len(classes)), 2)), Spans(names.data, names.spans())


def _attributes(ids: np.ndarray, n_templates: int, offsets: np.ndarray) -> Attributes:
    indptr = np.arange(offsets[-1] + 1) * n_templates
    return Attributes(indptr, compact(ids, indptr, MISSING, SKIP), ALL_ONES, offsets)


def _waves(blocks: Iterable[Any]) -> Iterator[list[Any]]:
    """Lists that begin short, since nearly every attribute of the first blocks is new."""
    rest, size = iter(blocks), 1
    while wave := list(islice(rest, size)):
        yield wave
        size = min(2 * size, _BLOCKS_PER_WAVE)


@dataclass(frozen=True, eq=False)
class TemplateFeaturizer:
    """Attribute a is template ``origins[a]`` over the strings ``parts[a]``."""

    templates: Templates
    strings: Strings
    origins: np.ndarray  # (n_attributes,) uint16
    parts: np.ndarray  # (n_attributes, most macros) uint32
    unicode: Unicode

    @classmethod
    def learn(
        cls, templates: Templates, blocks: Iterable[Any], unicode: Unicode
    ) -> tuple["TemplateFeaturizer", Attributes]:
        program, strings = Program(templates, unicode), StringTable()
        n_templates, widths = len(program.seeds), np.diff(program.starts)
        # Each template's macros, with its last repeated to fill the row.
        macros = program.starts[:-1, None] + np.minimum(
            np.arange(widths.max()), widths[:, None] - 1
        )
        origins, parts, found = [], [], []
        slots, n_ids = empty_slots(1), 0

        def look_up(read: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
            """The ids that earlier waves gave, and the places and keys that have none."""
            values, places, shifts = read
            own = hash_templates(values, places, program.seeds, program.starts, shifts).ravel()
            ids = find_keys(slots, own)
            unknown = np.flatnonzero((ids == MISSING) & (own != 0))
            return ids, unknown, own[unknown]

        for wave in _waves(blocks):
            reads = [program.read(block, strings.add) for block in wave]
            looked_up = map_blocks(look_up, reads)
            for (values, places, shifts), (ids, unknown, own) in zip(reads, looked_up, strict=True):
                check_term_count(most := n_ids + len(own))
                if 1.5 * most >= len(slots):
                    move_slots(slots, larger := empty_slots(_SLOTS_PER_KEY * most + 1))
                    slots = larger
                ids[unknown], firsts = add_keys(slots, own, n_ids)
                n_ids += len(firsts)
                tokens, used = np.divmod(unknown[firsts], n_templates)
                origins.append(used.astype(np.uint16))
                parts.append(values[places[tokens, None] + shifts[macros[used]]])
                parts[-1][widths[used] == 0] = BOUNDARY  # a template with no macro reads nothing
            found += map_blocks(
                lambda pair: _attributes(pair[0][0], n_templates, pair[1].offsets),
                zip(looked_up, wave, strict=True),
            )
        arrays = np.concatenate(origins), np.concatenate(parts)
        return cls(templates, strings.strings, *arrays, unicode), Attributes.join(found)

    @classmethod
    def read(
        cls, record: Record, templates: Templates, strings: Strings, unicode: Unicode
    ) -> "TemplateFeaturizer":
        origins = record.array("origins", np.uint16, None, below=len(templates._templates))
        width = max(len(template.parts) for template in templates._templates)
        parts = record.array("parts", np.uint32, len(origins), width)
        known = (parts < strings.size) | (np.abs(parts.astype(np.int64) - BOUNDARY) <= MAX_REACH)
        record.require(known.all(), "has a string out of range in parts")
        return cls(templates, strings, origins, parts, unicode)

    def state(self) -> dict[str, Any]:
        strings = strings_state(self.strings)
        return {"strings": strings, "origins": self.origins, "parts": self.parts}

    def scorer(self, weights: StateWeights) -> "WindowScorer":
        return WindowScorer(self, weights)

    @property
    def n_attributes(self) -> int:
        return len(self.origins)

    def names(self, ids: np.ndarray) -> list[str]:
        """As CRF++ would write them, with _B-1 for the place before a sentence and so on."""
        used = np.unique(self.parts[ids])
        known = used[used < self.strings.size]
        spelled = {value: f"_B{value - BOUNDARY:+}" for value in used[len(known) :].tolist()}
        spelled.update(zip(known.tolist(), self.strings.take(known).to_list(), strict=True))
        names, origins, parts = [], self.origins[ids].tolist(), self.parts[ids].tolist()
        for origin, values in zip(origins, parts, strict=True):
            first, *literals = self.templates._templates[origin].literals
            names.append(
                first + "".join(spelled[v] + t for v, t in zip(values, literals, strict=False))
            )
        return names

    def select(self, kept: np.ndarray) -> "TemplateFeaturizer":
        return replace(self, origins=self.origins[kept], parts=self.parts[kept])


class WindowScorer:
    """Emission scores, looking each window of tokens up once.

    Templates that differ only in their distance from the token have one shape: the words at -2 to
    2 are five templates that read one word. The weights of all five lie side by side under that
    word, so it costs one cache miss and not fifteen.
    """

    def __init__(self, featurizer: TemplateFeaturizer, weights: StateWeights) -> None:
        self._program = program = Program(featurizer.templates, featurizer.unicode)
        self._strings, n_labels = StringTable(featurizer.strings), weights.n_labels
        members: dict[Shape, list[tuple[int, int]]] = {}  # each template, and its first macro's row
        for number, (_, parts) in enumerate(featurizer.templates._templates):
            row = parts[0][0] if parts else 0
            shape = tuple((program.views.index(view), at - row) for at, view in parts)
            members.setdefault(shape, []).append((number, row))
        macros = np.array([macro for shape in members for macro in shape], np.int64)
        self._views, self._steps = macros.reshape(-1, 2).T
        macro_starts = offsets_from(list(map(len, members)))
        seeds = np.arange(1, len(members) + 1, dtype=np.uint64) << np.uint64(40)

        # A window at p serves the token at p - row, so its record begins at that of the last row.
        rows = [[row for _, row in templates] for templates in members.values()]
        self._margin = 2 * program.reach
        origins = np.array([self._margin - max(own) for own in rows]) * n_labels
        spans = np.array([np.ptp(own) + 1 for own in rows]) * n_labels
        attribute_seeds, keys, tables = program.seeds[featurizer.origins], [], []
        for at, (shape, templates) in enumerate(members.items()):
            found = [np.flatnonzero(attribute_seeds == program.seeds[t]) for t, _ in templates]
            own = np.concatenate(found)
            distinct, windows = _distinct_windows(featurizer.parts[own, : len(shape)], seeds[at])
            labels, values, bounds = take_rows(weights.starts, own, weights.labels, weights.values)
            shifts = np.repeat(max(rows[at]) - np.array(rows[at]), list(map(len, found)))
            cells = np.repeat(shifts * n_labels, np.diff(bounds)) + labels
            entries = (values, (np.repeat(windows, np.diff(bounds)), cells))
            tables.append(_records(sparse.csr_array(entries, (len(distinct), spans[at]))))
            keys.append(distinct)
        every = np.concatenate(keys)
        add_keys(slots := empty_slots(_SLOTS_PER_KEY * len(every) + 1), every, 0)
        starts = offsets_from(np.concatenate([*(lengths for lengths, _ in tables), [0]]))
        records = np.concatenate([records for _, records in tables])
        self._table = WindowTable(
            seeds, macro_starts, origins, spans, slots, starts, records, n_labels
        )

    def __call__(self, sentences: Any) -> np.ndarray:
        """(n_tokens, n_labels) emission scores in float64."""
        with sentences.turn:
            values, places, _ = self._program.read(sentences, self._strings.find)
            width = int(places[-1]) + self._program.reach + 1 if len(places) else 0
            # A window that reads beyond its sentence's boundaries serves no token: any ids will do.
            margin = np.full(self._margin, MISSING, np.uint32)
            stride = len(values) // max(len(self._program.views), 1)
            shifts = self._margin + self._views * stride + self._steps
            values = np.concatenate([margin, values, margin])
            rows, n_rows = places + self._margin, width + 2 * self._margin
            every_place = np.arange(width)
        scores = score_windows(values, every_place, shifts, self._table, rows, n_rows)
        return scores.reshape(-1, self._table.n_labels)


def _distinct_windows(parts: np.ndarray, seed: np.uint64) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys among some rows of token ids, and which one each row has."""
    n_rows, width = parts.shape
    one_template = np.array([seed]), np.array([0, width]), np.arange(width) * n_rows
    keys = hash_templates(parts.T.flatten(), np.arange(n_rows), *one_template).ravel()
    ids, firsts = add_keys(empty_slots(_SLOTS_PER_KEY * n_rows + 1), keys, 0)
    return keys[firsts], ids


def _records(table: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The length of each row's record, and the records, as `score_windows` reads them."""
    counts, span = np.diff(table.indptr), table.shape[1]
    is_dense = _EMPTIEST_DENSE * counts >= span
    lengths = np.where(is_dense, span, 2 * counts)
    starts, in_dense = offsets_from(lengths), np.repeat(is_dense, counts)
    ranks = np.arange(table.nnz) - np.repeat(table.indptr[:-1], counts)
    places = np.repeat(starts[:-1], counts) + np.where(in_dense, table.indices, 2 * ranks + 1)
    records = np.zeros(starts[-1], np.int32)
    records[places] = table.data.view(np.int32)
    records[places[~in_dense] - 1] = table.indices[~in_dense]
    return lengths, records
