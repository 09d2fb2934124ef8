"""Word senses: a classifier for each word, and an example for each of its occurrences."""

import argparse
import json
from pathlib import Path

from sklearn.dummy import DummyClassifier

from fastnlpml import selection, stats
from fastnlpml.classify import TextClassifier
from fastnlpml.io import read_texts
from fastnlpml.linear import LinearSVC
from fastnlpml.text import CountVectorizer


def describe(tokens, tags, position):
    """Spell an occurrence out as a text of features: its context, then its neighbours."""
    words, tags = dict(enumerate(tokens, -position)), dict(enumerate(tags, -position))
    features = list(tokens)
    for offset in range(-2, 3):
        features += [f"word{offset}={words.get(offset)}", f"tag{offset}={tags.get(offset)}"]
    for left, right in [(-2, -1), (-1, 1), (1, 2)]:
        features.append(f"words{left},{right}={words.get(left)}|{words.get(right)}")
    return " ".join(features)


def evaluate(path):
    rows = [json.loads(line) for line in read_texts(path, format="lines", label=None).texts]
    texts = [describe(row["tokens"], row["tags"], row["position"]) for row in rows]
    senses = [row["sense"] for row in rows]

    vectorizer = CountVectorizer(tokenizer="whitespace", binary=True)
    models = {
        "most frequent sense": DummyClassifier(),
        "LinearSVC": TextClassifier(vectorizer, LinearSVC(C=0.1)),
    }
    systems = {
        name: selection.cross_validate(model, texts, senses, cv=10).predictions
        for name, model in models.items()
    }
    return stats.compare("accuracy", senses, systems, random_state=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a file for each word, such as line.jsonl")
    folder = parser.parse_args().folder
    paths = sorted(folder.glob("*.jsonl*")) or parser.error(f"{folder} has no .jsonl file")
    results = {path.name.partition(".")[0]: evaluate(path) for path in paths}
    for word, result in results.items():
        print(word, result, sep="\n", end="\n\n")
