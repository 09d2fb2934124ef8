"""Reading JSON Lines, beside pandas."""

import pandas as pd

from benchmarks import data
from fastnlpml.io import read_texts


def test_json_lines(job, tmp_path):
    texts, labels = data.labelled("imdb", "train")
    path = tmp_path / "reviews.jsonl"
    pd.DataFrame({"text": texts, "label": labels}).to_json(path, orient="records", lines=True)
    job(
        "Reading IMDB from JSON Lines",
        ours=lambda: read_texts(path).texts,
        peers={"pandas read_json": lambda: pd.read_json(path, lines=True)["text"].tolist()},
        check=lambda ours, theirs: ours == theirs,
    )
