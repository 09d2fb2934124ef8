"""fastText's format: a text a line, in which each word that begins with __label__ is a label."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from fastnlpml.io._columns import clean_label
from fastnlpml.io._lines import Chunk, split_lines
from fastnlpml.io._table import EMPTY_ROW, NO_LABEL, Table

LABEL = re.compile(r"__label__(?<![^\s\ufeff]__label__)(\S+)[ \t]*")


def read_fasttext(chunks: Iterator[Chunk], labelled: bool) -> Iterator[Table]:
    for chunk in chunks:
        texts, skipped = [], Counter[str]()
        labels: list[Any] = []
        for line in split_lines(chunk.text):
            parts = LABEL.split(line)  # text, label, text, label, ..., text
            if labelled and len(parts) == 1:
                skipped[NO_LABEL if line.strip() else EMPTY_ROW] += 1
                continue
            texts.append("".join(parts[::2]).strip(" \t\ufeff"))
            if len(parts) == 3:
                labels.append(clean_label(parts[1]))
            else:
                labels.append(list(dict.fromkeys(map(clean_label, parts[1::2]))))
        yield Table(texts, labels if labelled else None, skipped)
