"""Changing a text by whole words and lines, which gets past a parser more often than by bytes."""

import random
import re

ODD_WORDS = b"0 1 -0 -1e38 1e38 -1e-45 1e-320 -inf nan 64 -64 999999999 <s> </s> <unk> <UNK> S a"


def mutate_words(data, max_size, seed):
    rng = random.Random(seed)
    if rng.random() < 0.3:
        import atheris

        return atheris.Mutate(data, max_size)
    if rng.random() < 0.3:
        lines = data.split(b"\n")
        at = rng.randrange(len(lines))
        lines[at : at + rng.randrange(2)] = rng.choices(lines, k=rng.randrange(2))
        return b"\n".join(lines)[:max_size]
    parts = re.split(rb"([^\s()\[\],']+)", data)  # the words are at odd places
    if len(parts) > 1:
        others = rng.choice([parts[1::2], ODD_WORDS.split()])
        parts[rng.randrange(1, len(parts), 2)] = rng.choice(others)
    return b"".join(parts)[:max_size]
