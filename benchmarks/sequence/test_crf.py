"""The CRF beside CRFsuite, from tokens, with CRF++'s 19 chunking templates."""

import numpy as np
import pycrfsuite
import pytest

from benchmarks import data
from fastnlpml import metrics
from fastnlpml.sequence import CRF, Templates
from tests.chunking import TEMPLATES, feature_strings

PEER = "python-crfsuite with its feature building"


def train_ours(sentences, tags, **options):
    return CRF(Templates.parse(TEMPLATES), **options).fit(sentences, tags)


class CRFsuite:
    """Features are built a sentence at a time, so the peer holds no more of them than it must."""

    def __init__(self, path, sentences, tags, **options):
        trainer = pycrfsuite.Trainer(params=options, verbose=False)
        for sentence, own in zip(sentences, tags, strict=True):
            trainer.append(feature_strings(sentence), own)
        trainer.train(str(path))
        self.objective_ = trainer.logparser.last_iteration["loss"]
        self.tagger = pycrfsuite.Tagger()
        self.tagger.open(str(path))

    def predict(self, sentences):
        return [self.tagger.tag(feature_strings(sentence)) for sentence in sentences]


TRAINED = {}  # the peer takes minutes, so the model that one job trains serves the next


def train_peer(folder, n_sentences, **options):
    train = [part[:n_sentences] for part in data.conll2000("train")]
    TRAINED[n_sentences] = CRFsuite(folder / "model", *train, **options)
    return TRAINED[n_sentences]


@pytest.mark.parametrize(
    ("title", "n_sentences", "options"),
    [
        ("CRF training, CoNLL-2000, c2=1", None, {"c2": 1.0}),
        ("CRF training with L1, 400 of those sentences", 400, {"c1": 0.1, "c2": 0.1}),
    ],
)
def test_training(job, tmp_path, title, n_sentences, options):
    train = [part[:n_sentences] for part in data.conll2000("train")]
    test, gold = data.conll2000("test")
    job(
        title,
        ours=lambda: train_ours(*train, **options),
        peers={PEER: lambda: train_peer(tmp_path, n_sentences, **options)},
        check=lambda ours, theirs: abs(ours.objective_ / theirs.objective_ - 1) < 1e-3,
        quality={
            "objective": lambda model: model.objective_,
            "span F1": lambda model: metrics.score("span_f1", gold, model.predict(test)),
        },
    )


def test_tagging(job, tmp_path):
    model, (test, gold) = train_ours(*data.conll2000("train")), data.conll2000("test")
    peer = TRAINED.get(None) or train_peer(tmp_path, None, c2=1.0)
    job(
        "CRF tagging from tokens, CoNLL-2000 test",
        ours=lambda: model.predict(test),
        peers={PEER: lambda: peer.predict(test)},
        check=lambda *both: np.mean(np.equal(*map(np.concatenate, both))) > 0.998,
        reference=lambda: model.predict(test[:100]),
        quality={"span F1": lambda tags: metrics.score("span_f1", gold, tags)},
    )
