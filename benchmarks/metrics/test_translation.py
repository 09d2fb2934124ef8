"""BLEU and chrF, beside sacreBLEU."""

from functools import partial

import numpy as np
import pytest
from sacrebleu import BLEU, CHRF
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp

from benchmarks import data
from fastnlpml import metrics


@pytest.mark.parametrize(("title", "peer"), [("BLEU", BLEU), ("chrF", CHRF)])
def test_nine_systems(job, title, peer):
    gold, systems = data.wmt22()
    outputs, name = list(systems.values()), title.lower()

    def with_sacrebleu():
        # It remembers tokenised lines, which would spare later rounds the work.
        Tokenizer13a.__call__.cache_clear()
        TokenizerRegexp.__call__.cache_clear()
        metric = peer(references=list(zip(*gold, strict=True)))
        return [metric.corpus_score(output, None).score for output in outputs]

    job(
        f"{title} of the nine WMT22 systems, two references",
        ours=lambda: [metrics.score(name, gold, output) for output in outputs],
        peers={"sacrebleu with cached references": with_sacrebleu},
        check=partial(np.testing.assert_allclose, rtol=0, atol=1e-9),
        reference=lambda: metrics.score(name, gold[:200], outputs[0][:200]),
    )
