"""N-gram language models, ARPA files and generation."""

from fastnlpml.lm._beam_search import beam_search

__all__ = ["beam_search"]
