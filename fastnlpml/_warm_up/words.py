"""Word clusters and vectors."""

from fastnlpml import words


def run(texts: list[str]) -> None:
    words.WordClusters(3, max_iter=1).fit(texts).perplexity(texts[:2])
    words.WordVectors(4, min_count=1, n_iter=1).fit(text.split() for text in texts)
