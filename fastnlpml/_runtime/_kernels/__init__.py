"""Kernels that several packages share, a file per topic."""
