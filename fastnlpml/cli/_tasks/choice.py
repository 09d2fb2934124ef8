"""The task of a saved model."""

from importlib import import_module
from types import ModuleType
from typing import Any

from sklearn.base import ClassifierMixin
from sklearn.utils import get_tags

from fastnlpml.cli._saved import open_model

_TASKS = {
    **dict.fromkeys(("TextClassifier", "NeuralBagClassifier"), "classify"),
    **dict.fromkeys(("CRF", "PerceptronTagger", "GreedyTagger", "HMMTagger"), "tag"),
    "Segmenter": "segment",
    "NgramLM": "lm",
}


def open_task(path: str) -> tuple[ModuleType, Any, dict[str, str]]:
    """The task's module, the model, and the flags that it was trained with."""
    model, notes = open_model(path)
    kind = type(model).__name__
    if kind not in _TASKS and not isinstance(model, ClassifierMixin):
        raise ValueError(
            f"{path} holds a {kind}, which only Python can use. The command line takes these: "
            f"{', '.join(_TASKS)}."
        )
    # A wrapper, such as HierarchicalClassifier, takes texts if what it wraps does.
    if kind not in _TASKS and not get_tags(model).input_tags.string:
        raise ValueError(
            f"{path} holds a {kind} of a matrix, with no vectorizer to make one from texts. In "
            f"Python, fit and save TextClassifier(classifier={kind}(...)) instead."
        )
    task = _TASKS.get(kind, "classify")
    if task == "classify" and not hasattr(model, "classes_"):
        raise ValueError(f"{path} learnt from pairs, so it has no labels. Train it with fit.")
    return import_module(f"fastnlpml.cli._tasks.{task}"), model, notes
