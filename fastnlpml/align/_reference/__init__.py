"""The kernels for word alignment, in plain NumPy."""
