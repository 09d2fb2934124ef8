"""Semantic roles: a sentence is one example for each of its predicates, with a tag per word."""

import argparse
from pathlib import Path

from common import column, documents_of_sentences, most_frequent_tags

from fastnlpml import stats
from fastnlpml.io import read_conllu
from fastnlpml.sequence import GreedyTagger, Templates

LEMMA, UPOS, XPOS, HEAD, DEPREL, ROLESET, FIRST_ROLES = 2, 3, 4, 6, 7, 10, 11

# The columns are those that `describe` gives.
TEMPLATES = Templates.parse(
    """
    U00:%x[0,0]
    U01:%x[0,0]/%x[0,1]
    U02:%x[0,0]/%x[0,2]/%x[0,3]
    U03:%x[0,0]/%x[0,4]
    U04:%x[0,0]/%x[0,5]
    U05:%x[0,0]/%x[0,4]/%x[0,5]
    U06:%x[0,0]/%x[0,6]
    U07:%x[0,0]/%x[0,7]
    U08:%x[0,1]
    U09:%x[0,2]
    U10:%x[0,4]
    U11:%x[0,3]/%x[0,5]
    U12:%x[0,3]/%x[0,6]
    """
)


def describe(sentence, predicate):
    """Give each word columns that say how it stands to the word at index ``predicate``."""
    heads = [int(word[HEAD]) - 1 for word in sentence]
    markers = {
        head: word[LEMMA]
        for head, word in zip(heads, sentence, strict=True)
        if word[DEPREL] in ("case", "mark")
    }
    # The relations that lead up the tree, from the predicate to each word above it.
    above, index, climb = {}, predicate, ""
    while index >= 0 and index not in above:
        above[index] = climb
        index, climb = heads[index], f"{climb}{sentence[index][DEPREL]}↑"
    frame = " ".join(
        word[DEPREL]
        for head, word in zip(heads, sentence, strict=True)
        if head == predicate and word[DEPREL].startswith(("nsubj", "obj", "iobj", "aux:pass"))
    )

    def path(index):
        if index in above:
            return above[index] or "predicate"
        if heads[index] in above:
            return f"{above[heads[index]]}↓{sentence[index][DEPREL]}"
        return "far"

    return [
        (
            path(index),  # 0
            word[LEMMA],  # 1
            word[XPOS],  # 2
            "before" if index < predicate else "after",  # 3
            markers.get(index, "none"),  # 4: its preposition or conjunction
            sentence[predicate][LEMMA],  # 5
            sentence[predicate][XPOS],  # 6
            frame,  # 7: the predicate's subject, objects and voice
        )
        for index, word in enumerate(sentence)
    ]


def read_examples(path):
    """Return the columns, the tags and the document of each predicate."""
    sequences, tags, documents = [], [], []
    for sentence, document in zip(read_conllu(path), documents_of_sentences(path), strict=True):
        predicates = [at for at, word in enumerate(sentence) if word[ROLESET] not in ("_", "")]
        for roles_column, predicate in enumerate(predicates, FIRST_ROLES):
            roles = [word[roles_column] for word in sentence]
            sequences.append(describe(sentence, predicate))
            tags.append(["O" if role in ("_", "V", "C-V") else f"B-{role}" for role in roles])
            documents.append(document)
    return sequences, tags, documents


def evaluate(folder):
    train, tags, _ = read_examples(folder / "dev.conllu*")
    test, gold, documents = read_examples(folder / "test.conllu*")
    systems = {
        "most frequent role": most_frequent_tags(column(train, 0), tags, column(test, 0), "O"),
        "GreedyTagger": GreedyTagger(features=TEMPLATES).fit(train, tags).predict(test),
    }
    return stats.compare("span_f1", gold, systems, groups=documents, random_state=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds dev.conllu and test.conllu")
    result = evaluate(parser.parse_args().folder)
    print(result)
