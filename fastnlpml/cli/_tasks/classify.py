"""A label, or a list of labels, for each text."""

import pickle
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any

import numpy as np

import fastnlpml
from fastnlpml._threads import progress_bar
from fastnlpml.cli._console import counted, json_line, note, warn
from fastnlpml.cli._data import Data, batched
from fastnlpml.cli._labels import (
    all_spelled,
    as_in_gold,
    as_lists_if_any,
    distinct,
    is_list,
    mapped,
    some,
    spelled,
    warn_of_twins,
)
from fastnlpml.cli._saved import Saved
from fastnlpml.cli._tasks import Trained, apply_settings

NAME, ITEM, KINDS = "classify", "text", ("labels", "probabilities")
BATCH_SIZE = 5000
FEW_CLASSES = 50  # beyond this, each should have a few texts
MOST_IN_MEMORY = 64_000_000  # bytes of text
MOST_FIT_BYTES = 1_400_000_000
MOST_CLASSES_ON_DISK = 256  # with more, there is room for few terms
SPOOLED_CHARACTERS = 1 << 15  # in a batch

_NAMES = {"logistic": "logistic regression", "naive-bayes": "naive Bayes", "svm": "a linear SVM"}
_PENALTIES = {"penalty", "l1_ratio", "alpha"}  # on disk, the solver takes the default L2 alone
_NO_PROBABILITIES = "This model gives no probabilities."


def train(
    source: Data,
    settings: dict[str, Any],
    folder: Any,
    classifier: str = "logistic",
    device: str = "cpu",
) -> Trained:
    batches = _labelled(source, None)
    batches = chain([next(batches)], batches)
    if classifier == "naive-bayes":
        model, n_texts = _stream_naive_bayes(source, batches, settings)
    else:
        # A misspelt setting is refused before a long read.
        model = _new_model(classifier, settings, device)
        is_l2 = not _PENALTIES & settings.keys() and settings.get("C") != np.inf
        may_stream = classifier == "logistic" and device == "cpu" and is_l2
        n_texts = _fit(model, source, batches, folder if may_stream else None)
    warn_of_twins(model.classes_.tolist(), source.name)
    if lists := [one for one in map(str, model.classes_) if re.fullmatch(r"\[['\"].*\]", one)]:
        warn(f"{some(lists, 1)} is text, so it is one label. Save lists as JSON Lines or Parquet.")
    classes = counted(len(model.classes_), "class")
    return model, source.notes(), f"{_NAMES[classifier]} on {counted(n_texts, 'text')} in {classes}"


def _labelled(source: Data, saved: Saved | None) -> Iterator[tuple[list[str], list[Any]]]:
    for pairs in batched(source.labelled(saved), BATCH_SIZE, lambda pair: len(pair[0])):
        yield [text for text, _ in pairs], [label for _, label in pairs]


def _new_model(classifier: str, settings: dict[str, Any], device: str) -> Any:
    """Default parts get only their settings, so that the data still chooses the rest."""
    new = fastnlpml.classify.TextClassifier
    vectorizer, learner = new().__new_parts__([], 2)
    learner = fastnlpml.linear.LinearSVC() if classifier == "svm" else learner
    apply_settings(settings, vectorizer, learner)
    of_terms = {name: value for name, value in vectorizer.get_params().items() if name in settings}
    if classifier == "svm":
        return new(of_terms or None, learner)
    rest = {name: getattr(learner, name) for name in settings if name not in of_terms}
    return new(of_terms or None, rest | ({} if device == "cpu" else {"device": device}) or None)


class _Spool(Sequence[Any]):
    """Texts and labels in a file, in small batches that can be read in any order."""

    def __init__(self, folder: Any, stack: ExitStack, respell: Callable[[Any], Any]) -> None:
        note(f"To save memory, training uses temporary files in {folder}, and may drop rare terms.")
        self._file = stack.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        self._starts, self._respell = list[int](), respell

    def take(self, batches: list[Any]) -> None:
        for texts, labels in batches:
            size = 1 + SPOOLED_CHARACTERS * len(texts) // (1 + sum(map(len, texts)))
            for at in range(0, len(texts), size):
                self._starts.append(self._file.tell())
                pickle.dump((texts[at : at + size], labels[at : at + size]), self._file)
        batches.clear()

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        self._file.seek(self._starts[index])
        texts, labels = pickle.load(self._file)
        return texts, self._respell(labels)


