"""The STS benchmark, and how well vectors follow its scores."""

import csv
import functools
import io

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics.pairwise import paired_cosine_distances

from tests import corpora


@functools.cache
def stsb(split, lowest_score=0):
    """The first sentences, the second ones and their scores from 0 to 5."""
    rows = csv.reader(io.StringIO(corpora.read(f"stsb/{split}.csv.xz"), newline=""))
    first, second, scores = zip(
        *(row for row in rows if float(row[2]) >= lowest_score), strict=True
    )
    return list(first), list(second), np.array(scores, float)


def rank_correlation(model, split):
    first, second, scores = stsb(split)
    distances = paired_cosine_distances(model.transform(first), model.transform(second))
    return spearmanr(-distances, scores).statistic
