"""Lattices, taggers and segmenters."""

import numpy as np

from fastnlpml import sequence
from fastnlpml._warm_up import cyclic_labels


def run(texts: list[str]) -> None:
    _decode_lattices(texts)
    _train_perceptrons(texts)
    _train_crfs(texts)
    _segment(texts)


def _decode_lattices(texts: list[str]) -> None:
    for n_labels in (2, 5):
        for decode in (sequence.viterbi, sequence.forward_backward, sequence.n_best):
            decode(np.eye(n_labels), np.eye(n_labels))
    sequence.HMM(2, n_iter=1).fit(cyclic_labels(3)).sample()
    sentences = [text.split() for text in texts[:2]]
    sequence.HMMTagger().fit(sentences, sentences).predict(sentences)


def _train_perceptrons(texts: list[str]) -> None:
    sentences = [text.split() for text in texts[:5]]
    # So many labels that rare attributes keep their weights in lists.
    tags = np.arange(100).reshape(5, 20)
    for kind in (sequence.PerceptronTagger, sequence.GreedyTagger):
        kind(features="pos", max_iter=1).fit(sentences, tags).predict(sentences)


def _train_crfs(texts: list[str]) -> None:
    sentences = [line.split() for line in texts[:20]]
    tags = [[len(word) % 2 for word in sentence] for sentence in sentences]
    for c1 in (0.0, 0.1):
        sequence.CRF("ner", c1=c1, max_iter=3).fit(sentences, tags).predict_n_best(sentences)
    # Given features are scored attribute by attribute, and in another way among many labels.
    given, labels = [[[f"w{label // 2}"] for label in range(100)]], [list(range(100))]
    sequence.CRF(max_iter=1).fit(given, labels).predict(given)


def _segment(texts: list[str]) -> None:
    pieces = [text.split() for text in texts[:5]]
    sequence.Segmenter(pieces[0], max_iter=2).fit(pieces).segment(texts[:5])
    sequence.SentenceSplitter(max_iter=2).fit(pieces).split(texts[:5])