def _fit(model: Any, source: Data, batches: Iterator[Any], folder: Any) -> int:
    """In memory or, given a folder for it, on disk if the texts or their fit are too large."""
    held, size, n_texts, as_lists, spool = list[Any](), 0, 0, False, None
    typed: dict[tuple[type, Any], Any] = {}  # 1 and True are two labels

    def respell(labels: list[Any]) -> list[Any]:
        """Labels of one form and type, where a file has both 1 and "1"."""
        labels = [one if is_list(one) else [one] for one in labels] if as_lists else labels
        return labels if len(kinds) == 1 else mapped(_as_text, labels)

    with ExitStack() as stack:
        with progress_bar(True, "Reading") as advance:
            for texts, labels in batches:
                held.append((texts, labels))
                as_lists = as_lists or list in set(map(type, labels))
                flat = (x for one in labels for x in (one if is_list(one) else [one]))
                typed.update({(type(one), one): one for one in flat})
                n_texts += len(texts)
                size += 0 if spool else len("".join(texts).encode(errors="replace"))
                if folder and size > MOST_IN_MEMORY:
                    _check_classes(source, typed.values(), n_texts)
                    (spool := spool or _Spool(folder, stack, respell)).take(held)
                advance(len(texts))
        kinds = {kind for kind, _ in typed}
        classes = distinct(respell([*typed.values()]))
        _check_classes(source, classes, n_texts, needs_two=not as_lists)
        texts, labels = ([x for batch in held for x in batch[side]] for side in (0, 1))
        if folder and held and _is_too_large(texts, size, len(classes)):
            if len(classes) <= MOST_CLASSES_ON_DISK or _row_bytes(size, n_texts) > MOST_FIT_BYTES:
                (spool := _Spool(folder, stack, respell)).take(held)
                texts = labels = []
            elif "max_features" not in (model.vectorizer or ()):
                note("To save memory, training keeps the commonest million terms.")
                model.set_params(vectorizer__max_features=1_000_000)
        if spool:
            model.__fit_batches__(spool, np.array(sorted(classes)), as_lists, folder, True)
        else:
            model.fit(texts, respell(labels), progress=True)
    return n_texts


def _row_bytes(size: int, n_texts: int) -> int:
    """What a fit of many classes holds, however few terms it keeps."""
    return 20 * size + 700 * n_texts


def _is_too_large(texts: list[str], size: int, n_classes: int) -> bool:
    """Whether a fit in memory may pass `MOST_FIT_BYTES`. The bytes for each thing are measured."""
    from fastnlpml._arrays import MOST_DENSE_CLASSES

    if n_classes > MOST_DENSE_CLASSES:
        per_term, rest = 165, _row_bytes(size, len(texts))
    else:
        per_term, rest = 165 + 18 * n_classes, 35 * n_classes * len(texts)
    if rest + per_term * size / 4 <= MOST_FIT_BYTES:  # no text has so many terms
        return False
    vectorizer, _ = fastnlpml.classify.TextClassifier().__new_parts__([], 2)
    n_terms = 8**0.9 * len(vectorizer.fit(["a", *texts[::8]]).idf_)  # Heaps' law
    return rest + per_term * n_terms > MOST_FIT_BYTES


