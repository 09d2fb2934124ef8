"""Fit and predict over Dask bags and dataframe columns. It needs the ``dask`` extra."""

from fastnlpml.distributed._fit import fit
from fastnlpml.distributed._predict import predict

__all__ = ["fit", "predict"]
