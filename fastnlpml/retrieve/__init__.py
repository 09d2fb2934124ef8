"""Searching texts, and the similarity of pairs."""

from fastnlpml.retrieve._indexes import BM25, TfidfIndex
from fastnlpml.retrieve._similarity import similarity

__all__ = ["BM25", "TfidfIndex", "similarity"]