def _stream_naive_bayes(
    source: Data, batches: Iterator[Any], settings: dict[str, Any]
) -> tuple[Any, int]:
    """Single tokens only, since pairs would make the vocabulary grow with the data."""
    vectorizer = fastnlpml.text.CountVectorizer(tokenizer="pieces")
    if settings.get("analyzer", "word") not in ("word", "subwords") or "token_pattern" in settings:
        vectorizer.set_params(tokenizer=None)  # it gives way to another way of cutting
    apply_settings(settings, vectorizer, learner := fastnlpml.naive_bayes.MultinomialNB())
    model = fastnlpml.classify.TextClassifier(vectorizer, learner)
    n_texts, classes = 0, set[Any]()
    with progress_bar(True, "Training") as advance:
        for texts, labels in batches:
            if any(map(is_list, labels)):
                raise ValueError(
                    f"{source.name} has lists of labels, and naive Bayes takes one label per text. "
                    "Pass --classifier logistic."
                )
            labels = labels if len(set(map(type, labels))) == 1 else mapped(_as_text, labels)
            labels = _like(labels, classes)
            classes.update(labels)
            _check_classes(source, classes, n_texts := n_texts + len(texts))
            model.partial_fit(texts, labels)
            advance(len(texts))
    _check_classes(source, classes, n_texts, needs_two=True)
    return model, n_texts


def _as_text(label: Any) -> Any:
    return label if isinstance(label, str) else spelled(label)


def _like(labels: list[Any], earlier: set[Any]) -> list[Any]:
    """A batch's labels in the type of the earlier ones, since files may differ in it."""
    if not earlier or (kind := type(next(iter(earlier)))) is type(labels[0]):
        return labels
    if kind is str:
        return all_spelled(labels)
    known = {spelled(label): label for label in earlier}
    return [known.get(spelled(label), label) for label in labels]


def _check_classes(source: Data, classes: Any, n_texts: int, needs_two: bool = False) -> None:
    if needs_two and len(classes) < 2:
        problem = f"Every text in {source.name} has the label {some(classes)}"
        raise ValueError(f"{problem}, so there is nothing to tell apart. Check --label.")
    # A column of texts or ids, taken for labels, would fill the memory with weights.
    if len(classes) > max(FEW_CLASSES, 0.8 * n_texts):
        raise ValueError(
            f"{source.name} has {len(classes):,} different labels for {n_texts:,} texts, such as "
            f"{some(classes, 2)}. Check that --text and --label name the right columns."
        )


def predict(
    saved: Saved, source: Data, batch_size: int, as_json: bool, top: int | None = None
) -> Iterator[list[str]]:
    """A list of labels is a JSON array, so that an empty one still has its line."""
    for texts in batched(source.texts(saved), batch_size):
        model = saved.model
        if top:
            labels, rows = (part.tolist() for part in _likeliest(model, texts, top))
            names = all_spelled(labels)
        else:
            labels, rows = _predict(model, texts), []
            if as_json and hasattr(model, "predict_proba"):
                rows = model.predict_proba(texts).tolist()
                names = [all_spelled(model.classes_.tolist())] * len(rows)
        if not as_json:
            yield [json_line(label) if is_list(label) else spelled(label) for label in labels]
            continue
        records = [{"label": label} for label in labels]
        for at, row in enumerate(rows):
            records[at]["probabilities"] = dict(zip(names[at], row, strict=True))
        yield [*map(json_line, records)]


