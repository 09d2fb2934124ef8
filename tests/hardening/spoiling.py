"""The ways to spoil a value. Each has a label, and makes its value afresh."""

import copy
import math

import numpy as np
from scipy import sparse

SURROGATE = "a\ud800b"
# What may stand in for one number or string, at any depth
ATOMS = {
    "None": None,
    "True": True,
    "0": 0,
    "1": 1,
    "-1": -1,
    "99": 99,
    "2**31": 2**31,
    "2**63-1": 2**63 - 1,
    "2**64": 2**64,
    "10**400": 10**400,
    "0.5": 0.5,
    "1e308": 1e308,
    "-1e308": -1e308,
    "5e-324": 5e-324,
    "nan": math.nan,
    "inf": math.inf,
    "-inf": -math.inf,
    "1j": 1j,
    "int8": np.int8(127),
    "uint64": np.uint64(2),
    "float16": np.float16(0.5),
    "''": "",
    "'x'": "x",
    "NUL": "\0",
    "surrogate": SURROGATE,
    "bytes": b"\xff",
    "[]": [],
    "[1, 2]": [1, 2],
    "{}": {},
    "object": object(),
}
WHOLES = ATOMS | {
    "[[]]": [[]],
    "[None]": [None],
    "['x']": ["x"],
    "[surrogate]": [SURROGATE],
    "ragged": [[1], [1, 2]],
    "(1, 2**64)": (1, 2**64),
    "{'x': nan}": {"x": math.nan},
    "{surrogate: 0}": {SURROGATE: 0},
    "set": {1, "x"},
    "0-d": np.array(1),
    "vector": np.ones(2),
    "matrix": np.ones((2, 2)),
    "sparse": sparse.csr_array(np.eye(2)),
}
DTYPES = ["?", "i1", "u8", "i8", "f2", "f4", "f8", "g", "c16", "O", "U8", "S8", "m8[s]"]
CELLS = {
    "f": [math.nan, math.inf, -math.inf, 1e308, -1e308, 1e160, 5e-324, -1, 0],
    "i": [-1, 0, 99, 2**31 - 1, 2**32, 2**63 - 1, -(2**63)],
    "u": [0, 99, -1],
}
DEPTH = 3


