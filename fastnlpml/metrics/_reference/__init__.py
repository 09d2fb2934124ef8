"""The kernels of the metrics, in plain NumPy."""
