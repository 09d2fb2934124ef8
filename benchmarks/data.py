"""The public corpora where they are at hand, and generated text of their size otherwise."""

import functools
import string

import numpy as np

from tests import corpora

# Training texts, test texts, classes and mean words per text of each public corpus.
SHAPES = {
    "imdb": (25_000, 25_000, 2, 230),
    "20newsgroups": (11_314, 7_532, 20, 290),
    "trec_qc": (5_452, 500, 6, 10),
    "waimai_10k": (9_589, 2_398, 2, 20),
}
VOCABULARY_SIZE = 100_000
TOPICAL_WORDS_PER_TEXT = 5


def labelled(name, split):
    """Return ``(texts, labels)`` of a corpus, or of its generated stand-in."""
    if corpora.available():
        return corpora.labelled(name, split)
    n_train, n_test, n_classes, mean_words = SHAPES[name]
    if split == "train":
        return zipf_texts(n_train, n_classes, mean_words, seed=1)
    return zipf_texts(n_test, n_classes, mean_words, seed=2)


@functools.cache
def zipf_texts(n_texts, n_classes, mean_words, seed):
    """Generate texts whose words follow Zipf's law, but for a few on their class's topic."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=n_texts)
    lengths = 1 + rng.negative_binomial(3, 3 / (mean_words + 2), size=n_texts)
    frequency = 1 / (np.arange(VOCABULARY_SIZE) + 2.7) ** 1.1
    ranks = rng.choice(VOCABULARY_SIZE, size=lengths.sum(), p=frequency / frequency.sum())
    # A class's topic is every n_classes-th word among the ranks from 200 on.
    topical = rng.random(ranks.size) < TOPICAL_WORDS_PER_TEXT / mean_words
    topic_ranks = 200 + ranks % 500 * n_classes + np.repeat(labels, lengths)
    words = _vocabulary()[np.where(topical, topic_ranks, ranks)]
    texts = [" ".join(text).capitalize() + "." for text in np.split(words, lengths.cumsum()[:-1])]
    return corpora.Labelled(texts, [f"class{label}" for label in labels])


@functools.cache
def _vocabulary():
    rng = np.random.default_rng(0)
    # As in real text, frequent words are short.
    lengths = 2 + rng.poisson(np.log10(np.arange(VOCABULARY_SIZE) + 1) * 1.2)
    letters = rng.choice(list(string.ascii_lowercase), size=lengths.sum())
    return np.array(["".join(word) for word in np.split(letters, lengths.cumsum()[:-1])], object)
