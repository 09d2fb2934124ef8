"""TREC questions with their 50 fine classes."""

from tests import corpora


def fine_trec(split):
    """Load "train" or "test", with labels such as "LOC:city"."""
    rows = [line.split(" ", 1) for line in corpora.lines(f"trec_qc/{split}.txt.xz", "latin-1")]
    return corpora.Labelled([text for _, text in rows], [label for label, _ in rows])
