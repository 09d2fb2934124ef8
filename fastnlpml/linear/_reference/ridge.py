"""The products of least squares, by SciPy."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def as_matrix(rows: tuple, n_columns: int) -> csr_array:
    indptr, indices, data, is_dense = rows
    columns = np.resize(indices, len(data)) if is_dense else indices
    return csr_array(
        (data.astype(float), columns.astype(int), indptr), (len(indptr) - 1, n_columns)
    )


def add_curvature(
    rows: tuple, costs: NDArray, given: tuple, sums: tuple, first: int, last: int
) -> None:
    direction = given[0].reshape(-1, len(given[1]))
    X = as_matrix(rows, len(direction))[first:last]
    factors = costs[first:last, None] * (X @ direction - given[1])
    sums[0][:] += (X.T @ factors).ravel()
    sums[1][:] = factors.sum(axis=0)


def add_moments(rows: tuple, costs: NDArray, moments: NDArray, first: int, last: int) -> None:
    X = as_matrix(rows, len(moments))[first:last]
    moments += np.column_stack([costs[first:last] @ X, costs[first:last] @ X**2])


def take_step(columns: tuple, vectors: tuple, scalars: NDArray) -> None:
    (means, diagonal), (alpha, size, _, gain, _) = columns, scalars.copy()
    curved, direction, residual, weights = (flat.reshape(-1, len(alpha)) for flat in vectors)
    curved[:-1] += alpha * direction - np.outer(means, curved[-1])
    curvature = (direction * curved[:-1]).sum(axis=0)
    length = np.divide(size, curvature, out=0 * size, where=curvature > 0)
    weights += length * direction
    residual -= length * curved[:-1]
    steered = residual / (diagonal[:, None] + alpha)
    new_size = (residual * steered).sum(axis=0) * (length > 0)
    direction[:] = steered + direction * np.divide(new_size, size, out=0 * size, where=length > 0)
    scalars[1:] = new_size, (residual**2).sum(axis=0), gain + length * size, means @ direction
