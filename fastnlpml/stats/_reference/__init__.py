"""The kernels of this package in plain NumPy, for tests to compare them with."""
