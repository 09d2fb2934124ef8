"""Word segmentation: an example is a list of words, and the text is those words run together."""

import argparse
from pathlib import Path

from fastnlpml import stats
from fastnlpml.io import read_texts
from fastnlpml.sequence import Segmenter


def longest_match(text, lexicon, max_length=8):
    """Cut off the longest known word, or else one character, until no text is left."""
    words = []
    while text:
        prefixes = (text[:length] for length in range(max_length, 1, -1))
        words.append(next((prefix for prefix in prefixes if prefix in lexicon), text[0]))
        text = text[len(words[-1]) :]
    return words


def evaluate(folder, train_size=None):
    lines = read_texts(folder / "199801.txt*", format="lines", label=None).texts
    paragraphs = [[token.rpartition("/")[0] for token in line.split()] for line in lines]
    boundary = len(paragraphs) * 9 // 10
    train, gold = paragraphs[:boundary][:train_size], paragraphs[boundary:]

    texts = ["".join(words) for words in gold]
    lexicon = {word for words in train for word in words}
    systems = {
        "longest match": [longest_match(text, lexicon) for text in texts],
        "Segmenter": Segmenter().fit(train).segment(texts),
    }
    return stats.compare("segmentation_f1", gold, systems, random_state=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds 199801.txt")
    parser.add_argument("--train-size", type=int, help="train on only this many paragraphs")
    result = evaluate(**vars(parser.parse_args()))
    print(result)
