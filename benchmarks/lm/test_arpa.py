"""Loading and writing the ARPA file of an order-5 model."""

import numpy as np
import pytest

from benchmarks import data
from fastnlpml.lm import NgramLM
from tests import corpora

N_SENTENCES = {"train": 42_068, "test": 3_761}


def sentences(split):
    if corpora.available():
        return corpora.lines(f"ptb_lm/{split}.txt.xz")
    return data.zipf_texts(N_SENTENCES[split], 2, 21, seed=N_SENTENCES[split]).texts


@pytest.fixture(scope="module")
def model():
    return NgramLM(order=5).fit(sentences("train"))


def log10_scores(model):
    if isinstance(model, NgramLM):
        return model.score_samples(sentences("test")) / np.log(10)
    return np.array([model.score(sentence) for sentence in sentences("test")])


def perplexity(model):
    n_tokens = sum(len(sentence.split()) + 1 for sentence in sentences("test"))
    return 10 ** (-log10_scores(model).sum() / n_tokens)


def shuffle_lines(path):
    header, *sections, end = path.read_bytes().split(b"\n\n")
    rng = np.random.default_rng(0)
    for index, section in enumerate(sections):
        heading, *lines = section.split(b"\n")
        rng.shuffle(lines)
        sections[index] = b"\n".join([heading, *lines])
    path.write_bytes(b"\n\n".join([header, *sections, end]))


@pytest.mark.parametrize("form", ["as written", "lines shuffled", "gzip"])
def test_load(job, model, tmp_path, form):
    kenlm = pytest.importorskip("kenlm")
    path = tmp_path / ("model.arpa.gz" if form == "gzip" else "model.arpa")
    model.to_arpa(path)
    if form == "lines shuffled":
        shuffle_lines(path)
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    job(
        f"Load an ARPA file, order 5, Penn Treebank, {form}",
        ours=lambda: NgramLM.from_arpa(path),
        peers={"kenlm Model": lambda: kenlm.Model(str(path), config)},
        check=lambda *models: np.testing.assert_allclose(*map(log10_scores, models), rtol=1e-5),
        quality={"test perplexity": perplexity},
    )


def test_write(job, model, tmp_path):
    path = tmp_path / "model.arpa"
    job(
        "Write an ARPA file, order 5, Penn Treebank",
        ours=lambda: model.to_arpa(path),
        check=None,
        quality={"test perplexity, read back": lambda _: perplexity(NgramLM.from_arpa(path))},
    )
