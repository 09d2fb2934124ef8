"""Pictures of results. Each function takes ``ax=`` and returns it. They need the ``plot`` extra."""

from fastnlpml.plots._confusion import confusion_matrix
from fastnlpml.plots._curves import curve
from fastnlpml.plots._intervals import comparison, distribution
from fastnlpml.plots._vocabulary import oov, zipf

__all__ = ["comparison", "confusion_matrix", "curve", "distribution", "oov", "zipf"]
