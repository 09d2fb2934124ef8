"""Kernels for counting, smoothing, scoring and files, a file per algorithm."""
