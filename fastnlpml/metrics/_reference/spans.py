"""The metrics' kernels, as regular expressions over prefixes and as sets."""

import re
from itertools import groupby, pairwise

import numpy as np

from fastnlpml.metrics._schemes import BIOES, CONLLEVAL, IOB1, IOB2

# Each is matched within a run of tokens of one type. A "!" follows the run if a B does.
_SPAN = {
    CONLLEVAL: "[BI]I*E?|E|S",
    IOB1: "I+|(?<=.)B(?!!)I*",
    IOB2: "BI*",
    BIOES: "BI*E|S",
}


def find_spans(
    codes: np.ndarray, offsets: np.ndarray, prefixes: np.ndarray, types: np.ndarray, scheme: int
) -> np.ndarray:
    letters, spans = "".join("OBIES"[prefix] for prefix in prefixes[codes]), []
    for sentence, (start, last) in enumerate(pairwise(offsets)):
        for kind, run in groupby(types[codes[start:last]]):
            stop = start + len(list(run))
            text = letters[start:stop] + "!" * letters.startswith("B", stop, last)
            for match in re.finditer(_SPAN[scheme], text):
                spans.append((sentence, kind, start + match.start(), start + match.end()))
            start = stop
    return np.array(spans, np.int64).reshape(-1, 4)


def shared_spans(gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    found = set(map(tuple, predicted.tolist()))
    return np.array([tuple(span) in found for span in gold.tolist()], bool)


def count_equal(gold: np.ndarray, predicted: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    equal = gold == predicted
    counts = [(equal[start:stop].sum(), stop - start) for start, stop in pairwise(offsets)]
    return np.array(counts, float).reshape(-1, 2)


def count_words(
    gold: np.ndarray, gold_offsets: np.ndarray, predicted: np.ndarray, predicted_offsets: np.ndarray
) -> np.ndarray:
    def words(edges: np.ndarray, offsets: np.ndarray) -> list[set[tuple[int, int]]]:
        return [set(pairwise(np.unique(edges[a : b + 1]).tolist())) for a, b in pairwise(offsets)]

    pairs = zip(words(gold, gold_offsets), words(predicted, predicted_offsets), strict=True)
    return np.array([(len(g & p), len(g), len(p)) for g, p in pairs], float).reshape(-1, 3)
