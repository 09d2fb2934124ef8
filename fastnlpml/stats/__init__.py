"""Confidence intervals by the bootstrap, for statistics of data and for metrics."""

from fastnlpml.stats._bootstrap import bootstrap, confidence_interval
from fastnlpml.stats._estimate import Estimate

__all__ = ["Estimate", "bootstrap", "confidence_interval"]
