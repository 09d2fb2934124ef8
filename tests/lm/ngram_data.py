"""Sentences for the n-gram models' tests, and the smoothings as textbooks give them."""

import functools
from collections import Counter

import numpy as np

from tests import corpora


@functools.cache
def penn_treebank(split):
    """Load "train", "valid" or "test", with ``<unk>`` renamed as KenLM's estimator requires."""
    return [line.replace("<unk>", "UNK") for line in corpora.lines(f"ptb_lm/{split}.txt.xz")]


def zipf_sentences(n_sentences, seed=0, n_words=60):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(0, 9, n_sentences)
    return [" ".join(f"w{rank % n_words}" for rank in rng.zipf(1.4, n)) for n in lengths]


class Textbook:
    """Each smoothing by its own recursion over dictionaries of counts."""

    def __init__(self, sentences, order, smoothing, alpha=1.0, prune=None):
        self.order, self.smoothing, self.alpha = order, smoothing, alpha
        self.seen = Counter(
            tuple(words[at : at + n])
            for words in (["<s>", *sentence.split(), "</s>"] for sentence in sentences)
            for n in range(1, order + 1)
            for at in range(n == 1, len(words) - n + 1)
        )
        prune = prune or [0] * order
        self.kept = {gram for gram, count in self.seen.items() if count > prune[len(gram) - 1]}
        self.words = {gram[0] for gram in self.kept if len(gram) == 1} | {"<unk>", "</s>"}
        self.kept |= {(word,) for word in self.words}
        counts = self.seen
        if smoothing == "kneser_ney":
            before = Counter(gram[1:] for gram in counts)
            counts = {gram: before[gram] or count for gram, count in counts.items()}
        self.after = {}
        for gram, count in counts.items():
            self.after.setdefault(gram[:-1], {})[gram[-1]] = count
        self.of_counts = Counter((len(gram), count) for gram, count in counts.items())

    def discount(self, n, count):
        t = [self.of_counts[n, k] for k in range(5)]
        amounts = [0.5, 1, 1.5]
        if all(t[1:4]):
            y = t[1] / (t[1] + 2 * t[2])
            estimated = [k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3)]
            amounts = estimated if min(estimated) > 0 else amounts
        return amounts[min(count, 3) - 1]

    def probability(self, context, word):
        after = self.after.get(context, {})
        total, size = sum(after.values()), len(self.words)
        if self.smoothing == "add_alpha":
            return (after.get(word, 0) + self.alpha) / (total + self.alpha * size)
        lower = self.probability(context[1:], word) if context else 1 / size
        if self.smoothing == "stupid_backoff":
            if not context:
                return after.get(word, 1) / (total + 1)  # <unk> counts once
            return after[word] / total if word in after else 0.4 * lower
        if not after:
            return lower
        if self.smoothing == "witten_bell":
            return (after.get(word, 0) + len(after) * lower) / (total + len(after))
        shares = {
            other: (count - self.discount(len(context) + 1, count)) / total
            for other, count in after.items()
            if (*context, other) in self.kept
        }
        return shares.get(word, 0) + (1 - sum(shares.values())) * lower

    def log_probs(self, sentences):
        return [
            np.log(self.probability(tuple(words[max(0, at + 1 - self.order) : at]), words[at]))
            for sentence in sentences
            for words in [
                ["<s>", *(w if w in self.words else "<unk>" for w in sentence.split()), "</s>"]
            ]
            for at in range(1, len(words))
        ]
