"""Kernels for word alignment."""
