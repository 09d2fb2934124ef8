"""Penn Treebank sentences, judgements of similarity, and text with known classes of words."""

import functools

import numpy as np
from scipy.stats import spearmanr

from tests import corpora


@functools.cache
def penn_treebank(split):
    return corpora.lines(f"ptb_lm/{split}.txt.xz")


def spearman(name, vectors):
    """Rank correlation with "wordsim353.tsv" or "simlex999.txt", over pairs that have vectors."""
    rows = [line.lower().split("\t") for line in corpora.lines(f"wordsim/{name}.xz")[2:]]
    known = [(a, b, float(score)) for a, b, score in rows if a in vectors and b in vectors]
    cosines = [vectors.similarity(a, b) for a, b, _ in known]
    return spearmanr(cosines, [score for _, _, score in known]).statistic


@functools.cache
def planted(n_sentences, seed=0, n_classes=5, n_words=150):
    """Sentences and each token's class. Class c + 1 tends to follow c; spelling is no clue."""
    rng = np.random.default_rng(seed)
    steps = np.where(rng.random((n_sentences, 8)) < 0.8, 1, rng.integers(5, size=(n_sentences, 8)))
    classes = (rng.integers(n_classes, size=(n_sentences, 1)) + steps.cumsum(axis=1)) % n_classes
    spellings = np.random.default_rng(0).permutation(n_classes * n_words).reshape(n_classes, -1)
    numbers = spellings[classes, rng.integers(n_words, size=classes.shape)]
    return [[f"w{number}" for number in row] for row in numbers], classes.tolist()
