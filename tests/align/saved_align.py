"""Saved word aligners."""

from fastnlpml.align import WordAligner

ENGLISH = ["the house", "the book", "a book", "a small house", "the small book"]
FRENCH = ["la maison", "le livre", "un livre", "une maison exiguë", "le petit livre"]


def _answers(model):
    links = model.align(["a small book", "The odd house"], ["un petit livre", "la maison bizarre"])
    return [list(map(sorted, links)), model.lexicon(min_probability=0.1).get("book", [])]


MODELS = {
    "WordAligner": (lambda: WordAligner(lowercase=True).fit(ENGLISH, FRENCH), _answers),
    "WordAligner-diagonal": (
        lambda: WordAligner("diagonal", null_probability=0.08).fit(ENGLISH, FRENCH),
        _answers,
    ),
}
