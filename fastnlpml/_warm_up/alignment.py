"""Word alignment."""

from fastnlpml import align


def run(texts: list[str]) -> None:
    short = [text.split()[:5] for text in texts[:3]]
    align.WordAligner(n_iter=1, n_ibm1_iter=1).fit(short, short).align(short, short)
