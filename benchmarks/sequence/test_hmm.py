import functools
from itertools import chain

import numpy as np
import pytest

from benchmarks import data
from fastnlpml.sequence import HMM, HMMTagger, forward_backward, viterbi
from tests import corpora

N_ITERATIONS = 2


@functools.cache
def part_of_speech_model():
    """CoNLL-2000's word ids and sentence lengths, and smoothed counts over its 44 POS tags."""
    sentences = data.conll2000("train").sentences
    words, tags = (
        np.unique(column, return_inverse=True)[1] for column in zip(*chain(*sentences), strict=True)
    )
    lengths, n_tags = np.array(list(map(len, sentences))), tags.max() + 1
    firsts = lengths.cumsum() - lengths
    later = np.delete(np.arange(len(tags)), firsts)
    counts = [
        np.full(shape, 0.1) for shape in (n_tags, (n_tags, n_tags), (n_tags, words.max() + 1))
    ]
    places = (tags[firsts], (tags[later - 1], tags[later]), (tags, words))
    for table, place in zip(counts, places, strict=True):
        np.add.at(table, place, 1)
    return words, lengths, [table / table.sum(axis=-1, keepdims=True) for table in counts]


def with_parameters(model):
    model.startprob_, model.transmat_, model.emissionprob_ = part_of_speech_model()[2]
    return model


def peer_model(**options):
    hmm = pytest.importorskip("hmmlearn.hmm")
    n_states, n_symbols = part_of_speech_model()[2][2].shape
    return with_parameters(hmm.CategoricalHMM(n_states, n_features=n_symbols, **options))


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-12)


def test_viterbi(job):
    words, lengths, probabilities = part_of_speech_model()
    start, transitions, emitting = map(np.log, probabilities)
    emissions, peer = emitting.T[words], peer_model()
    job(
        "`viterbi`, CoNLL-2000 train, 44 tags",
        ours=lambda: viterbi(emissions, transitions, lengths=lengths, start=start)[1].sum(),
        peers={"hmmlearn decode": lambda: peer.decode(words[:, None], lengths)[0]},
        check=close,
        reference=lambda: viterbi(emissions[:5000], transitions, start=start)[1].sum(),
    )


def test_decode(job):
    words, lengths, _ = part_of_speech_model()
    model, peer = with_parameters(HMM(44)), peer_model()
    job(
        "`HMM.decode`, CoNLL-2000 train, 44 states",
        ours=lambda: model.decode(words, lengths)[0],
        peers={"hmmlearn decode": lambda: peer.decode(words[:, None], lengths)[0]},
        check=close,
    )


def test_forward_backward(job):
    words, lengths, probabilities = part_of_speech_model()
    start, transitions, emitting = map(np.log, probabilities)
    emissions, peer = emitting.T[words], peer_model(implementation="scaling")
    job(
        "`forward_backward`, CoNLL-2000 train, 44 tags",
        ours=lambda: forward_backward(emissions, transitions, lengths=lengths, start=start)[0],
        peers={"hmmlearn with scaling": lambda: peer.predict_proba(words[:, None], lengths)},
        check=close,
    )


def test_baum_welch(job):
    words, lengths, _ = part_of_speech_model()
    options = {"n_iter": N_ITERATIONS, "init_params": ""}

    def fit_peer():
        # hmmlearn's default works in logs, and is several times slower still.
        return peer_model(implementation="scaling", **options).fit(words[:, None], lengths)

    def same_model(ours, theirs):
        for name in ("startprob_", "transmat_", "emissionprob_"):
            close(getattr(ours, name), getattr(theirs, name))

    job(
        f"`HMM.fit`, {N_ITERATIONS} Baum-Welch iterations, CoNLL-2000 train, 44 states",
        ours=lambda: with_parameters(HMM(44, **options)).fit(words, lengths),
        peers={"hmmlearn with scaling": fit_peer},
        check=same_model,
    )


def test_tagger(job):
    hmm = pytest.importorskip("nltk.tag.hmm")
    train, test = data.ewt("train"), data.ewt("test")
    pairs = [list(zip(*pair, strict=True)) for pair in zip(*train, strict=True)]

    def accuracy(tags):
        return np.mean(np.array(list(chain(*tags))) == list(chain(*test.tags)))

    def train_and_tag_with_peer():
        tagged = hmm.HiddenMarkovModelTagger.train(pairs).tag_sents(test.sentences)
        return [[tag for _, tag in sentence] for sentence in tagged]

    def no_worse(ours, theirs):
        assert accuracy(ours) >= max(accuracy(theirs), 0.91 if corpora.available() else 0)

    job(
        "`HMMTagger`, training on English EWT and tagging its test set",
        ours=lambda: HMMTagger().fit(*train).predict(test.sentences),
        peers={"nltk HiddenMarkovModelTagger": train_and_tag_with_peer},
        check=no_worse,
        quality={"accuracy": accuracy},
    )
