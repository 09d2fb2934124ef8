"""Opening a saved model. A file can name the library's public models, and no other code."""

import os
from importlib import import_module
from typing import Any

from fastnlpml._checks import check_flag
from fastnlpml._storage import Saveable, SaveableValue, read_model, read_model_file

_PACKAGES = (
    *("align", "annotate", "classify", "linear", "lm", "naive_bayes"),
    *("parse", "retrieve", "sequence", "text", "words"),
)


def load(path: str | os.PathLike[str], verify: bool = True, mmap: bool | None = None) -> Any:
    """Open a model or a `Corpus` that ``save`` wrote. No code from the file is run.

    A damaged or truncated file, or one in a newer format, raises ``ValueError``.

    Parameters
    ----------
    verify : bool
        False skips the checksum, which reads the whole file, but never the checks of shapes and
        indices.
    mmap : bool, optional
        Whether to map the arrays, read-only, and not read them into memory. Processes then share
        one copy, which may be larger than memory, but the file must not be rewritten in place, as
        ``cp`` does. By default a model is read, and a Corpus is mapped except on Windows.

    Examples
    --------
    >>> import fastnlpml
    >>> path = getfixture("tmp_path") / "words.safetensors"
    >>> fastnlpml.text.CountVectorizer().fit(["one fish", "two fish"]).save(path)
    >>> fastnlpml.load(path).vocabulary_
    {'fish': 0, 'one': 1, 'two': 2}
    """
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"path must name the file to load; got {path!r:.60}.")
    path, verify = os.fspath(path), check_flag(verify, "verify")
    mmap = None if mmap is None else check_flag(mmap, "mmap")
    try:
        return read_model(*read_model_file(path, verify, mmap), _model_class)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        # Any but a plain ValueError comes from a field that is missing or of the wrong kind.
        reason = error if type(error) is ValueError else f"it is damaged ({error!r:.200})"
        raise ValueError(f"Cannot load {path}: {str(reason).rstrip('.')}.") from error


def _model_class(name: str) -> Any:
    package, _, own = name.partition(".")
    if package in _PACKAGES and own in (module := import_module(f"fastnlpml.{package}")).__all__:
        kind = getattr(module, own)
        if isinstance(kind, type) and issubclass(kind, Saveable | SaveableValue):
            return kind
    raise ValueError(f"it holds a {name!r:.80}, which this release lacks. Upgrade fastnlpml")
