"""Part-of-speech tagging: an example is a sentence's words, and a tag for each."""

import argparse
from pathlib import Path

from common import column, documents_of_sentences, most_frequent_tags

from fastnlpml import stats
from fastnlpml.io import read_conllu
from fastnlpml.sequence import PerceptronTagger

FORM, UPOS = 1, 3


def evaluate(folder, train_size=None):
    train = read_conllu(folder / "train.conllu*")[:train_size]
    test = read_conllu(folder / "test.conllu*")
    words, tags, test_words = column(train, FORM), column(train, UPOS), column(test, FORM)

    systems = {
        "most frequent tag": most_frequent_tags(words, tags, test_words, unseen="NOUN"),
        "PerceptronTagger": PerceptronTagger(features="pos").fit(words, tags).predict(test_words),
    }
    groups = documents_of_sentences(folder / "test.conllu*")
    gold = column(test, UPOS)
    return stats.compare("token_accuracy", gold, systems, groups=groups, random_state=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train.conllu and test.conllu")
    parser.add_argument("--train-size", type=int, help="train on only this many sentences")
    result = evaluate(**vars(parser.parse_args()))
    print(result)
