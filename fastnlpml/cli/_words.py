"""Lines of words with spaces between them."""

import re

from fastnlpml.cli._console import note
from fastnlpml.cli._source import Source

_TAGGED = re.compile(r".+/[A-Za-z][A-Za-z0-9]*")


def read_words(source: Source) -> list[list[str]]:
    """Each line's words. Where every one is ``word/tag``, as in many corpora, the tags go."""
    lines = [line.split() for line in source.lines()]
    if any(lines) and all(_TAGGED.fullmatch(word) for words in lines for word in words):
        note(f"Every word of {source.name} ends in a /tag, which is left out.")
        return [[word.rpartition("/")[0] for word in words] for words in lines]
    return lines
