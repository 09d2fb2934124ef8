"""The task of a saved model."""

from importlib import import_module
from types import ModuleType
from typing import Any

from fastnlpml.cli.saved import open_model

_TASKS = {
    "TextClassifier": "classify",
    **dict.fromkeys(("CRF", "PerceptronTagger", "GreedyTagger", "HMMTagger"), "tag"),
    "Segmenter": "segment",
}


def open_task(path: str) -> tuple[ModuleType, Any, dict[str, str]]:
    """The task's module, the model, and the flags that it was trained with."""
    model, notes = open_model(path)
    if (kind := type(model).__name__) not in _TASKS:
        raise ValueError(
            f"{path} holds a {kind}, which only Python can use. The command line takes these: "
            f"{', '.join(_TASKS)}."
        )
    return import_module(f"fastnlpml.cli.tasks.{_TASKS[kind]}"), model, notes
