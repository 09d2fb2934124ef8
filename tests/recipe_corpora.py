"""Tiny made-up corpora, each laid out as the public one that its recipe reads."""

import json
from itertools import product

# Each test set has names that training lacks, which a baseline that memorises cannot handle.
NAMES = {"train": ["Ana", "Bo", "Cy", "Les", "Eli", "Flo"], "test": ["Gus", "Hal", "Ida", "Jo"]}
THINGS = ["bread", "soup", "rice"]


def peoples_daily():
    """A surname and a given name are one word, and the last tenth has only new ones."""
    names = [*product("王李张刘陈杨", "明华军红平伟"), *product("赵黄", "强丽")]
    lines = [f"我们/r  喜欢/v  {''.join(name)}/nr  的/u  图片/n  。/w\n" for name in names]
    return {"199801.txt": "".join(lines)}


def conllu(rows, document, number):
    """Rows are a word, its tag, head and relation, and then any further columns."""
    lines = [f"# sent_id = reviews-{document}-{number:04}"]
    for index, (word, tag, head, relation, *more) in enumerate(rows, 1):
        cells = [index, word, word.lower(), tag, tag, "_", head, relation, "_", "_", *more]
        lines.append("\t".join(map(str, cells)))
    return "\n".join(lines) + "\n\n"


def ud_en_ewt():
    def sentence(name, thing):
        return [(name, "PROPN", 2, "nsubj"), ("ate", "VERB", 0, "root"), (thing, "NOUN", 2, "obj")]

    return {
        f"{split}.conllu": "".join(
            conllu(sentence(name, thing), name, number)
            for name, (number, thing) in product(names, enumerate(THINGS))
        )
        for split, names in NAMES.items()
    }


def wnut17():
    sentence = "met\tO\n{}\tB-person\nLee\tI-person\nfor\tO\n{}\tO\n\t\n"
    return {
        f"{split}.conll": "".join(sentence.format(*pair) for pair in product(names, THINGS))
        for split, names in NAMES.items()
    }


def senseval2():
    """Both senses have the same words, so only their places tell them apart."""
    rows = [
        {"tokens": [name, *words], "tags": ["NNP", "NN", "NN", ""], "position": 2, "sense": sense}
        for sense, words in [
            ("phone", ["phone", "line", "product"]),
            ("product", ["product", "line", "phone"]),
        ]
        for name in NAMES["train"] + NAMES["test"]
    ]
    return {"line.jsonl": "".join(json.dumps(row) + "\n" for row in rows)}


def gum_coref():
    def document(name):
        words = f"{name} saw the man 's dog . She fed it . He thanked {name} ."
        marks = "(1) _ (2(3 _ 3) 2) _ (1) _ (2) _ (3) _ (1) _"
        rows = enumerate(zip(words.split(), marks.split(), strict=True))
        lines = "".join(f"{index}\t{word}\t{mark}\n" for index, (word, mark) in rows)
        return f"# begin document \n{lines}# end document\n"

    without_mentions = "# begin document \n0\tHello\t_\n# end document\n"
    return {
        f"{split}.conll": "".join(map(document, names * 5)) + without_mentions
        for split, names in NAMES.items()
    }


def up_en_ewt():
    """The subject of "wanted" is ARG0 of both verbs, and that of "fell" is ARG1."""

    def document(name):
        wanted = [
            (name, "PROPN", 2, "nsubj", "_", "ARG0", "ARG0"),
            ("wanted", "VERB", 0, "root", "want.01", "V", "_"),
            ("to", "PART", 4, "mark", "_", "_", "_"),
            ("eat", "VERB", 2, "xcomp", "eat.01", "ARG1", "V"),
        ]
        fell = [
            (name, "PROPN", 2, "nsubj", "_", "ARG1"),
            ("fell", "VERB", 0, "root", "fall.01", "V"),
        ]
        unannotated = [("Thanks", "NOUN", 0, "root", "", "")]
        return "".join(
            conllu(rows, name, at) for at, rows in enumerate([unannotated, wanted, fell])
        )

    return {
        "dev.conllu": "".join(map(document, NAMES["train"])),
        "test.conllu": "".join(map(document, NAMES["test"])),
    }
