"""A grammar whose rules have one or two children, and the tables that the kernel reads."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastnlpml._arrays import offsets_from, row_numbers
from fastnlpml._storage import Record
from fastnlpml._tokens import Strings, read_strings, read_unicode, strings_state
from fastnlpml._trees import Tree
from fastnlpml.parse._pcfg.kernels import Tables
from fastnlpml.parse._pcfg.lexicon import Vocabulary
from fastnlpml.parse._pcfg.unary import closure_steps


class Rules(NamedTuple):
    symbols: np.ndarray
    weights: np.ndarray

    def ordered(self, n_symbols: int, *columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        order = np.lexsort(self.symbols.T[list(columns[::-1])])
        offsets = offsets_from(np.bincount(self.symbols[:, columns[0]], minlength=n_symbols))
        return offsets, self.symbols[order], self.weights[order]


class Grammar:
    """A symbol whose label is None is hidden: its children take its place in a tree.

    A row of ``lexical`` is a row of the vocabulary, and then the symbol that rewrites as it.
    """

    def __init__(
        self,
        labels: list[str | None],
        vocabulary: Vocabulary,
        binary: Rules,
        unary: Rules,
        lexical: Rules,
    ) -> None:
        self.labels, self.vocabulary = labels, vocabulary
        word_offsets, entries, word_weights = lexical.ordered(vocabulary.n_rows, 0, 1)
        unary_offsets, pairs, pair_weights = unary.ordered(len(labels), 0, 1)
        self.tables = Tables(
            np.array([label is not None for label in labels]),
            *binary.ordered(len(labels), 0, 1, 2),
            *binary.ordered(len(labels), 1, 2, 0),
            *(unary_offsets, pairs, pair_weights),
            *closure_steps(pairs, pair_weights, labels),
            *(word_offsets, entries[:, 1].copy(), word_weights),
        )

    def state(self) -> dict[str, Any]:
        tables, vocabulary = self.tables, self.vocabulary
        return {
            "labels": strings_state(Strings.of([label or "" for label in self.labels])),
            "visible": tables.visible,
            "words": strings_state(Strings.of(vocabulary.words)),
            "classes": strings_state(Strings.of(vocabulary.classes)),
            "usual_tags": np.array(vocabulary.usual_tags, np.int32),
            "unicode": vocabulary.unicode.value,
            "binary": Rules(tables.binary, tables.binary_weights)._asdict(),
            "unary": Rules(tables.unary, tables.unary_weights)._asdict(),
            "lexical": self.lexical()._asdict(),
        }

    @classmethod
    def read(cls, state: Record) -> "Grammar":
        names, words, classes = (
            read_strings(state.record(name)).to_list() for name in ("labels", "words", "classes")
        )
        state.require(names, "has no symbols")
        visible = state.array("visible", np.bool_, len(names))
        usual_tags = state.array("usual_tags", np.int32, len(words) if classes else 0)
        vocabulary = Vocabulary(words, classes, usual_tags.tolist(), read_unicode(state))
        binary = _read_rules(state.record("binary"), [len(names)] * 3)
        unary = _read_rules(state.record("unary"), [len(names)] * 2)
        lexical = _read_rules(state.record("lexical"), [vocabulary.n_rows - 1, len(names)])
        one_root = visible[0] or (
            binary.symbols[:, 0].all()
            and lexical.symbols[:, 1].all()
            and visible[unary.symbols[unary.symbols[:, 0] == 0, 1]].all()
        )
        state.require(one_root, "has trees without a root")
        labels = [name if shown else None for name, shown in zip(names, visible, strict=True)]
        return cls(labels, vocabulary, binary, unary, lexical)

    def lexical(self) -> Rules:
        tables = self.tables
        rows = row_numbers(tables.word_offsets).astype(np.int32)
        return Rules(np.column_stack([rows, tables.word_symbols]), tables.word_weights)

    def trees(
        self, symbols: Iterable[int], parents: Iterable[int], tokens: Sequence[str]
    ) -> list[Tree]:
        """The trees of rows such as `parse_sentences` writes."""
        labels, new = self.labels, object.__new__
        families: list[list] = [[]]
        for symbol, parent in zip(symbols, parents, strict=True):
            if symbol < 0:
                families[parent].append(tokens[~symbol])
            else:
                # With a small grammar, the checks in Tree() would take longer than the parsing.
                node = new(Tree)
                node.label = labels[symbol]  # type: ignore[assignment]
                node.log_prob = None
                node.children = []
                families[parent].append(node)
                families.append(node.children)
        return families[0]


class Builder:
    """Takes rules of any length, whose children are symbols (int) and words (str)."""

    def __init__(self) -> None:
        self.labels: list[str | None] = []
        self._symbols: dict[Hashable, int] = {}
        self._rules: dict[tuple[int, ...], float] = {}
        self._words: dict[tuple[str, int], float] = {}

    def symbol(self, key: Hashable, label: str | None = None) -> int:
        number = self._symbols.setdefault(key, len(self.labels))
        if number == len(self.labels):
            self.labels.append(label)
        return number

    def add(self, parent: int, children: Sequence[int | str], probability: float) -> None:
        """A -> B C D becomes A -> X D and X -> B C, where X is hidden and has that one rule."""
        if len(children) == 1 and isinstance(children[0], str):
            self._words[children[0], parent] = probability
            return
        first, *rest = map(self.as_symbol, children)
        for child in rest[:-1]:
            prefix = self.symbol(("prefix", first, child))
            self._rules[prefix, first, child] = 1.0
            first = prefix
        self._rules[(parent, first, *rest[-1:])] = probability

    def as_symbol(self, child: int | str) -> int:
        if not isinstance(child, str):
            return child
        symbol = self.symbol(("word", child))
        self._words[child, symbol] = 1.0
        return symbol

    def grammar(
        self, vocabulary: Vocabulary | None = None, lexicon: sparse.coo_array | None = None
    ) -> Grammar:
        """``lexicon`` holds more rules for words: P(row of the vocabulary | symbol)."""
        vocabulary = vocabulary or Vocabulary(list(dict.fromkeys(w for w, _ in self._words)))
        lexical = _rules({(vocabulary.rows[w], s): p for (w, s), p in self._words.items()}, 2)
        if lexicon is not None:
            lexical = Rules(
                np.vstack([lexical.symbols, np.c_[lexicon.row, lexicon.col]], dtype=np.int32),
                np.append(lexical.weights, np.log(np.minimum(lexicon.data, 1))),
            )
        return Grammar(
            self.labels, vocabulary, _rules(self._rules, 3), _rules(self._rules, 2), lexical
        )


def _rules(probabilities: dict[tuple[int, ...], float], size: int) -> Rules:
    kept = {rule: math.log(p) for rule, p in probabilities.items() if len(rule) == size}
    return Rules(np.array(list(kept), np.int32).reshape(-1, size), np.array(list(kept.values())))


def _read_rules(record: Record, bounds: list[int]) -> Rules:
    symbols = record.array("symbols", np.int32, None, len(bounds), below=max(bounds))
    weights = record.array("weights", np.float64, len(symbols))
    record.require((symbols < bounds).all(), "has an index out of range")
    ordered = symbols[np.lexsort(symbols.T)]
    record.require((ordered[1:] != ordered[:-1]).any(axis=1).all(), "has a rule twice")
    record.require(((weights <= 0) & (weights > -750)).all(), "has an impossible probability")
    return Rules(symbols, weights)