def spoilings(value, depth=0):
    """Labelled functions, each of which returns a bad stand-in for ``value``."""
    ways = {
        label: lambda bad=bad: copy.deepcopy(bad)
        for label, bad in (ATOMS if depth else WHOLES).items()
    }
    if sparse.issparse(value):
        changes = _of_sparse(value)
    elif isinstance(value, np.ndarray) and value.ndim and value.size:
        changes = _of_array(value) | {"list": np.ndarray.tolist, "as sparse": sparse.csr_array}
    elif isinstance(value, list | tuple | set | dict) and value and depth < DEPTH:
        changes = _of_container(value, depth)
    elif isinstance(value, str):
        changes = {
            "+surrogate": lambda s: s + SURROGATE,
            "half": lambda s: s[: len(s) // 2],
            "long": lambda s: s * 300,
        }
    else:
        changes = {}
    return ways | {label: lambda f=f: f(copy.deepcopy(value)) for label, f in changes.items()}


def _unaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


def _read_only(array):
    array.flags.writeable = False
    return array


def _with_cells(array, cells, cell):
    array.flat[cells] = np.array(cell).astype(array.dtype)
    return array


def _of_array(array):
    changes = {
        "no rows": lambda a: a[:0],
        "no columns": lambda a: a[..., :0],
        "one row": lambda a: a[:1],
        "fewer rows": lambda a: a[:-1],
        "fewer columns": lambda a: a[..., :-1],
        "more rows": lambda a: np.concatenate([a, a]),
        "more columns": lambda a: np.concatenate([a, a], axis=-1),
        "more axes": lambda a: a[..., None],
        "flat": np.ravel,
        "transposed": np.transpose,
        "Fortran": np.asfortranarray,
        "reversed": lambda a: a[::-1],
        "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
        "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
        "swapped bytes": lambda a: a.astype(a.dtype.newbyteorder()),
        "unaligned": _unaligned,
        "read-only": _read_only,
        "masked": lambda a: np.ma.array(a, mask=np.arange(a.size).reshape(a.shape) == 0),
        "np.matrix": np.asmatrix,
        "records": lambda a: np.zeros(a.shape, "i4,f8"),
    }
    changes |= {f"as {dtype}": lambda a, dtype=dtype: a.astype(dtype) for dtype in DTYPES}
    for cell in CELLS.get(array.dtype.kind, []):
        changes[f"last {cell}"] = lambda a, cell=cell: _with_cells(a, -1, cell)
        changes[f"all {cell}"] = lambda a, cell=cell: _with_cells(a, slice(None), cell)
    return changes


def _with_part(matrix, part, change):
    setattr(matrix, part, change(getattr(matrix, part)))
    return matrix


def _of_sparse(matrix):
    changes = {
        "no rows": lambda m: m[:0],
        "fewer rows": lambda m: m[:-1],
        "fewer columns": lambda m: m[:, :-1],
        "all zero": lambda m: sparse.csr_array(m.shape),
        "too wide": lambda m: sparse.csr_array((m.shape[0], 2**31)),
        "one axis": lambda m: sparse.coo_array(m.toarray()[0]),
    }
    for form in ("csc", "coo", "lil", "dok", "dia", "bsr"):
        changes[form] = lambda m, form=form: m.asformat(form)
    for label, change in _of_array(matrix.data).items():
        changes[f"dense, {label}"] = lambda m, f=change: f(m.toarray())
    for part in ("data", "indices", "indptr"):
        for label, change in _of_array(getattr(matrix, part)).items():
            changes[f"{part}, {label}"] = lambda m, p=part, f=change: _with_part(m, p, f)
    for form, part in (("csc", "indices"), ("coo", "row"), ("coo", "col")):
        for cell in (-1, 99):
            changes[f"{form} {part} {cell}"] = lambda m, f=form, p=part, c=cell: _with_part(
                m.asformat(f), p, lambda a: _with_cells(a, -1, c)
            )
    return changes


def _of_container(container, depth):
    """Change its length or kind, or spoil its last item."""
    if isinstance(container, dict):
        *_, key = container
        changes = {
            f"key {label}": lambda d, bad=bad: {bad if k == key else k: v for k, v in d.items()}
            for label, bad in ATOMS.items()
            if bad.__hash__
        }
        inner = spoilings(container[key], depth + 1)
        return changes | {
            f"value {label}": lambda d, f=f: d | {key: f()} for label, f in inner.items()
        }
    kind = next(kind for kind in (list, tuple, set) if isinstance(container, kind))
    items = sorted(container) if kind is set else list(container)
    changes = {
        "shorter": lambda _: kind(items[:-1]),
        "one item": lambda _: kind(items[:1]),
        "longer": lambda _: kind(items * 2),
        "nested": lambda c: [c],
        "iterator": iter,
        "objects": lambda _: np.fromiter(items, object),
        "array": np.array,
        "strided array": lambda c: np.array(c)[::-1],
        "swapped array": lambda c: np.array(c).astype(np.array(c).dtype.newbyteorder()),
    }
    for label in ("''", "[]", "None", "nan", "surrogate", "2**64"):
        changes[f"all {label}"] = lambda _, bad=ATOMS[label]: kind([bad] * len(items))
    inner = spoilings(items[-1], depth + 1)
    return changes | {
        f"item {label}": lambda _, f=f: kind([*items[:-1], f()]) for label, f in inner.items()
    }


def path_spoilings(folder):
    """Bad paths. Each lies in ``folder`` or is no path at all: an integer is a file descriptor."""
    (folder / "empty").write_bytes(b"")
    (folder / "binary").write_bytes(bytes(range(256)))
    paths = {name: folder / name for name in ("empty", "binary", "missing/file", "a\0b", SURROGATE)}
    paths |= {"None": None, "nan": math.nan, "object": object(), "[]": []}
    return {ascii(label): lambda path=path: path for label, path in paths.items()}
