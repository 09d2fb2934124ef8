"""Training a CRF on the GPU. Importing any of these modules imports CUDA."""
