"""The Hansards with their gold links, and parallel text with known links."""

import functools
import re
import unicodedata

import numpy as np

from tests import corpora


def _plain(text):
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.lower()))


@functools.cache
def hansards():
    """English, French, and (sure, possible) for the test pairs, which come last."""
    sides = []
    for language in ("en", "fr"):
        train = re.sub(r"([^\w\s])", r" \1 ", _plain(corpora.read(f"hansards/train.{language}.xz")))
        test = _plain(corpora.read(f"hansards/test.{language}.xz"))
        sides.append([line for text in (train, test) for line in text.rstrip("\n").split("\n")])
    gold = [(set(), set()) for _ in corpora.lines("hansards/test.en.xz")]
    for pair, i, j, kind in map(str.split, corpora.lines("hansards/test.wa.xz")):
        gold[int(pair) - 1][kind == "P"].add((int(i) - 1, int(j) - 1))
    return *sides, gold


@functools.cache
def planted(n_pairs, seed=0, n_words=300):
    """Word-for-word translations with swapped neighbours and added particles, and their links."""
    rng = np.random.default_rng(seed)
    source, target, gold = [], [], []
    for length in rng.integers(4, 16, n_pairs):
        words = (n_words ** rng.random(length)).astype(int).tolist()  # Zipf's law
        order = np.argsort(np.arange(length) + 1.5 * (rng.random(length) < 0.15)).tolist()
        if rng.random() < 0.5:
            order.insert(rng.integers(length), None)
        source.append(" ".join(f"s{word}" for word in words))
        target.append(" ".join("ne" if i is None else f"t{words[i]}" for i in order))
        gold.append(({(i, j) for j, i in enumerate(order) if i is not None}, set()))
    return source, target, gold
