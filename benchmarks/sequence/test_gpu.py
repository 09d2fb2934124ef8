"""Training a CRF on the GPU beside our own threads, from tokens. Transfers count."""

from functools import partial

import pytest

from benchmarks import data
from fastnlpml import metrics
from fastnlpml.sequence import CRF, Templates
from tests.chunking import TEMPLATES
from tests.devices import why_no_gpu

pytestmark = pytest.mark.skipif(bool(why_no_gpu()), reason="needs a GPU and the cuda extra")


def test_crf_training(job):
    (sentences, tags), (test, gold) = data.conll2000("train"), data.conll2000("test")

    def train(device):
        return CRF(Templates.parse(TEMPLATES), device=device).fit(sentences * 10, tags * 10)

    job(
        "GPU: CRF training, CoNLL-2000 repeated 10 times",
        ours=partial(train, "cuda"),
        peers={"fastnlpml on the CPU, all threads": partial(train, "cpu")},
        check=lambda ours, theirs: abs(ours.objective_ / theirs.objective_ - 1) < 1e-3,
        quality={
            "objective": lambda model: model.objective_,
            "span F1": lambda model: metrics.score("span_f1", gold, model.predict(test)),
        },
    )
