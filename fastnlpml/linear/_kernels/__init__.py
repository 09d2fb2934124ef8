"""The linear models' compiled kernels."""
