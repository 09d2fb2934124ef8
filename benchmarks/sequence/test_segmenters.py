"""Word segmentation and sentence splitting, beside rjieba, CRFsuite and NLTK's Punkt."""

from itertools import accumulate

import numpy as np
import pycrfsuite
import rjieba
from nltk.tokenize.punkt import PunktSentenceTokenizer

from benchmarks import data
from fastnlpml import metrics
from fastnlpml.sequence import Segmenter, SentenceSplitter
from tests import corpora

CRFSUITE_LINES = 800  # it needs minutes for all of them


def chinese():
    if corpora.available():
        return corpora.peoples_daily("train"), corpora.peoples_daily("test")
    rng = np.random.default_rng(0)
    characters = [chr(0x4E00 + rank % 4_000) for rank in rng.zipf(1.1, 60_000).tolist()]
    words = ["".join(characters[3 * at :][: 1 + at % 3]) for at in range(20_000)]
    lines = np.array(words, object)[rng.zipf(1.2, (6_000, 55)) % len(words)].tolist()
    return lines[:-1_949], lines[-1_949:]


def english():
    if corpora.available():
        return corpora.ewt_paragraphs("train"), corpora.ewt_paragraphs("test")
    sentences = data.zipf_texts(14_000, 2, 12, seed=1).texts
    paragraphs = [sentences[at : at + 4] for at in range(0, len(sentences), 4)]
    return paragraphs[:-500], paragraphs[-500:]


def same_text(ours, theirs):
    return ["".join("".join(p).split()) for p in ours] == [
        "".join("".join(p).split()) for p in theirs
    ]


def character_features(text):
    padded = f"^^{text}$$"
    windows = zip(*(padded[shift:] for shift in range(5)), strict=False)
    return [
        [
            f"0{a}",
            f"1{b}",
            f"2{c}",
            f"3{d}",
            f"4{e}",
            f"5{a}{b}",
            f"6{b}{c}",
            f"7{c}{d}",
            f"8{d}{e}",
            f"9{b}{d}",
        ]
        for a, b, c, d, e in windows
    ]


def crfsuite_segmenter(lines, path):
    trainer = pycrfsuite.Trainer(params={"c2": 0.1, "max_iterations": 40}, verbose=False)
    for words in lines:
        tags = "".join("S" if len(word) == 1 else f"B{'I' * (len(word) - 2)}E" for word in words)
        trainer.append(character_features("".join(words)), list(tags))
    trainer.train(path)
    tagger = pycrfsuite.Tagger()
    tagger.open(path)

    def segment(text):
        tagged = zip(text, tagger.tag(character_features(text)), strict=True)
        return "".join(c + " " if tag in "ES" else c for c, tag in tagged).split()

    return segment


def test_segment(job, tmp_path):
    train, gold = chinese()
    texts, model = list(map("".join, gold)), Segmenter().fit(train)
    crfsuite = crfsuite_segmenter(train[:CRFSUITE_LINES], str(tmp_path / "model"))
    job(
        "Word segmentation, People's Daily, last 1,949 lines",
        ours=lambda: model.segment(texts),
        peers={
            "rjieba with its own dictionary": lambda: list(map(rjieba.cut, texts)),
            f"python-crfsuite trained on {CRFSUITE_LINES} lines": lambda: list(
                map(crfsuite, texts)
            ),
        },
        check=same_text,
        reference=lambda: model.segment(texts[:30]),
        quality={"word F1": lambda found: metrics.score("segmentation_f1", gold, found)},
    )
    if corpora.available():
        assert model.score(gold) >= 0.95


def inner_boundaries(paragraphs):
    """The end of a paragraph is no one's merit, so it does not count."""
    return {
        (row, end)
        for row, sentences in enumerate(paragraphs)
        for end in accumulate(len("".join(sentence.split())) for sentence in sentences[:-1])
    }


def test_split_sentences(job):
    train, gold = english()
    texts, model = list(map(" ".join, gold)), SentenceSplitter().fit(train)
    punkt = PunktSentenceTokenizer("\n\n".join(map(" ".join, train)))

    def f1(paragraphs):
        wanted, found = inner_boundaries(gold), inner_boundaries(paragraphs)
        return 2 * len(wanted & found) / (len(wanted) + len(found))

    job(
        "Sentence boundaries within the paragraphs of EWT test",
        ours=lambda: model.split(texts),
        peers={"nltk Punkt trained on EWT train": lambda: list(map(punkt.tokenize, texts))},
        check=same_text,
        reference=lambda: model.split(texts[:30]),
        quality={"boundary F1": f1},
    )
    if corpora.available():
        assert f1(model.split(texts)) > f1(list(map(punkt.tokenize, texts)))