def columns(
    saved: Saved,
    top: int | None = None,
    keep: list[str] | None = None,
    min_probability: float | None = None,
) -> tuple[tuple[str, ...], Callable[[Any], Any]]:
    """A row is kept by its likeliest label or, where texts have several, by any of them."""
    import pyarrow as pa

    classes = np.asarray((model := saved.model).classes_)
    kind, wanted = pa.array(classes.tolist()).type, _named(keep or [], classes)
    has_lists, has_proba = is_list(_predict(model, [""])[0]), hasattr(model, "predict_proba")
    if min_probability is not None and not has_proba:
        raise ValueError(f"{_NO_PROBABILITIES} Drop --min-probability.")
    position = {label: at for at, label in enumerate(classes.tolist())}

    def label(texts: Any) -> Any:
        # Flat: text i has labels[offsets[i]:offsets[i + 1]], and they have `rows` equal to i.
        if top or (has_proba and not has_lists and hasattr(model, "predict_top")):
            labels, proba = _likeliest(model, texts, top or 1)
            offsets = np.arange(len(texts) + 1) * labels.shape[1]
            labels, proba = labels.ravel(), proba.ravel()
            rows, judged = np.arange(len(texts)), offsets[:-1]
        else:
            found = [one if has_lists else [one] for one in _predict(model, texts)]
            offsets = np.cumsum([0, *map(len, found)])
            indices = np.array([position[one] for own in found for one in own], int)
            rows, judged = np.arange(len(texts)).repeat(np.diff(offsets)), np.arange(len(indices))
            labels, proba = classes[indices], np.full(len(indices), np.nan)
            if has_proba:
                proba = model.predict_proba(texts)[rows, indices]
        kept = None
        if keep or min_probability is not None:
            passes = np.isin(labels[judged], wanted) if keep else np.ones(len(judged), bool)
            passes &= proba[judged] >= min_probability if min_probability else True
            kept = np.bincount(rows[passes], minlength=len(texts)) > 0
        added = [pa.array(labels, kind), pa.array(proba, "double", from_pandas=True)]
        if top or has_lists:
            added = [pa.ListArray.from_arrays(offsets.astype(np.int32), one) for one in added]
        return added, kept

    return ("predicted", "probability"), label


def _named(names: list[str], classes: np.ndarray) -> np.ndarray:
    """The classes that ``--keep`` names. A misspelt one would drop every row."""
    known = all_spelled(classes.tolist())
    names = [name if name in known else name.removeprefix("__label__") for name in names]
    if unknown := set(names) - set(known):
        raise ValueError(f"The model has no label {some(unknown)}. It has {some(known, 20)}.")
    return classes[np.isin(known, names)]


def _likeliest(model: Any, texts: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
    from fastnlpml._arrays import top_classes

    if not hasattr(model, "predict_proba"):
        raise ValueError(f"{_NO_PROBABILITIES} Drop --top.")
    if hasattr(model, "predict_top"):
        return model.predict_top(texts, k)
    indices = top_classes(proba := model.predict_proba(texts), k)
    return np.asarray(model.classes_)[indices], np.take_along_axis(proba, indices, axis=1)


def _predict(model: Any, texts: Any) -> list[Any]:
    predicted = model.predict(texts)
    if getattr(predicted, "ndim", 1) == 2:  # it learnt from an indicator matrix
        return [model.classes_[row != 0].tolist() for row in predicted]
    return predicted if isinstance(predicted, list) else predicted.tolist()


def answers(saved: Saved, source: Data, kinds: set[str]) -> tuple[list[Any], dict[str, Any]]:
    """The gold labels, and the model's output for each kind of metric. No text is kept."""
    gold, predicted, probabilities = [], [], []
    batches = _labelled(source, saved)
    batches, model = chain([next(batches)], batches), saved.model
    own = all_spelled(model.classes_.tolist())
    if "probabilities" in kinds and not hasattr(model, "predict_proba"):
        raise ValueError(f"{_NO_PROBABILITIES} Score its labels, as with accuracy.")
    with progress_bar(True, "Predicting") as advance:
        for texts, labels in batches:
            gold += all_spelled(labels)
            predicted += all_spelled(_predict(model, texts))
            if "probabilities" in kinds:
                probabilities += model.predict_proba(texts).tolist()
            advance(len(texts))
    gold, predicted = as_lists_if_any(gold, predicted)
    columns = as_in_gold(gold, own, "the model")
    if columns != own:
        predicted = mapped(dict(zip(own, columns, strict=True)).get, predicted)
    if unknown := distinct(gold) - set(columns):
        n_labels = counted(len(unknown), "label")
        warn(f"The model never learnt {n_labels} of {source.name}: {some(unknown)}.")
    names = ["micro_f1", "macro_f1", "accuracy"] if is_list(gold[0]) else ["accuracy", "macro_f1"]
    outputs = {"labels": predicted, "probabilities": probabilities}
    return gold, outputs | {"columns": columns, "metrics": names}
