"""N-gram language models, ARPA files and generation."""

from fastnlpml.lm._beam_search import beam_search
from fastnlpml.lm._ngram import NgramLM

__all__ = ["NgramLM", "beam_search"]
