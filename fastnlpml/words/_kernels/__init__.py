"""Kernels for word clusters and vectors."""
