"""N-gram language models, ARPA files and generation."""

__all__ = []
