"""Probabilistic context-free grammars and their trees."""
