import gzip
from io import BytesIO

import pytest

from fastnlpml.io import ReadError, read_trees
from tests import corpora

CLEAN = "( (S (NP-SBJ (NN café)) (VP (VBZ opens) (-NONE- *T*-1))))\n(NP (# #) (CD 5))\n"


def read(text, encoding="utf-8"):
    return [*map(str, read_trees(BytesIO(text.encode(encoding)), encoding=encoding))]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", ""),
        CLEAN.replace(" (", "("),
        CLEAN.replace("(", "( ").replace(")", " )").replace("(  (", "( ("),
        CLEAN.replace(" ", "\r\n\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\ufeff") + "\x1a",
        "*x*x*x*\n*x* Copyright (C) 1990 *x*\n" + CLEAN.replace("\n", "\n# a smile :)\n;; (\n"),
        "<DOCID>X-1</DOCID>\n<S ID=1>\n" + CLEAN.replace("\n", "\n</S>\n"),
    ],
)
def test_trees_however_they_are_saved(text):
    assert read(text) == CLEAN.splitlines()


def test_encodings_compression_and_globs(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.mrg.gz").write_bytes(gzip.compress(CLEAN.encode("cp1252")))
    trees = read_trees(tmp_path / "*.gz", encoding="cp1252")
    assert [*map(str, trees)] == 2 * read(CLEAN, "utf-16") == 2 * CLEAN.splitlines()
    with pytest.raises(ReadError, match=r"a\.mrg\.gz, line 1: .*encoding="):
        read_trees(tmp_path / "a.mrg.gz")
    assert read("") == []


@pytest.mark.parametrize(
    ("text", "words"), [(r"(S (SYM \) (N a))", ["\\", "a"]), (r"(S (SYM :\)) (N a))", [":)", "a"])]
)
def test_a_backslash_is_an_escape_or_a_word(text, words):
    assert read_trees(BytesIO(text.encode()))[0].leaves() == words


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(A a)\r\n(S\r\n (B b)\r\n(C c)\r\n", "line 2: the brackets are unbalanced.*lacks 1"),
        ("(A a)\r(B b))\r(C c)", "line 2: the brackets are unbalanced.*closes nothing"),
        ("(A a)\n\nthe end", "line 3: 'the' is outside any tree"),
    ],
)
def test_errors_name_the_line(text, message):
    with pytest.raises(ReadError, match=message):
        read(text)


def test_gum():
    trees = read_trees(corpora.path("gum_trees/test.ptb.xz"))
    assert (len(trees), sum(len(tree.leaves()) for tree in trees)) == (1_464, 28_397)
