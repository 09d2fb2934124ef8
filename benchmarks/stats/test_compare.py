"""Paired tests of the nine WMT22 systems, beside sacreBLEU's."""

import numpy as np
import pytest
from sacrebleu import BLEU
from sacrebleu.significance import PairedTest
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp

from benchmarks import data
from fastnlpml import stats


def figures(result):
    """The scores, and the p-values of all systems but the first."""
    if isinstance(result, stats.Comparison):
        rows = [(entry.estimate.value, entry.p_value) for entry in result.values()]
    else:
        rows = [(entry.score, entry.p_value) for entry in result]
    return np.array([score for score, _ in rows]), np.array([p for _, p in rows[1:]])


def same_verdicts(ours, theirs):
    """The trials differ, so p-values agree to about four standard errors."""
    (scores, p_values), (their_scores, their_p_values) = figures(ours), figures(theirs)
    assert scores == pytest.approx(their_scores, abs=1e-9)
    assert p_values == pytest.approx(their_p_values, abs=0.03)


def test_permutation(job):
    gold, systems = data.wmt22()
    options = {"correction": None, "random_state": 0}
    few = {name: output[:100] for name, output in list(systems.items())[:2]}

    def with_sacrebleu():
        # It remembers tokenised lines, which would spare later rounds the work.
        Tokenizer13a.__call__.cache_clear()
        TokenizerRegexp.__call__.cache_clear()
        metric = BLEU(references=list(zip(*gold, strict=True)))
        test = PairedTest(list(systems.items()), {"BLEU": metric}, None, "ar", n_samples=10_000)
        return test()[1]["BLEU"]

    job(
        "Paired permutation test of BLEU, nine WMT22 systems, 10,000 trials (ours with intervals)",
        ours=lambda: stats.compare("bleu", gold, systems, **options),
        peers={"sacrebleu PairedTest": with_sacrebleu},
        check=same_verdicts,
        reference=lambda: stats.compare("bleu", gold[:100], few, n_resamples=64, **options),
    )
