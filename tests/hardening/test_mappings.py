"""The keys of ``{id: text}`` or ``{"text": column}`` are never taken for the texts."""

import pytest

from fastnlpml import annotate, extract
from fastnlpml.align import WordAligner
from fastnlpml.classify import TextClassifier
from fastnlpml.lm import NgramLM
from fastnlpml.text import Corpus, TfidfVectorizer
from fastnlpml.words import WordVectors


@pytest.mark.parametrize(
    "call",
    [
        lambda texts: TextClassifier().fit(texts, [0, 1]),
        lambda texts: TextClassifier().fit(texts.values(), [0, 1]).predict(texts),
        lambda texts: WordAligner().fit(texts, texts),
        TfidfVectorizer().fit,
        NgramLM(smoothing="witten_bell").fit,
        WordVectors(dim=1, min_count=1).fit,
        Corpus.from_texts,
        extract.keywords,
        annotate.tokenize,
    ],
)
def test_a_mapping_of_texts_is_refused(call):
    with pytest.raises(TypeError, match=r"Pass its values\(\)"):
        call({"first": "warm bread", "second": "late bus"})
