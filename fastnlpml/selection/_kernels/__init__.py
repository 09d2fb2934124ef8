"""Kernels for folds and for tuning weights, a file per job."""
