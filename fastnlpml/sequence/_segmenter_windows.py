"""A segmenter's CRF, laid out so that each window of text is looked up once.

Four templates read a pair of adjacent characters, each at its own distance from the character to
tag. Here the weights of all four lie side by side under that pair: one cache miss, and not eight.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from fastnlpml._runtime.pool import map_blocks, ranges_by_size
from fastnlpml.sequence._crf import CRF
from fastnlpml.sequence._features import Columns
from fastnlpml.sequence._kernels.keys import add_keys, find_keys, hash_templates
from fastnlpml.sequence._kernels.windows import N_TAGS, add_windows
from fastnlpml.sequence._segmenter_codes import FREE
from fastnlpml.sequence._template_features import Program, TemplateFeaturizer, key_slots
from fastnlpml.text._strings import StringTable

UNITS_PER_BLOCK = 12_000
_SEED = np.ones(1, np.uint64)


class _Window(NamedTuple):
    views: np.ndarray  # which view each macro reads,
    steps: np.ndarray  # and how far after the first macro
    rows: np.ndarray  # for each template, how far its first macro is from the token
    slots: np.ndarray
    weights: np.ndarray  # (n_seen + 1, n_templates, N_TAGS), ending in zeros for the unseen


class WindowDecoder:
    """Decodes as the CRF does, for templates whose first macro reads the earliest token."""

    def __init__(self, crf: CRF) -> None:
        self.chain, self._lattice = crf._fitted(), crf._lattice()
        featurizer, pairs = self.chain.featurizer, self.chain.weights
        assert isinstance(featurizer, TemplateFeaturizer)
        self._program, self._strings = (
            Program(featurizer.templates),
            StringTable(featurizer.strings),
        )
        dense = np.zeros((featurizer.n_attributes, N_TAGS), np.float32)
        dense[pairs.attributes(), pairs.labels] = pairs.values
        members = defaultdict(list)
        for number, (_, parts) in enumerate(featurizer.templates._templates):
            shape = tuple(
                (self._program.views.index(view), row - parts[0][0]) for row, view in parts
            )
            members[shape].append((number, parts[0][0]))
        self._windows = []
        for shape, templates in members.items():
            views, steps = np.array(shape, np.int64).T.copy()
            numbers, rows = np.array(templates, np.int64).T.copy()
            own = np.flatnonzero(np.isin(featurizer.origins, numbers))
            places = own * featurizer.parts.shape[1]
            keys = _hash(featurizer.parts.flatten(), places, np.arange(len(shape)))
            ids, firsts = add_keys(key_slots(keys[:0], len(keys)), keys, 0)
            weights = np.zeros((len(firsts) + 1, len(rows), N_TAGS), np.float32)
            weights[ids, np.searchsorted(numbers, featurizer.origins[own])] = dense[own]
            slots = key_slots(keys[firsts], len(firsts))
            self._windows.append(_Window(views, steps, rows, slots, weights))

    def decode(self, X: Columns, fixed: np.ndarray | None = None) -> np.ndarray:
        """Each unit's tag. ``fixed`` has a tag or FREE for each."""

        def run(rows: tuple[int, int]) -> np.ndarray:
            block = X.part(*rows)
            scores = self.scores(block)
            if fixed is not None:
                codes = fixed[X.offsets[rows[0]] : X.offsets[rows[1]]]
                at = np.flatnonzero(codes != FREE)
                scores[at] = np.where(codes[at, None] == np.arange(N_TAGS), scores[at], -np.inf)
            return self._lattice.viterbi(scores, block.offsets)[0]

        blocks = map_blocks(run, ranges_by_size(X.offsets, UNITS_PER_BLOCK))
        return np.concatenate([np.empty(0, np.int64), *blocks])

    def scores(self, X: Columns) -> np.ndarray:
        values, places, _ = self._program.read(X, self._strings.find)
        width, scores = len(values) // len(self._program.views), np.zeros((len(places), N_TAGS))
        everywhere = np.arange(width)
        for views, steps, rows, slots, weights in self._windows:
            keys = _hash(values, everywhere[: width - steps.max()], views * width + steps)
            add_windows(scores, places, find_keys(slots, keys), rows, weights)
        return scores


def _hash(values: np.ndarray, places: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    return hash_templates(values, places, _SEED, np.array([0, len(shifts)]), shifts).ravel()
