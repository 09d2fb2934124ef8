"""Kernels for lattices, features and training, a file per algorithm."""
