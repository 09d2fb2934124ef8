"""Check and encode a user's labels."""

import warnings
from collections.abc import Set
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from fastnlpml._arrays.matrix import check_rows
from fastnlpml._checks import as_sequence
from fastnlpml._threads import map_ranges

# NumPy pads every string to the longest, so longer labels than this are kept as objects.
_MAX_PADDED_LABEL = 256
_ODD = 0x9E3779B1
_LABELS_PER_BLOCK = 1 << 14


class Labels(NamedTuple):
    """Encoded targets: `classes[codes]` is y, or `codes` is y's indicator matrix."""

    classes: NDArray  # sorted; for an indicator matrix, its column numbers
    codes: NDArray  # int64 (n_samples,), or bool (n_samples, n_labels)

    @property
    def multilabel(self) -> bool:
        return self.codes.ndim == 2


def encode_labels(
    y: Any,
    n_samples: int | None = None,
    *,
    classes: Any = None,
    indicator: bool = False,
    name: str = "y",
) -> Labels:
    """Encode one label per sample, keeping each label's type.

    Parameters
    ----------
    y : iterable
    n_samples : int, optional
        The length that y must have.
    classes : array, optional
        Encode against these classes, in their order, and refuse any other label.
    indicator : bool
        Accept a 0/1 matrix, dense or sparse, with a column per label.
    name : str
        What messages call y.
    """
    values = _as_sequence(y, name)
    if n_samples is not None and len(values) != n_samples:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: {n_samples} samples and "
            f"{len(values)} labels in {name}. Pass one label per sample."
        )
    if isinstance(values, np.ndarray) and values.ndim != 1:
        if values.ndim == 2 and values.shape[1] == 1:
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. Pass y.ravel().",
                DataConversionWarning,
                stacklevel=3,
            )
            values = values.ravel()
        elif values.ndim == 2 and values.shape[1] > 1 and indicator:
            return _encode_indicator(values, name)
        else:
            raise ValueError(
                f"{name} should be a 1d array of labels, but its shape is {values.shape}."
            )
    if isinstance(values, np.ndarray) and values.dtype.kind not in "OUT":
        labels = _encode_array(values, name)
    else:
        labels = _encode_padded(values) or _encode_objects(values, name)
    return labels if classes is None else _recode(labels, np.asarray(classes), name)


def encode_batch(y: Any, n_samples: int, classes: Any, fitted: NDArray | None) -> Labels:
    """The labels of a call to `partial_fit`, given its `classes` and any `classes_` so far."""
    known = fitted
    if classes is not None:
        listed = list(classes) if isinstance(classes, Set) else classes
        known = encode_labels(listed, name="classes").classes
        if fitted is not None and known.tolist() != list(fitted):
            raise ValueError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, was: "
                f"{fitted!r}. To add classes, fit another model."
            )
    labels = encode_labels(y, n_samples, classes=known, indicator=True)
    if known is None and not labels.multilabel:
        raise ValueError("classes must be passed on the first call to partial_fit.")
    if classes is not None and not np.array_equal(known, labels.classes):  # type: ignore[arg-type]
        raise ValueError(
            f"y is a matrix, so its classes are its {len(labels.classes)} column numbers, not "
            f"{classes!r}. Leave `classes` out."
        )
    return labels


def _as_sequence(y: Any, name: str) -> list | NDArray:
    if y is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target y is None.")
    if sparse.issparse(y):
        try:
            return check_rows(y, None, fitting=True).to_scipy().toarray()
        except ValueError as error:
            raise ValueError(f"{name} is an empty or damaged sparse matrix. Rebuild it.") from error
    values = as_sequence(y, name, "a label per sample")
    if isinstance(values, np.ndarray):
        if np.ma.is_masked(y):
            raise _missing(name, "masked", int(np.nonzero(y.mask)[0][0]))
    elif values and isinstance(values[0], list | tuple | np.ndarray):
        return np.array(values, dtype=object)  # Rows of unequal length stay one-dimensional.
    return values


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label) or label in (np.inf, -np.inf)
    except TypeError:  # pandas' NA is neither equal nor unequal to itself.
        return True


def _missing(name: str, value: object, index: int) -> ValueError:
    return ValueError(
        f"{name}[{index}] is {value}, which is not a label. Drop or label that sample."
    )


def _continuous(name: str, value: object, index: int) -> ValueError:
    return ValueError(
        f"Unknown label type: continuous. {name}[{index}] is {value}, and a classifier needs "
        "classes. Pass whole numbers or strings."
    )


def _encode_array(values: NDArray, name: str) -> Labels:
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}. Pass whole numbers or strings.")
    if values.dtype.kind in "fmM" and not (finite := np.isfinite(values)).all():
        index = int(np.argmin(finite))
        raise _missing(name, "NaN" if np.isnan(values[index]) else "infinity", index)
    if values.dtype.kind == "f" and (fractional := values != np.floor(values)).any():
        index = int(np.argmax(fractional))
        raise _continuous(name, values[index], index)
    classes = np.unique(values)
    return Labels(classes, np.searchsorted(classes, values).astype(np.int64, copy=False))


