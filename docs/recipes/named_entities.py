"""Named entities: an example is a sentence's words, and a tag for each that marks the spans."""

import argparse
from pathlib import Path

from common import column, most_frequent_tags

from fastnlpml import stats
from fastnlpml.io import read_conll
from fastnlpml.sequence import PerceptronTagger


def evaluate(folder, train_size=None):
    train = read_conll(folder / "train.conll*")[:train_size]
    test = read_conll(folder / "test.conll*")
    words, tags, test_words = column(train, 0), column(train, -1), column(test, 0)

    tagger = PerceptronTagger(features="ner", scheme="bio").fit(words, tags)
    systems = {
        "most frequent tag": most_frequent_tags(words, tags, test_words, unseen="O"),
        "PerceptronTagger": tagger.predict(test_words),
    }
    return stats.compare("span_f1", column(test, -1), systems, random_state=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train.conll and test.conll")
    parser.add_argument("--train-size", type=int, help="train on only this many sentences")
    result = evaluate(**vars(parser.parse_args()))
    print(result)
