"""Character bigrams, joining and weighing postings, and dot products of paired rows."""

import numpy as np

from fastnlpml._compile import In, In2D, Out, inline, kernel
from fastnlpml._index import SparseRows
from fastnlpml._tokens import PIECES, ROLE_SHIFT, SINGLE, decode


@inline
def _stands_alone(text: np.ndarray, at: int, table: np.ndarray) -> bool:
    return text[at] > 127 and table[decode(text, at)] >> (ROLE_SHIFT + 2 * PIECES) & 3 == SINGLE


@kernel
def add_bigrams(
    text: In[np.uint8],
    spans: In2D[np.int64],
    offsets: In[np.int64],
    table: In[np.uint32],
    longest: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the tokens of "pieces": the bigrams, and the words of 1 to ``longest`` tokens.

    The scanner puts a space on each side of a character that stands alone, so those that touch are
    two apart. A bigram keeps those spaces. A word of such characters is spelt without them, as a
    given token is, in a copy that follows the text.
    """
    both, to = np.zeros(2 * len(text) if longest > 1 else len(text), np.uint8), len(text)
    for at in range(to):
        both[at] = text[at]
    terms, n = np.empty(((longest + 1) * len(spans), 2), np.int64), 0
    term_offsets, copied = np.zeros_like(offsets), np.empty(len(spans), np.int64)
    for row in range(len(offsets) - 1):
        n_touching = 0
        for token in range(offsets[row], offsets[row + 1]):
            start, stop = spans[token, 0], spans[token, 1]
            if not _stands_alone(text, start, table):
                n_touching = 0
            elif n_touching and start == spans[token - 1, 1] + 2:
                terms[n, 0], terms[n, 1] = spans[token - 1, 0], stop
                n, n_touching = n + 1, n_touching + 1
            else:
                n_touching = 1
            if longest:
                terms[n, 0], terms[n, 1], n = start, stop, n + 1
            if longest > 1:
                copied[token] = to
                for at in range(start, stop):
                    both[to], to = text[at], to + 1
                for back in range(1, min(n_touching, longest)):
                    terms[n, 0], terms[n, 1], n = copied[token - back], to, n + 1
        term_offsets[row + 1] = n
    return both, terms[:n], term_offsets


@kernel
def copy_postings(
    postings: SparseRows[np.float32],
    terms: In[np.int64],
    places: In[np.int64],
    shift: int,
    out_documents: Out[np.uint32],
    out_counts: Out[np.float32],
    first: int,
    last: int,
) -> None:
    """Copy the postings of terms[i] to places[i], adding ``shift`` to each document."""
    starts, documents, counts, _ = postings
    for i in range(first, last):
        start, to = np.uint64(starts[terms[i]]), np.uint64(places[i])
        for step in range(np.uint64(starts[terms[i] + 1]) - start):
            out_documents[to + step] = documents[start + step] + shift
            out_counts[to + step] = counts[start + step]


@kernel
def weigh_postings(
    postings: SparseRows[np.float32],
    idf: In[np.float64],
    norms: In[np.float64],
    saturation: float,
    out: Out[np.float64],
    first: int,
    last: int,
) -> None:
    """weight = idf[term] * count / (saturation * count + norms[document]), for a range of terms."""
    starts, documents, counts, _ = postings
    for term in range(first, last):
        factor = idf[term]
        for at in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
            count = np.float64(counts[at])
            out[at] = factor * (count / (saturation * count + norms[documents[at]]))


@kernel
def paired_products(
    rows: SparseRows[np.float64],
    out: Out[np.float64],
    first: int,
    last: int,
) -> None:
    """out[i] = row i . row (len(out) + i), where each row's columns increase."""
    indptr, columns, values, _ = rows
    for pair in range(first, last):
        left, right, total = indptr[pair], indptr[len(out) + pair], 0.0
        while left < indptr[pair + 1] and right < indptr[len(out) + pair + 1]:
            one, other = columns[left], columns[right]
            total += values[left] * values[right] * (one == other)
            left += one <= other
            right += other <= one
        out[pair] = total
