"""CSV and TSV as people save them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastnlpml.io import ReadError, read_texts

TEXTS = ["A joy, really", 'He said "no"; twice', "two\nlines", "naïve 好", "plain"]
LABELS = ["pos", "neg", "neg", "pos", "pos"]
ROWS = list(zip(TEXTS, LABELS, strict=True))


def written(rows=ROWS, header=("text", "label"), **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows([header, *rows])
    return file.getvalue()


def read(content, format="csv", **options):
    return read_texts(io.BytesIO(content.encode()), format=format, **options)


SAVED = {
    "clean": (written(), {}),
    "byte-order mark": ("\ufeff" + written(quoting=csv.QUOTE_ALL), {}),
    "CRLF": (written(lineterminator="\r\n"), {}),
    "CR": (written(lineterminator="\r", quoting=csv.QUOTE_ALL), {}),
    "CR CRLF": (written(lineterminator="\r\r\n"), {}),
    "no last line end": (written().rstrip(), {}),
    "semicolons": (written(delimiter=";"), {}),
    "bars": (written(delimiter="|"), {}),
    "tabs": (written(delimiter="\t"), {}),
    "tabs, all quoted": (written(delimiter="\t", quoting=csv.QUOTE_ALL), {}),
    "title": ("Reviews, 2024\n\n" + written(), {"above the table": 1, "empty row": 1}),
    "title that is a name": ("Text,\n,\n" + written(), {"above the table": 1, "empty row": 1}),
    "comments": ("# a; b\n# c\n" + written(delimiter="\t"), {"above the table": 2}),
    "Excel's hint": ("sep=;\n" + written(delimiter=";"), {"above the table": 1}),
    "capitals": (written(header=["Text", "LABEL"]), {}),
    "spaces around names": (written(header=[" text ", "label\xa0"]), {}),
    "spaces after commas": (written(quoting=csv.QUOTE_ALL).replace('","', '", "'), {}),
    "empty rows": (written([ROWS[0], [], ["  "], *ROWS[1:], ["", ""]]), {"empty row": 3}),
    "trailing commas": (written([(*row, "") for row in ROWS], ["text", "label", ""]), {}),
    "index": (written([(i, *row) for i, row in enumerate(ROWS)], ["", "text", "label"]), {}),
    "padded labels": (written([(text, f" {label} ") for text, label in ROWS]), {}),
    "concatenated": (written(ROWS[:2]) + "\ufeff" + written(ROWS[2:]), {"repeated header": 1}),
}


@pytest.mark.parametrize("format", ["csv", "tsv", None])
@pytest.mark.parametrize("kind", SAVED)
def test_a_saved_file_gives_the_clean_result(kind, format):
    content, skipped = SAVED[kind]
    table = read(content, format)
    assert (table.texts, table.labels, table.skipped) == (TEXTS, LABELS, skipped)
    assert read(content, format, label=None).texts == TEXTS


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_cell_of_a_megabyte(delimiter):
    rows, limit = [('a "line",\n' * 110_000, "long"), *ROWS], csv.field_size_limit()
    table = read(written(rows, delimiter=delimiter))
    assert list(zip(table.texts, table.labels, strict=True)) == rows
    assert csv.field_size_limit() == limit


def test_nothing_is_converted_or_split():
    texts = ["NA", "null", "", " a\x85b\u2028c\x0b\x0c\x1c\0 "]
    table = read(written(zip(texts, ["01", "1", "NA", "1.0"], strict=True)))
    assert (table.texts, table.labels) == (texts, ["01", "1", "NA", "1.0"])


@pytest.mark.parametrize("text_first", [True, False])
@pytest.mark.parametrize(
    "texts",
    [
        ['"opens', "plain", 'closes 5"'],
        ['"never closes', "plain"],
        ["plain", '"the last'],
        ['"Quoted" at first', 'a 5" disk'],
        ['"Wholly quoted"', "plain", "plain"],
        ['"', '"', "plain"],
        ["plain"] * 60_000 + ['"opens', 'closes"'],
    ],
    ids=range(7),
)
def test_bare_quotes_in_a_tsv_merge_no_rows(texts, text_first):
    rows = [("text", "label"), *((text, "x") for text in texts)]
    content = "".join("\t".join(row if text_first else row[::-1]) + "\n" for row in rows)
    assert read(content, "tsv").texts == texts


def test_quoting_that_first_shows_late_in_a_tsv():
    rows = [("plain", "x")] * 100_000 + ROWS
    assert read(written(rows, delimiter="\t"), "tsv").texts[-5:] == TEXTS


def test_quoting_can_be_set():
    content = 'text\tlabel\n"a"\tx\nb\ty\n'
    assert read(content, "tsv", quoting=True).texts == ["a", "b"]
    assert read('text,label\n"a" b,x\n', quoting=False).texts == ['"a" b']


@given(
    st.lists(st.text('ab ,;"\t\r\né', max_size=12), min_size=1, max_size=30),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(5, 40),
)
def test_what_the_csv_module_writes_comes_back_wherever_reads_end(texts, delimiter, quoting, size):
    rows = [(text, "x") for text in texts]
    content = written(rows, delimiter=delimiter, quoting=quoting, lineterminator="\r\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastnlpml._files.lines.READ_BYTES", size)
        patch.setattr("fastnlpml.io._data_file.BLOCK_BYTES", size)
        assert read(content, quoting=True).texts == texts


@pytest.mark.parametrize(
    "top", ["", "review,sentiment\n", "Export\n", "Export,\n,\n", "# a\n# b,c\n"]
)
def test_columns_by_position(top):
    table = read(top + written().partition("\n")[2], text=0, label=1)
    assert (table.texts, table.labels) == (TEXTS, LABELS)


def test_a_first_row_that_is_data_is_kept():
    assert read("text,a\nmore,a\n", text=0, label=1).texts == ["text", "more"]
    assert read("#tag,a\n# of b,a\n", text=0, label=1).texts == ["#tag", "# of b"]
    assert read("one,a\ntext,b\n", text=0).texts == ["one", "text"]
    assert read("text,label\n", text=0, label=1, header=False).labels == ["label"]
    assert read("x,y\na,1\n", text=0, label=1, header=True).texts == ["a"]


def test_a_label_and_then_the_rest_of_the_line():
    table = read('NUM How "far , sir ?\nLOC Where ?\n', None, text=1, label=0, delimiter=" ")
    assert (table.texts, table.labels) == (['How "far , sir ?', "Where ?"], ["NUM", "LOC"])


def test_only_the_default_label_may_be_absent():
    table = read("id,text,stars\n1,a,5\n")
    assert (table.texts, table.labels, table.columns) == (["a"], None, ("id", "text", "stars"))
    assert read('text\na\n""\n"b,c"\n').texts == ["a", "", "b,c"]


def test_an_exact_name_goes_first_and_accents_are_composed():
    table = read("Text,text,Gold Label\na,b,\xe9\nc,d,e\u0301\n", label="gold_label")
    assert (table.texts, table.labels) == (["b", "d"], ["\xe9", "\xe9"])


def test_rows_without_a_label_are_counted_and_reported():
    with pytest.warns(UserWarning, match="1 with no label"):
        table = read("text,label\na,x\nb,\n")
    assert (table.texts, table.skipped) == (["a"], {"no label": 1})


@pytest.mark.parametrize(
    ("content", "options", "line", "option"),
    [
        ("id,review,label\n1,a,x\n", {}, 1, "text"),
        ("Title\n\ntext,stars\na,5\n", {"label": "y"}, 3, "label"),
        ("text,text,label\na,b,x\n", {}, 1, "text"),
        ("a,x\nb,y\n", {"text": 0, "label": 2}, 1, "label"),
        ("a,x\nb,y\n", {"text": 0, "label": 0}, 1, "label"),
        ("a,x\ntext,y\n", {}, 1, "text"),
        ("text,label\n", {"header": False}, 1, "text"),
        ("phrase,y\nso good,1\nbad,0\n", {"text": 0, "label": 1}, 1, "header"),
        (",Details\na,x\n", {"text": 0, "label": 1}, 1, "header"),
        ("a;1,5\nb;2,5\n", {"text": 0, "label": 1}, 1, "delimiter"),
        ("NUM How far\n", {"text": 1, "label": 0}, 1, "delimiter"),
        ('text,label\n"a\nb",x\nc, d,y\n', {}, 4, "delimiter"),
        ("text,label,\na,x,\nb,x,\nc, d,y,\n", {}, 4, "delimiter"),
        ("text\tlabel\na\tx\nbroken\nline\ty\n", {"label": None}, 3, "delimiter"),
        ("text\na\nb, c\n", {}, 3, "format"),
        ('text,label\na,x\n"Good" film,y\n', {}, 3, "quoting"),
        ('text,label\r\n"a\r\nb",x\r\n"open,y\r\nc,z\r\n', {}, 4, "quoting"),
        ('text\tlabel\n"a\nb"\tx\n', {"quoting": False}, 2, "quoting"),
        pytest.param(
            "text,label\n" + '"a\nb",x\n' * 90_000 + "c\n", {}, 180_002, "delimiter", id="far"
        ),
    ],
)
def test_an_error_names_the_file_the_line_and_the_option(content, options, line, option):
    with pytest.raises(ReadError, match=f"^<stream>, line {line}: .*{option}=") as caught:
        read(content, **options)
    assert caught.value.option == option


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("delimiter", ",;")
def test_two_stray_quotes_do_not_swallow_the_rows_between(delimiter, order):
    rows = [
        ("text", "label"),
        ('"so bad', "neg"),
        *[("fine", "pos")] * 501,
        ('a nail of 6"', "pos"),
    ]
    content = "".join(delimiter.join(row[::order]) + "\n" for row in rows)
    with pytest.raises(ReadError, match=r"line 2: .*whole rows.*quoting=False") as caught:
        read(content)
    assert (caught.value.line, caught.value.option) == (2, "quoting")
    assert len(read(content, quoting=False)) == 503
    assert len(read(content, quoting=True)) == 1


def test_lines_of_prose_in_one_cell_are_no_rows():
    texts = ["one, two\n" * 9 + "end", "roses,\nviolets,\nsugar,\nhoney,\nyou", "cost 1,000\nyen"]
    assert read(written((text, "x") for text in texts)).texts == texts


def test_a_header_of_unknown_names_does_not_pass_for_a_text():
    rows = "".join(f"{at},some text\n" for at in range(5))
    assert read("id,phrase\n" + rows, text=1).texts == ["some text"] * 5
    assert len(read(rows, text=1)) == 5
    with pytest.raises(ReadError, match="header=True"):
        read("number,phrase\n" + rows, text=1)


@pytest.mark.parametrize("other", ["@ann hi", "- a list", "-1.5", "plain"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC, csv.QUOTE_MINIMAL])
@pytest.mark.parametrize("header", [("text", "label"), ("text", "a, b"), ("text",)])
def test_other_writers_texts_keep_their_apostrophes(tmp_path, header, quoting, other):
    rows = [(text, "a")[: len(header)] for text in ("'@bo said'", other)]
    (path := tmp_path / "theirs.csv").write_text(written(rows, header, quoting=quoting))
    assert read_texts(path).texts == ["'@bo said'", other]
