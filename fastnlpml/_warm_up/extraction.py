"""Keywords, collocations and entities."""

from fastnlpml import extract


def run(texts: list[str]) -> None:
    extract.keywords(texts, method="textrank")
    extract.collocations(text.split() for text in texts)
    extract.entities(["Oslo"], ["B-LOC"])
