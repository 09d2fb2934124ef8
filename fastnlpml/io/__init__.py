"""Readers for texts with labels and for CoNLL columns: whole or in batches, compressed or not."""

from fastnlpml.io._conll import read_conll, read_conllu
from fastnlpml.io._errors import ReadError
from fastnlpml.io._table import Table
from fastnlpml.io._texts import iter_texts, read_texts

__all__ = ["ReadError", "Table", "iter_texts", "read_conll", "read_conllu", "read_texts"]
