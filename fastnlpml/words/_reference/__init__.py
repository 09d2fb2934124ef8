"""The kernels for word clusters and vectors, in plain NumPy."""
