"""How a class joins the model file: it declares its fitted state, and checks it on the way back."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any, Self

import numpy as np

from fastnlpml._storage.model_file import write_model_file
from fastnlpml._storage.pickling import Picklable
from fastnlpml._storage.saved_values import Decoder, Encoder

_MEMBERS = {"FeatureUnion": "transformer_list", "Pipeline": "steps"}  # scikit-learn's


class Record:
    """Fields from a file, which nothing may trust. Each accessor checks what it returns.

    Those of a pickle are ``trusted``: it can run any code, and may hold parts that a file cannot.
    """

    def __init__(self, fields: Any, place: str, trusted: bool = False) -> None:
        self.place, self.trusted = place, trusted
        self.require(isinstance(fields, dict), "is not a set of fields")
        self.fields: dict[str, Any] = fields

    def require(self, condition: Any, fault: str) -> None:
        if not (self.trusted or condition):
            raise ValueError(f"it is damaged: {self.place} {fault}")

    def value(self, name: str, kind: Any = object) -> Any:
        self.require(name in self.fields, f"has no {name}")
        self.require(isinstance(self.fields[name], kind), f"has a {name} of the wrong type")
        return self.fields[name]

    def has(self, name: str) -> bool:
        return self.fields.get(name) is not None

    def record(self, name: str) -> "Record":
        return Record(self.value(name), f"{self.place}.{name}", self.trusted)

    def records(self, name: str) -> list["Record"]:
        place = f"{self.place}.{name}"
        return [Record(fields, place, self.trusted) for fields in self.value(name, list)]

    def integer(self, name: str, low: int = 0, high: int = 2**62) -> int:
        value = self.value(name, int)
        self.require(low <= value <= high, f"has a {name} that is out of range")
        return int(value)

    def array(
        self, name: str, dtype: Any, *shape: int | None, below: int | None = None
    ) -> np.ndarray:
        """A C-contiguous array, with None for any length. Floats must be finite.

        With ``below``, its values must be indices into something of that length.
        """
        array = self.value(name, np.ndarray)
        if self.trusted:
            return np.require(array, requirements=["C", "A", "E"])
        fits = array.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, array.shape, strict=True)
        )
        self.require(
            fits and dtype in (None, array.dtype.type), f"has a {name} of the wrong shape or type"
        )
        if array.size and below is not None:
            in_range = array.max() < below and (array.dtype.kind == "u" or array.min() >= 0)
            self.require(in_range, f"has an index out of range in {name}")
        if array.dtype.kind == "f":
            self.require(np.isfinite(array).all(), f"has NaN or infinity in {name}")
        return np.ascontiguousarray(array)

    def offsets(self, name: str, n_rows: int | None, n_entries: int) -> np.ndarray:
        """Where each row of a ragged array begins."""
        offsets = self.array(name, np.int64, None if n_rows is None else n_rows + 1)
        spans_all = len(offsets) and offsets[0] == 0 and offsets[-1] == n_entries
        self.require(spans_all and (offsets[1:] >= offsets[:-1]).all(), f"has {name} out of order")
        return offsets


class Saveable(Picklable):
    """An estimator that `save` writes and `fastnlpml.load` reads.

    Its parameters are saved as they are. A subclass lists in ``_saved_attributes`` those that it
    checks whenever it uses them, and extends ``_saved_state`` and ``_restore`` with the rest.
    The same state serves its pickles.
    """

    _saved_attributes: tuple[str, ...] = ()

    def save(self, path: Any) -> None:
        """Write this fitted model to one file, atomically. `fastnlpml.load` reads it back."""
        self._check_can_save()
        write_model(self, path, {})

    def __sklearn_is_fitted__(self) -> bool:
        # scikit-learn's rule, on a copy of the names: another thread may add a cache meanwhile.
        return any(name.endswith("_") and not name.startswith("__") for name in list(vars(self)))

    def _check_can_save(self) -> None:
        from sklearn.utils.validation import check_is_fitted  # a Corpus needs no scikit-learn

        check_is_fitted(self)

    def _saved_state(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self._saved_attributes if name in vars(self)}

    def _restore(self, state: Record) -> None:
        known = (name for name in self._saved_attributes if name in state.fields)
        self.__dict__.update({name: state.fields[name] for name in known})

    def _pickled_state(self) -> dict[str, Any] | None:
        return self._saved_state() if self.__sklearn_is_fitted__() else None

    def _unpickle(self, state: dict[str, Any]) -> None:
        self._restore(Record(state, type(self).__name__, trusted=True))

    def _saved_fields(self: Any) -> dict[str, Any]:
        fitted = self.__sklearn_is_fitted__()
        return {**self.get_params(deep=False), "fitted": self._saved_state() if fitted else None}

    @classmethod
    def _from_saved(cls, record: Record) -> Self:
        model = cls(**{name: value for name, value in record.fields.items() if name != "fitted"})
        if record.has("fitted"):
            model._restore(record.record("fitted"))
        return model


class SaveableValue(Picklable):
    """A value with no parameters or fit, which gives its ``_saved_fields`` and ``_from_saved``."""

    def _pickled_state(self: Any) -> dict[str, Any] | None:
        return self._saved_fields()

    def _unpickle(self: Any, state: dict[str, Any]) -> None:
        vars(self).update(vars(self._from_saved(Record(state, type(self).__name__, trusted=True))))


def saved_attributes(model: Saveable) -> tuple[str, ...]:
    """The names of the attributes that a model saves as they are."""
    return model._saved_attributes


def write_model(model: Saveable, path: Any, extra_arrays: dict[str, np.ndarray]) -> None:
    encoder = Encoder(_describe)
    document = encoder.encode(model, type(model).__name__)
    write_model_file(path, document, encoder.arrays | extra_arrays)


def read_model(document: Any, arrays: dict[str, np.ndarray], class_of: Callable[[str], Any]) -> Any:
    """The model in a file's contents. ``class_of`` gives the class of a public name."""

    def build(name: str, fields: Any) -> Any:
        package, _, kind = name.partition(".")
        if package == "pipeline" and kind in _MEMBERS:
            return _pipeline(kind, Record(fields, kind).fields)
        return class_of(name)._from_saved(Record(fields, kind))

    if not isinstance(model := Decoder(arrays, build).decode(document), Saveable):
        raise ValueError("it holds no model")
    model._check_can_save()  # only a part of a model is ever saved unfitted
    return model


def _pipeline(kind: str, fields: dict[str, Any]) -> Any:
    kept = ("transformer_weights", "verbose_feature_names_out", _MEMBERS[kind])
    for _, own in fields[_MEMBERS[kind]]:
        if not (hasattr(own, "transform") or own in ("drop", "passthrough")):
            raise ValueError(f"it is damaged: a {kind} holds what is not a transformer")
    options = {key: value for key, value in fields.items() if key in kept}
    return getattr(import_module("sklearn.pipeline"), kind)(**options)


def _describe(value: Any) -> tuple[str, dict[str, Any]] | None:
    """The public name and fields of one of this library's objects. A user's subclass is code."""
    library, _, rest = type(value).__module__.partition(".")
    if (library, rest) == ("sklearn", "pipeline"):  # whose only state is in their members
        return f"pipeline.{type(value).__name__}", value.get_params(deep=False)
    if library != "fastnlpml" or not hasattr(value, "_saved_fields") or isinstance(value, type):
        return None
    for name in vars(value):
        if inspect.isfunction(getattr(type(value), name, None)):
            raise ValueError(f"Cannot save {type(value).__name__}: its method {name} was replaced.")
    return f"{rest.partition('.')[0]}.{type(value).__name__}", value._saved_fields()
