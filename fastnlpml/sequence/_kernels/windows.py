"""Adding each window's weights to the scores of the tokens around it."""

import numpy as np

from fastnlpml._runtime.jit import kernel
from fastnlpml._runtime.machine import prefetch

_AHEAD = 16


@kernel
def push_windows(
    ids: np.ndarray,
    starts: np.ndarray,
    records: np.ndarray,
    origins: np.ndarray,
    spans: np.ndarray,
    n_labels: int,
    scores: np.ndarray,
) -> None:
    """Add the record of ``ids[place, shape]`` to the flat scores from place * n_labels + origin.

    Window w has the int32 ``records[starts[w]:starts[w + 1]]``, and any larger id the last, empty
    one. As long as its shape's span, a record is that many float32; otherwise it is pairs of an
    offset and a float32.
    """
    weights, flat, unseen = records.view(np.float32), ids.ravel(), len(starts) - 2
    at, final = 0, len(flat) - 1
    for place in range(len(ids)):
        for shape in range(len(spans)):
            prefetch(starts, min(flat[np.uintp(min(at + 2 * _AHEAD, final))], unseen))
            coming = starts[np.uintp(min(flat[np.uintp(min(at + _AHEAD, final))], unseen))]
            prefetch(records, coming)
            prefetch(records, coming + 16)
            window = np.uintp(min(flat[np.uintp(at)], unseen))
            first, last = np.uintp(starts[window]), np.uintp(starts[window + np.uintp(1)])
            to = np.uintp(place * n_labels + origins[shape])
            if np.int64(last - first) == spans[shape]:
                for step in range(last - first):
                    scores[to + step] += weights[first + step]
            else:
                for entry in range(first, last, np.uintp(2)):
                    scores[to + np.uint32(records[entry])] += weights[entry + np.uintp(1)]
            at += 1
