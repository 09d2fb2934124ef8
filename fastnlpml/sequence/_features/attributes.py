"""What a tagger sees of its sentences, and its weights for that. Both are sparse rows.

As in CRFsuite, an attribute is a property of a token, such as its suffix. An (attribute, label)
pair is a state feature.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastnlpml._arrays import joined, offsets_from, row_numbers
from fastnlpml._compile import In

if TYPE_CHECKING:
    from fastnlpml._storage import Record

ALL_ONES = np.empty(0, np.float32)
LARGEST_VALUE = 1e15  # of an attribute


class Attributes(NamedTuple):
    """Token t has ``ids[indptr[t]:indptr[t + 1]]``, and ``offsets`` group tokens as sentences."""

    indptr: In[np.int64]
    ids: In[np.uint32]
    values: In[np.float32]  # beside the ids; empty if every one is 1
    offsets: In[np.int64]

    @classmethod
    def join(cls, blocks: Sequence["Attributes"]) -> "Attributes":
        """One or more blocks of sentences, end to end."""
        indptr = offsets_from(np.concatenate([np.diff(block.indptr) for block in blocks]))
        offsets = offsets_from(np.concatenate([np.diff(block.offsets) for block in blocks]))
        values = ALL_ONES
        if any(len(block.values) for block in blocks):
            ones = [b.values if len(b.values) else np.ones(len(b.ids), np.float32) for b in blocks]
            values = joined(ones)
        return cls(indptr, joined([block.ids for block in blocks]), values, offsets)


class StateWeights(NamedTuple):
    """Attribute a has the weights ``values[starts[a]:starts[a + 1]]``, for those ``labels``."""

    starts: In[np.int64]
    labels: In[np.int32]
    values: In[np.float32]
    n_labels: int

    def attributes(self) -> np.ndarray:
        """The attribute of each weight."""
        return row_numbers(self.starts)

    def part(self, first: int, last: int) -> "StateWeights":
        """A copy of the weights of a range of attributes, numbered from 0."""
        starts = self.starts[first : last + 1]
        own = slice(starts[0], starts[-1])
        labels, values = self.labels[own].copy(), self.values[own].copy()
        return StateWeights(starts - starts[0], labels, values, self.n_labels)

    def without_zeros(self) -> tuple["StateWeights", np.ndarray]:
        """The weights that are not zero, and a mask of the attributes that still have one."""
        used = self.values != 0
        counts = np.diff(offsets_from(used)[self.starts])
        starts = offsets_from(counts[counts > 0])
        return StateWeights(starts, self.labels[used], self.values[used], self.n_labels), counts > 0

    def state(self) -> dict[str, Any]:
        return {"starts": self.starts, "labels": self.labels, "values": self.values}

    @classmethod
    def read(cls, record: "Record", n_attributes: int, n_labels: int) -> "StateWeights":
        labels = record.array("labels", np.int32, None, below=n_labels)
        values = record.array("values", np.float32, len(labels))
        return cls(record.offsets("starts", n_attributes, len(labels)), labels, values, n_labels)
