"""The solvers, which run the kernels until a problem is solved."""
