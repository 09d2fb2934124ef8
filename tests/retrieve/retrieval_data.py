"""The Cranfield collection and the STS Benchmark."""

import csv
import functools
import io
import json

from tests import corpora


@functools.cache
def cranfield():
    """The abstracts, the queries, and each query's grades by the abstract's index."""
    documents, queries = (
        list(map(json.loads, corpora.lines(f"cranfield/{name}.jsonl.xz")))
        for name in ("docs", "queries")
    )
    index_of = {str(document["id"]): index for index, document in enumerate(documents)}
    grades = [{} for _ in queries]
    for query, _, document, grade in map(str.split, corpora.lines("cranfield/qrels.txt.xz")):
        grades[int(query) - 1][index_of[document]] = int(grade)
    return [row["text"] for row in documents], [row["text"] for row in queries], grades


@functools.cache
def stsb(split):
    """The first sentences, second sentences and scores of "train", "dev" or "test"."""
    rows = csv.reader(io.StringIO(corpora.read(f"stsb/{split}.csv.xz"), newline=""))
    first, second, scores = zip(*rows, strict=True)
    return list(first), list(second), list(map(float, scores))
