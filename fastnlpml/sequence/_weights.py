"""A fitted tagger's weights for (attribute, label) pairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastnlpml._runtime.ragged import offsets_from
from fastnlpml.sequence._attributes import Attributes, Featurizer
from fastnlpml.sequence._kernels.emissions import LANES, emission_scores


@dataclass(frozen=True, eq=False)
class StateWeights:
    """Attribute a has the weights ``values[starts[a]:starts[a + 1]]``, for those ``labels``."""

    starts: np.ndarray  # int64
    labels: np.ndarray  # int32
    values: np.ndarray  # float32
    n_labels: int

    def attributes(self) -> np.ndarray:
        """The attribute of each weight."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def without_zeros(self, featurizer: Featurizer) -> tuple[Featurizer, "StateWeights"]:
        """The same model, less the weights that are zero and the attributes that have no other."""
        used = self.values != 0
        counts = np.diff(offsets_from(used)[self.starts])
        kept = StateWeights(
            offsets_from(counts[counts > 0]), self.labels[used], self.values[used], self.n_labels
        )
        return featurizer if counts.all() else featurizer.select(counts > 0), kept

    def scores(self, attributes: Attributes) -> np.ndarray:
        """(n_tokens, n_labels) emission scores in float64."""
        return emission_scores(*attributes[:3], *self._layout, self.n_labels)

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray]:
        counts, owners = np.diff(self.starts), self.attributes()
        entries = np.zeros((len(counts), 3), np.int32)
        entries[counts > 1, 0] = 1 + np.arange(np.count_nonzero(counts > 1))
        firsts = self.starts[:-1][counts == 1]
        entries[counts == 1, 1] = self.labels[firsts]
        entries[counts == 1, 2] = self.values[firsts].view(np.int32)
        dense = np.zeros(
            (1 + entries[:, 0].max(initial=0), -(-self.n_labels // LANES) * LANES), np.float32
        )
        dense[entries[owners, 0], self.labels] = self.values
        dense[0] = 0
        return entries, dense

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_layout"}
