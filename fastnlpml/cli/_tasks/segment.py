"""The words of text that is written without spaces."""

from collections.abc import Iterator
from typing import Any

from fastnlpml.cli._console import counted, json_line, printable
from fastnlpml.cli._source import Source
from fastnlpml.cli._tasks.settings import apply_settings
from fastnlpml.cli._words import read_words
from fastnlpml.sequence import Segmenter

NAME, ITEM, KINDS = "segment", "line", ("words",)


def train(
    source: Source, settings: dict[str, Any], user_words: str | None = None
) -> tuple[Segmenter, dict[str, str], str]:
    listed = Source(user_words, encoding=source.encoding).lines() if user_words else ()
    model = Segmenter([word for line in listed if (word := line.strip())])
    apply_settings(settings, model)
    sentences = _segmented(source)
    model.fit(sentences, progress=True)
    n_words = sum(map(len, sentences))
    return model, {}, f"a segmenter on {counted(len(sentences), 'line')} of {n_words:,} words"


def _segmented(source: Source) -> list[list[str]]:
    if source.text or source.label or source.format not in (None, "lines"):
        raise ValueError("A segmenter reads lines of words. Drop --text, --label and --format.")
    sentences = [words for words in read_words(source) if words]
    if max(map(len, sentences), default=0) < 2:
        raise ValueError(
            f"No line of {source.name} has two words. Write a sentence a line, with spaces between "
            "its words."
        )
    return sentences


def predict(
    model: Segmenter, notes: dict[str, str], source: Source, batch_size: int, as_json: bool
) -> Iterator[list[str]]:
    if not (source.text or source.format or source.is_table()):
        source.format = "lines"  # tabs in them are white space
    for texts in source.texts(batch_size, notes):
        found = model.segment(texts)
        yield [json_line({"words": w}) if as_json else printable(" ".join(w)) for w in found]


def answers(
    model: Segmenter, notes: dict[str, str], source: Source, kinds: set[str]
) -> tuple[list[Any], dict[str, Any]]:
    gold = _segmented(source)
    return gold, {"words": model.segment([*map("".join, gold)], progress=True)}
