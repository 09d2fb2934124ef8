"""Readers for texts with labels, CoNLL columns and trees, from files compressed or not."""

from fastnlpml.io._conll import read_conll, read_conllu
from fastnlpml.io._errors import ReadError
from fastnlpml.io._table import Table
from fastnlpml.io._texts import iter_texts, read_texts
from fastnlpml.io._trees import read_trees

__all__ = [
    "ReadError",
    "Table",
    "iter_texts",
    "read_conll",
    "read_conllu",
    "read_texts",
    "read_trees",
]
