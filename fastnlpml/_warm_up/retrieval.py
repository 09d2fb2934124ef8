"""Search, additions to an index, and the similarity of pairs."""

from fastnlpml.retrieve import BM25, TfidfIndex, similarity


def run(texts: list[str]) -> None:
    for index in (BM25(), BM25(stop_words="english"), TfidfIndex()):
        index.fit(texts).search(texts[:2])
        index.partial_fit(texts).search(texts[:2])
    similarity(texts, texts[::-1])
