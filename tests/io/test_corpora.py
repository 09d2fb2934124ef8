"""The public corpora read with their published counts."""

import pytest

from fastnlpml.io import read_conll, read_conllu, read_texts
from tests import corpora

SCORED_PAIRS = {"text": 0, "label": 2}
LABEL_FIRST = {"text": 1, "label": 0}
TREC = {**LABEL_FIRST, "delimiter": " ", "encoding": "latin-1"}
SENSES = {"text": "tokens", "label": "sense"}

# Files, options, and the number of texts in each.
TEXTS = [
    ("imdb/{}.jsonl", {}, {"train": 25_000, "test": 25_000}),
    ("20newsgroups/{}.jsonl", {}, {"train": 11_314, "test": 7_532}),
    ("reuters21578/{}.jsonl", {"label": "labels"}, {"train": 7_769, "test": 3_019}),
    ("senseval2/{}.jsonl", SENSES, {"hard": 4333, "interest": 2368, "line": 4146, "serve": 4378}),
    ("cranfield/{}.jsonl", {}, {"docs": 1_400, "queries": 225}),
    ("cranfield/{}.txt", {}, {"qrels": 1_837}),
    ("stsb/{}.csv", SCORED_PAIRS, {"train": 5_749, "dev": 1_500, "test": 1_379}),
    ("wordsim/{}", SCORED_PAIRS, {"wordsim353.tsv": 353, "simlex999.txt": 999}),
    ("waimai_10k/{}.csv", {"text": "review"}, {"waimai_10k": 11_987}),
    ("waimai_10k/{}.csv", LABEL_FIRST, {"waimai_10k": 11_987}),
    ("trec_qc/{}.txt", TREC, {"train": 5_452, "test": 500}),
    ("trec_qc/{}.txt", {"encoding": "latin-1"}, {"train": 5_452, "test": 500}),
    ("ptb_lm/{}.txt", {}, {"train": 42_068, "valid": 3_370, "test": 3_761}),
    ("peoples_daily/{}.txt", {}, {"199801": 19_484}),
    ("hansards/train.{}", {}, {"en": 100_000, "fr": 100_000}),
    ("hansards/test.{}", {}, {"en": 447, "fr": 447}),
    ("wmt22_de_en/{}.txt", {}, dict.fromkeys(["source", "ref.A", "ref.B"], 1_984)),
    ("wmt22_de_en/systems/{}.txt", {}, dict.fromkeys(corpora.WMT22_SYSTEMS, 1_984)),
    ("wmt22_de_en/{}.tsv", {"text": "system", "label": "score"}, {"official_scores": 72}),
]
# Sentences and tokens.
COLUMNS = {
    "conll2000/train.txt": (8_936, 211_727),
    "conll2000/test.txt": (2_012, 47_377),
    "wnut17/train.conll": (3_394, 62_730),
    "wnut17/dev.conll": (1_009, 15_733),
    "wnut17/test.conll": (1_287, 23_394),
    **{f"wnut17/submissions/{name}": (1_287, 23_394) for name in corpora.WNUT_SYSTEMS},
    "gum_coref/train.conll": (177, 177_410),
    "gum_coref/dev.conll": (30, 28_119),
    "gum_coref/test.conll": (30, 28_397),
    "ud_en_ewt/train.conllu": (12_544, 204_577),
    "ud_en_ewt/dev.conllu": (2_001, 25_147),
    "ud_en_ewt/test.conllu": (2_077, 25_094),
}


@pytest.mark.parametrize(("pattern", "options", "counts"), TEXTS, ids=[row[0] for row in TEXTS])
def test_texts(pattern, options, counts):
    paths = {part: corpora.path(pattern.format(part) + ".xz") for part in counts}
    assert {part: len(read_texts(path, **options)) for part, path in paths.items()} == counts


def test_sms_messages_keep_their_quotes():
    table = read_texts(corpora.path("sms_spam/spam.csv.xz"), **LABEL_FIRST)
    assert (len(table), table.labels.count("spam")) == (5_574, 747)
    lines = list(map("\t".join, zip(table.labels, table.texts, strict=True)))
    assert lines == corpora.lines("sms_spam/spam.csv.xz")


@pytest.mark.parametrize("name", COLUMNS)
def test_columns(name):
    read = read_conllu if name.endswith("conllu") else read_conll
    sentences = read(corpora.path(f"{name}.xz"))
    assert (len(sentences), sum(map(len, sentences))) == COLUMNS[name]


@pytest.mark.parametrize(("split", "counts"), [("dev", (2_002, 4_977)), ("test", (2_077, 4_799))])
def test_semantic_roles_keep_their_further_columns(split, counts):
    sentences = read_conllu(corpora.path(f"up_en_ewt/{split}.conllu.xz"))
    predicates = sum(word[10] not in ("_", "") for words in sentences for word in words)
    assert (len(sentences), predicates) == counts
