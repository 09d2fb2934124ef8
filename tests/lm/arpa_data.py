"""Back-off models as dictionaries, scored by the definition of the ARPA format."""

import itertools
import math
import random

from fastnlpml.lm._tables import END, START, UNKNOWN

SMALL = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=2

\\1-grams:
-1.5\t<unk>\t-0.25
-99\t<s>\t-0.5
-0.75\t</s>
-0.5\ta\t-0.125
-0.625\tcafé

\\2-grams:
-0.375\t<unk> a
-0.25\t<s> a\t-0.0625
-0.3\ta café\t0.1

\\3-grams:
-0.1\t<s> a café
-0.2\ta café </s>

\\end\\
"""


def entries_of(text):
    """Each n-gram's log probability and back-off, from a file whose fields are tab-separated."""
    rows = [[*line.split("\t"), 0] for line in text.split("\n") if "\t" in line]
    return {tuple(row[1].split(" ")): (float(row[0]), float(row[2])) for row in rows}


def text_of(entries, order):
    sections = [
        [f"{p}\t{' '.join(ngram)}\t{b}\n" for ngram, (p, b) in entries.items() if len(ngram) == n]
        for n in range(1, order + 1)
    ]
    counts = "".join(f"ngram {n}={len(lines)}\n" for n, lines in enumerate(sections, 1))
    body = "".join(f"\n\\{n}-grams:\n{''.join(lines)}" for n, lines in enumerate(sections, 1))
    return f"\\data\\\n{counts}{body}\n\\end\\\n"


def random_entries(seed, order, words="abc", size=30):
    """Shuffled n-grams, many of whose prefixes and suffixes are missing."""
    rng = random.Random(seed)
    ngrams = [(word,) for word in ["<unk>", "<s>", "</s>", *words]]
    for n in range(2, order + 1):
        for _ in range(rng.randrange(size)):
            middle = rng.choices(words, k=n - 2)
            ngrams.append((rng.choice(["<s>", *words]), *middle, rng.choice(["</s>", *words])))
    rng.shuffle(ngrams)
    return {
        ngram: (round(rng.uniform(-3, -1), 5), round(rng.uniform(-1, 0), 5) * (len(ngram) < order))
        for ngram in ngrams
    }


def sentences_over(words, longest):
    return [list(s) for n in range(longest + 1) for s in itertools.product(words, repeat=n)]


def defined_score(entries, sentence):
    """log10 of a sentence's probability."""

    def log_prob(ngram):
        if ngram in entries or len(ngram) == 1:
            return entries.get(ngram, (-100, 0))[0]
        return entries.get(ngram[:-1], (0, 0))[1] + log_prob(ngram[1:])

    tokens = ("<s>", *(word if (word,) in entries else "<unk>" for word in sentence), "</s>")
    return sum(log_prob(tokens[:stop]) for stop in range(2, len(tokens) + 1))


def table_scores(tables, sentences):
    """log10 of each sentence's probability."""
    ids = {word: index for index, word in enumerate(tables.words.to_list())}
    rows = ([START, *(ids.get(word, UNKNOWN) for word in words), END] for words in sentences)
    return [
        sum(tables.next_log_probs(row[:at])[row[at]] for at in range(1, len(row))) / math.log(10)
        for row in rows
    ]
