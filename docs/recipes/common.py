"""What the tagging recipes share: columns, documents and a baseline."""

from collections import Counter, defaultdict
from itertools import chain

from fastnlpml.io import read_texts


def column(sentences, index):
    return [[token[index] for token in sentence] for sentence in sentences]


def documents_of_sentences(path):
    """Name each sentence's document, from comments such as ``# sent_id = reviews-12-0003``."""
    lines = read_texts(path, format="lines", label=None).texts
    return [line.split()[-1].rpartition("-")[0] for line in lines if line.startswith("# sent_id")]


def most_frequent_tags(sentences, tags, new_sentences, unseen):
    """Give each new token the tag that it had most often in training."""
    counts = defaultdict(Counter)
    for token, tag in zip(chain(*sentences), chain(*tags), strict=True):
        counts[token][tag] += 1
    best = {token: seen.most_common(1)[0][0] for token, seen in counts.items()}
    return [[best.get(token, unseen) for token in sentence] for sentence in new_sentences]