def _encode_padded(values: list | NDArray) -> Labels | None:
    """NumPy's strings by a hash of their code points, unless two labels have the same."""
    if not isinstance(values, np.ndarray) or values.dtype.kind != "U" or values.nbytes < 1 << 12:
        return None
    points = np.ascontiguousarray(values).view(np.uint32).reshape(len(values), -1)
    factors = np.full(points.shape[1], _ODD).cumprod(dtype=np.uint32)

    def encode(first: int, last: int) -> tuple[NDArray, NDArray] | None:
        own = points[first:last]
        distinct = np.unique(hashes := np.einsum("ij,j", own, factors))
        ids, examples = distinct.searchsorted(hashes), np.empty(len(distinct), np.int64)
        examples[ids] = np.arange(len(ids))
        is_exact = np.array_equal(own[examples].take(ids, axis=0), own)
        return (first + examples, ids) if is_exact else None

    blocks: list[Any] = map_ranges(encode, len(values), _LABELS_PER_BLOCK)
    if None in blocks:
        return None
    examples = np.concatenate([own for own, _ in blocks])
    classes, codes = np.unique(values[examples], return_inverse=True)
    by_block = np.split(codes, np.cumsum([len(own) for own, _ in blocks[:-1]], dtype=int))
    parts = [own[ids] for own, (_, ids) in zip(by_block, blocks, strict=True)]
    return Labels(classes, np.concatenate(parts, dtype=np.int64))


def _encode_objects(values: list | NDArray, name: str) -> Labels:
    items = values.tolist() if isinstance(values, np.ndarray) else values
    try:
        distinct = dict.fromkeys(items)
    except TypeError:
        index = next((i for i, item in enumerate(items) if item.__hash__ is None), 0)
        raise ValueError(
            f"Unknown label type: {name}[{index}] is a {type(items[index]).__name__}. Pass one "
            "string or whole number per sample."
        ) from None

    def first_index(label: object) -> int:
        return next(index for index, item in enumerate(items) if item is label)

    for label in distinct:
        if _is_missing(label):
            raise _missing(name, "NaN" if str(label) == "nan" else label, first_index(label))
        if isinstance(label, Real) and label % 1:
            raise _continuous(name, label, first_index(label))
    try:
        ordered = sorted(distinct)
    except TypeError:
        other = next((label for label in distinct if type(label) is not type(items[0])), items[0])
        raise TypeError(
            f"The labels cannot be put in order: {name}[0] is {items[0]!r} and "
            f"{name}[{first_index(other)}] is {other!r}. Pass only strings or only whole numbers."
        ) from None
    code_of = {label: code for code, label in enumerate(ordered)}
    codes = np.fromiter(map(code_of.__getitem__, items), np.int64, len(items))
    if isinstance(values, np.ndarray) and ordered and isinstance(ordered[0], str):
        return Labels(np.array(ordered, dtype=values.dtype), codes)
    return Labels(label_array(ordered), codes)


def label_array(labels: list) -> NDArray:
    """Labels in NumPy's own type where it gives each one back unchanged, else as objects."""
    if all(
        isinstance(label, Real | np.bool_)
        or (type(label) in (str, np.str_) and len(label) <= _MAX_PADDED_LABEL)
        for label in labels
    ):
        array = np.array(labels)
        whole = all(isinstance(label, int | np.integer) for label in labels)
        if array.tolist() == labels and not (whole and array.dtype.kind == "f"):
            return array
    return np.fromiter(labels, object, len(labels))


def _encode_indicator(values: NDArray, name: str) -> Labels:
    if values.dtype.kind == "V":
        raise ValueError(
            f"A two-dimensional {name} must hold 0 and 1, not records of {values.dtype}."
        )
    present = values == 1
    if not (valid := present | (values == 0)).all():
        row, column = np.argwhere(~valid)[0]
        raise ValueError(
            f"{name}[{row}, {column}] is {values[row, column]}, but a matrix of labels must hold "
            "only 0 and 1. Pass one label per sample, or the output of MultiLabelBinarizer."
        )
    return Labels(np.arange(values.shape[1]), np.ascontiguousarray(present))


def _recode(labels: Labels, classes: NDArray, name: str) -> Labels:
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    found = labels.classes.tolist()
    codes = np.array([code_of.get(label, -1) for label in found], np.int64)[labels.codes]
    if (codes < 0).any():
        index = int(np.argmin(codes))
        raise ValueError(
            f"{name}[{index}] is {found[labels.codes[index]]!r}, and such labels do not exist in "
            f"the initial classes {classes}. Name every class in the first call to partial_fit."
        )
    return Labels(classes, codes)
