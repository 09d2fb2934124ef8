"""ARPA files, the text format in which toolkits exchange back-off models."""

from fastnlpml.lm._arpa_reading import read_arpa
from fastnlpml.lm._arpa_writing import write_arpa

__all__ = ["read_arpa", "write_arpa"]
