"""Probabilistic context-free grammars and their trees."""

from fastnlpml.parse._pcfg import PCFG
from fastnlpml.text._tree import Tree

__all__ = ["PCFG", "Tree"]
