"""The linear models' kernels in plain NumPy, for the tests to compare with."""
