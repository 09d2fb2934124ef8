"""Classes and vectors for words, learned from unlabelled text."""

from fastnlpml.words._clusters import WordClusters
from fastnlpml.words._vectors import WordVectors

__all__ = ["WordClusters", "WordVectors"]
