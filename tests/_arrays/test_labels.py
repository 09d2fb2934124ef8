import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils import compute_class_weight

from fastnlpml._arrays.labels import encode_labels
from fastnlpml._arrays.weights import check_sample_weight, class_weights


@pytest.mark.parametrize(
    "y",
    [
        ["b", "a", "b"],
        ["01", "1", "1.0"],
        ["a", "a\0", "x" * 1000],
        [3, -1, 3],
        [2**63, -1, 2**70],
        [2**63, -1],
        [True, False],
        [1.0, 0.0],
        [b"b", b"a\0"],
    ],
)
@pytest.mark.parametrize("container", [list, iter, lambda y: np.array(y, object)])
def test_labels_come_back_as_they_went_in(y, container):
    classes, codes = encode_labels(container(y), len(y))
    assert [(type(a), a) for a in classes[codes].tolist()] == [(type(a), a) for a in y]
    assert classes.tolist() == sorted(set(y))


@pytest.mark.parametrize("container", [np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
@pytest.mark.parametrize("y", [["b", "a", "b"], [7, 2, 7]])
def test_columns_of_other_libraries(container, y):
    classes, codes = encode_labels(container(y))
    assert (classes.tolist(), codes.tolist()) == (sorted(set(y)), [1, 0, 1])


@pytest.mark.parametrize(
    "y",
    [
        ["a", "b", None],
        ["a", "b", np.nan],
        ["a", "b", pd.NA],
        [1, 2, np.inf],
        np.array([1, 2, np.nan]),
        np.ma.array([1, 2, 3], mask=[0, 0, 1]),
        pd.Series([1, 2, None], dtype="Int64"),
        pl.Series(["a", "b", None]),
        pa.chunked_array([pa.array(["a", "b", None]).dictionary_encode()]),
        [1, 2, 2.5],
        np.array([1, 2, 2.5]),
        ["a", "b", ["c"]],
        ["a", "b", 3],
    ],
)
def test_a_bad_label_is_named_by_its_index(y):
    with pytest.raises((ValueError, TypeError), match=r"y\[2\] is"):
        encode_labels(y)


@pytest.mark.parametrize("y", ["ab", {"a", "b"}, 3])
def test_y_must_be_a_sequence(y):
    with pytest.raises(TypeError, match="a label per sample"):
        encode_labels(y)


def test_known_classes():
    assert encode_labels(["c", "a"], classes=["a", "b", "c"]).codes.tolist() == [2, 0]
    with pytest.raises(ValueError, match=r"y\[1\] is 'd'"):
        encode_labels(["c", "d"], classes=["a", "b", "c"])


@pytest.mark.parametrize("container", [list, np.array, sparse.csr_array, pd.DataFrame])
def test_indicator_matrix(container):
    y = [[0, 1], [1, 1], [0, 0]]
    labels = encode_labels(container(y), 3, indicator=True)
    assert labels.multilabel
    assert_array_equal(labels.codes, y)
    with pytest.raises(ValueError, match="1d array"):
        encode_labels(container(y))
    with pytest.raises(ValueError, match=r"y\[0, 1\] is 2"):
        encode_labels(container([[0, 2]]), indicator=True)


@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [0, 0], [1], [[1, 1]], ["a", "b"]])
def test_bad_sample_weights(weights):
    with pytest.raises(ValueError, match="weight"):
        check_sample_weight(weights, 2)


@pytest.mark.parametrize("choice", [None, "balanced", {"a": 3}, {"a": 3, "b": 2, "c": 1}])
def test_class_weights_equal_scikit_learns(choice):
    y, weights = np.array(list("abab")), np.array([1.0, 2, 3, 9])
    expected = compute_class_weight(choice, classes=np.unique(y), y=y, sample_weight=weights)
    assert_allclose(class_weights(choice, encode_labels(y), weights), expected)


@pytest.mark.parametrize("choice", ["even", {"A": 3}, {"a": -1}])
def test_bad_class_weights(choice):
    with pytest.raises(ValueError, match="class_weight"):
        class_weights(choice, encode_labels(["a", "b"]), np.ones(2))


@pytest.mark.parametrize("dtype", ["<U5", ">U5"])
def test_long_arrays_of_strings_are_encoded_as_lists_are(dtype):
    y = np.random.default_rng(0).choice(["", "b", "ab", "ba", "é猫", "a\0b"], 9000).astype(dtype)
    classes, codes = encode_labels(y[::2])
    assert classes.dtype == y.dtype
    assert classes.tolist() == sorted(set(y.tolist()))
    np.testing.assert_array_equal(classes[codes], y[::2])


def test_strings_with_one_hash_stay_apart(monkeypatch):
    monkeypatch.setattr("fastnlpml._arrays.labels._ODD", 1)
    assert encode_labels(np.array(["ba", "ab"] * 3000)).codes[:3].tolist() == [1, 0, 1]


def test_strings_in_several_blocks_that_each_lack_some_classes():
    y = np.repeat(["pear", "fig", "apple", "fig"], [20_000, 1, 20_000, 3])
    labels = encode_labels(y, len(y))
    assert labels.classes.tolist() == ["apple", "fig", "pear"]
    np.testing.assert_array_equal(labels.classes[labels.codes], y)
