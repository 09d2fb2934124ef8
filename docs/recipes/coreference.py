"""Coreference, given the mentions: an example is a mention paired with an earlier one."""

import argparse
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from fastnlpml import metrics, stats
from fastnlpml.classify import TextClassifier
from fastnlpml.io import read_conll
from fastnlpml.linear import LogisticRegression
from fastnlpml.text import CountVectorizer

PRONOUNS = {
    word: family.split()[0]
    for family in [
        "i me my mine myself",
        "you your yours yourself",
        "he him his himself",
        "she her hers herself",
        "it its itself",
        "we us our ours ourselves",
        "they them their theirs themselves",
        "this that",
    ]
    for word in family.split()
}
AFTER_THE_HEAD = {"of", "in", "for", "with", "on", "to", "from", "that", "who", "which", ",", "("}
THRESHOLD = 0.4


class Mention(NamedTuple):
    start: int
    stop: int
    entity: str  # the answer, which no feature may read
    text: str
    head: str  # a guess at the main word
    kind: str  # a pronoun's family, or else name or noun, singular or plural


def make_mention(words, start, stop, entity):
    span = words[start:stop]
    end = next((at for at, word in enumerate(span) if at and word in AFTER_THE_HEAD), len(span))
    head = [word for word in span[:end] if word not in ("'s", "’s")] or span
    head, text = head[-1], " ".join(span).lower()
    kind = ("name" if head[0].isupper() else "noun") + ("s" if head.endswith("s") else "")
    head = PRONOUNS.get(text, head.lower())
    return Mention(start, stop, entity, text, head, PRONOUNS.get(text, kind))


def read_mentions(path):
    """Return each document's mentions. The files have no blank line within a document."""
    documents = []
    for rows in read_conll(path):
        words, opened, mentions = [row[1] for row in rows], defaultdict(list), []
        for position, row in enumerate(rows):
            for opens, entity, closes in re.findall(r"(\(?)(\d+)(\)?)", row[2]):
                if opens:
                    opened[entity].append(position)
                if closes:
                    mentions.append(make_mention(words, opened[entity].pop(), position + 1, entity))
        documents.append(sorted(mentions))
    return documents


def candidates(mentions):
    """Pair each mention with the ten before it, and with the last three that have its head."""
    same_head = defaultdict(list)
    for later, mention in enumerate(mentions):
        for earlier in sorted({*range(max(later - 10, 0), later), *same_head[mention.head][-3:]}):
            yield earlier, later
        same_head[mention.head].append(later)


def describe(mentions, earlier, later):
    """Spell a pair out as a text of features."""
    first, second = mentions[earlier], mentions[later]
    kinds = f"{first.kind},{second.kind}"
    first_words, second_words = first.text.split(), second.text.split()
    match = (
        "text" if first.text == second.text
        else "head" if first.head == second.head
        else "word" if first.head in second_words or second.head in first_words
        else "none"
    )  # fmt: skip
    distance = (later - earlier).bit_length()
    gap = "nested" if second.start < first.stop else min(second.start - first.stop, 3)
    return (
        f"kinds={kinds},{match} distance={distance},{second.kind},{match} gap={gap},{kinds} "
        f"opens={second_words[0]},{match} opened={first_words[0]},{match} "
        f"head={first.head},{second.kind} heads={first.head},{second.head}"
    )


def resolve(model, mentions):
    """Put each mention in the entity of its likeliest candidate, if that is likely enough."""
    entities, best = list(range(len(mentions))), [THRESHOLD] * len(mentions)
    pairs = list(candidates(mentions))
    chances = model.predict_proba([describe(mentions, *pair) for pair in pairs])[:, 1]
    for (earlier, later), chance in zip(pairs, chances, strict=True):
        if chance >= best[later]:
            entities[later], best[later] = entities[earlier], chance
    return entities


class BCubed(metrics.Metric):
    """The F1 of each mention's predicted entity against its true one. An item is a document."""

    def statistics(self, gold, predicted):
        rows = []
        for true, found in zip(gold, predicted, strict=True):
            true_size, found_size = Counter(true), Counter(found)
            shared = Counter(zip(true, found, strict=True)).items()
            precision = sum(size**2 / found_size[entity] for (_, entity), size in shared)
            recall = sum(size**2 / true_size[entity] for (entity, _), size in shared)
            rows.append((precision, recall, len(true)))
        return rows

    def from_totals(self, totals):
        precision, recall, n_mentions = totals
        return 2 * precision * recall / (precision + recall) / n_mentions


def evaluate(folder):
    texts, corefer = [], []
    for mentions in read_mentions(folder / "train.conll*"):
        for earlier, later in candidates(mentions):
            texts.append(describe(mentions, earlier, later))
            corefer.append(mentions[earlier].entity == mentions[later].entity)
    model = TextClassifier(CountVectorizer(tokenizer="whitespace"), LogisticRegression(tol=1e-2))
    model.fit(texts, corefer)

    test = read_mentions(folder / "test.conll*")
    gold = [[mention.entity for mention in mentions] for mentions in test]
    systems = {
        "same string": [[mention.text for mention in mentions] for mentions in test],
        "same head": [[mention.head for mention in mentions] for mentions in test],
        "mention pairs": [resolve(model, mentions) for mentions in test],
    }
    return stats.compare(BCubed(), gold, systems, random_state=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train.conll and test.conll")
    result = evaluate(parser.parse_args().folder)
    print(result)
