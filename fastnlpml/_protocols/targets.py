"""Labels for texts: one each, or a list of them each."""

from collections.abc import Iterator, Set
from itertools import chain
from typing import Any

import numpy as np

from fastnlpml._arrays import Labels, encode_labels


def read_targets(labels: Any) -> tuple[Any, bool]:
    """Labels in a form that can be indexed, and whether each text has a list of them."""
    if isinstance(labels, Iterator):
        labels = list(labels)
    elif type(labels).__module__.startswith("pyarrow"):
        labels = labels.to_pylist()
    elif len(getattr(labels, "shape", ())) == 1 and hasattr(labels, "to_list"):
        labels = labels.to_list()
    if not (_is_column(labels) and len(labels) and _is_list(labels[0])):
        return labels, False
    for index, own in enumerate(labels):
        if not _is_list(own):
            raise ValueError(
                f"labels[0] is a list, but labels[{index}] is {own!r}. Pass lists alone."
            )
    return labels, True


def encode_targets(labels: Any, classes: np.ndarray | None = None) -> tuple[Labels, bool]:
    """The encoded labels, and whether they came as lists. Lists become an indicator matrix."""
    labels, as_lists = read_targets(labels)
    if not as_lists:
        if _is_column(labels) and not len(labels):
            raise ValueError("There are no labels. Pass at least one labelled text.")
        return encode_labels(labels, classes=classes, indicator=True, name="labels"), False
    if not (flat := list(chain.from_iterable(labels))) and classes is None:
        raise ValueError("Every list of labels is empty, so there is nothing to learn.")
    classes, codes = encode_labels(flat, classes=classes, name="the flattened labels")
    are_bits = len(classes) <= 2 and {*classes.tolist()} <= {0, 1} and len(labels[0]) > 1
    if are_bits and len({*map(len, labels)}) == 1 and flat != [0, 1] * len(labels):
        raise ValueError(
            "The labels are lists of 0s and 1s, all as long as each other. List the labels that "
            "each text has, as in [0, 2] for [1, 0, 1], or pass a NumPy matrix."
        )
    present = np.zeros((len(labels), len(classes)), bool)
    present[np.repeat(np.arange(len(labels)), list(map(len, labels))), codes] = True
    return Labels(classes, present), True


def all_classes(classes: list[np.ndarray]) -> np.ndarray:
    return encode_labels([label for some in classes for label in some.tolist()]).classes


def check_one_label_per_text(n_texts: int, n_labels: int) -> None:
    if n_texts != n_labels:
        raise ValueError(
            f"There are {n_texts:,} texts and {n_labels:,} labels. Pass one for each text."
        )


def _is_column(labels: Any) -> bool:
    return isinstance(labels, list | tuple) or getattr(labels, "ndim", 0) == 1


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | Set | np.ndarray)
