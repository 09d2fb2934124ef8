"""The draws of ``_kernels`` on the GPU: the same resamples, from the same random numbers."""
