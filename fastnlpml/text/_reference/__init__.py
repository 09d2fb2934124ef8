"""The text kernels in plain Python and NumPy, for the tests to compare with."""
