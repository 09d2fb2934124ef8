"""Writing and reading ARPA files."""

import tempfile
from pathlib import Path

from fastnlpml.lm import NgramLM


def run(texts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.arpa")
        NgramLM(order=3, smoothing="witten_bell").fit(texts).to_arpa(path)
        NgramLM.from_arpa(path)
