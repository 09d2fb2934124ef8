"""JSON, Parquet, lines, fastText and folders, and telling them apart."""

import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from fastnlpml.io import ReadError, iter_texts, open_files, read_texts

RECORDS = [{"text": "a\x85b\u2028c", "label": 1}, {"text": "null", "label": 0}]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]


def read(content, **options):
    return read_texts(io.BytesIO(content.encode()), **options)


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(LINES),
        "\ufeff" + "\r\n".join(LINES) + "\r\n",
        "\n" + "\n  \n\ufeff".join(LINES) + "\n\n",
        json.dumps(RECORDS, indent=2),
        f'{LINES[0]}\n{{"Label": 0, "id": 3, "Text ": "null"}}',
    ],
)
def test_json_as_it_is_saved(content):
    table = read(content)
    assert (table.texts, table.labels) == (["a\x85b\u2028c", "null"], [1, 0])


def test_json_keeps_types_and_joins_tokens():
    table = read('{"w": ["a", "b"], "y": [1, 2]}\n{"w": 42, "y": []}', text="w", label="y")
    assert (table.texts, table.labels) == (["a b", "42"], [[1, 2], []])
    assert read('["a", true]', text=0, label=1, format="jsonl").labels[0] is True
    assert read('"a"\n"b"', format="jsonl").texts == ["a", "b"]


def test_keys_one_level_down():
    content = '{"data": {"body": "a"}, "meta": {"y": 1}}\n' * 20_000
    table = read(content, label="meta.y")
    assert (table.texts, table.labels) == (["a"] * 20_000, [1] * 20_000)
    with pytest.raises(ReadError, match="no column 'text'"):
        read('{"data": {"title": "a", "body": "b"}}')


def test_missing_values_are_counted_or_keep_their_place():
    content = '{"text": null, "label": 1}\n{"text": "b"}\n{"text": "c", "label": NaN}\n' + LINES[1]
    with pytest.warns(UserWarning, match="1 with no text and 2 with no label"):
        assert read(content).texts == ["null"]
    assert read(content, label=None).texts == ["", "b", "c", "null"]


@pytest.mark.usefixtures("no_garbage")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "cut', "not valid JSON"),
        (f"{LINES[0]},{LINES[0]}", "not valid JSON"),
        ("null", "expected a JSON object"),
        ('{"text": {"a": 1}, "label": 1}', "the text holds a dict.*text="),
        ('{"text": "a", "label": [[1]]}', "the label holds a list of lists.*label="),
        pytest.param("[" * 100_000, "the JSON is nested too deeply", id="deep"),
        pytest.param("1" * 5_000, "a number has too many digits", id="long"),
    ],
)
@pytest.mark.parametrize("second", ["", LINES[1]])
def test_a_bad_json_line_is_named(second, line, message):
    with pytest.raises(ReadError, match=f"line 3: {message}"):
        read(f"{LINES[0]}\n{second}\n{line}\n")


def test_labels_that_begin_late_are_not_lost():
    with pytest.raises(ReadError, match=r"line 50001: labels begin only here.*label=None"):
        read('{"text": "unlabelled"}\n' * 50_000 + LINES[0])


def test_parquet(tmp_path):
    columns = {
        "id": [1, 2, 3],
        "Text": pyarrow.array(["a", "b", "a"]).dictionary_encode(),
        "label": [0, 1, 0],
        "tags": [["x", "y"], [], ["x"]],
        "raw": [b"caf\xe9", None, b""],
    }
    path = tmp_path / "table.parquet"
    pyarrow.parquet.write_table(pyarrow.table(columns), path, row_group_size=2)
    table = read_texts(path)
    assert (table.texts, table.labels) == (["a", "b", "a"], [0, 1, 0])
    assert read_texts(path, text=1, label="tags").labels == columns["tags"]
    assert read_texts(path, text="raw", label=None, encoding="latin-1").texts == ["café", "", ""]
    with pytest.raises(ReadError, match="encoding="):
        read_texts(path, text="raw")
    with pytest.raises(ReadError, match=r"no column 'y'. The columns are: 'id', 'Text'"):
        read_texts(path, label="y")
    (tmp_path / "_SUCCESS").touch()
    assert read_texts(tmp_path) == table
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ReadError, match=r"table\.parquet: this is not Parquet, or is damaged"):
        read_texts(path)


@pytest.mark.parametrize(
    "lines",
    [
        ["one", "", "  ", "a\x85b\u2028c\x0c", ""],
        ["text", "label"],
        ["call, text, or write"],
        ["call, text, or write", "thanks", "a, b"],
        ["{braces} first", '"quoted', "[1] cited"],
        ["a\tb", "c"],
        ["PAR1 is a gene", "we write __label__x so", "and more", "and more"],
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_text_per_line(lines, end):
    table = read(end.join(lines) + end)
    assert (table.texts, table.labels, table.skipped) == (lines, None, {})


@pytest.mark.parametrize(
    ("content", "options", "option"),
    [
        ("ham\thello\nspam\twin\n", {}, "text"),
        ("review,label\ngood,1\nbad,0\n", {}, "text"),
        ("one\ntwo\n", {"format": "lines", "label": "y"}, "format"),
        ("one\n", {"format": "folders"}, "format"),
    ],
)
def test_columns_are_not_taken_for_lines(content, options, option):
    with pytest.raises(ReadError, match=f"{option}=") as caught:
        read(content, **options)
    assert caught.value.option == option


def test_fasttext():
    table = read("__label__01 good  film \n\nbad\t__label__1\n__label__1 my__label__x\n")
    assert (table.texts, table.labels) == (["good  film", "bad", "my__label__x"], ["01", "1", "1"])
    assert table.skipped == {"empty row": 1}
    content = "__label__a x\n__label__a __label__b y\n\nz\n"
    with pytest.warns(UserWarning, match="1 with no label"):
        assert read(content).labels == [["a"], ["a", "b"]]
    assert read(content, label=None).texts == ["x", "y", "", "z"]


def test_once_labels_are_lists_they_stay_so():
    content = b"__label__a __label__b x\n" + b"__label__a some more text\n" * 40_000
    assert list(iter_texts(io.BytesIO(content)))[-1].labels == [["a"]]


def test_a_folder_for_each_class(tmp_path):
    root = tmp_path / "train [1]"
    files = {"pos/b.txt": "two\r\nlines", "pos/a": "\ufeffone", "neg/c.txt": "", "README": "about"}
    for name, text in {**files, "neg/.DS_Store": "", ".git/x/y": ""}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    table = read_texts(f"{root}/")
    assert (table.texts, table.labels) == (["", "one", "two\nlines"], ["neg", "pos", "pos"])
    assert table.skipped == {"hidden file": 2, "outside the class folders": 1}
    assert read_texts(root / "pos").labels is None
    with pytest.raises(ReadError, match=r"classes are unclear.*format='folders'"):
        read_texts(tmp_path)
    assert set(read_texts(tmp_path, format="folders").labels) == {"train [1]"}
    (root / "linked").symlink_to(root / "pos")
    assert read_texts(root).labels == ["linked", "linked", "neg", "pos", "pos"]


@pytest.mark.parametrize("format", ["jsonl", None])
@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "value",
    [
        {"text": ["a", "b"], "label": ["x", "y"]},
        [["a", "x"], ["b", "y"]],
        [["label", "text"], ["x", "a"], ["y", "b"]],
        {"version": 1, "data": [{"text": "a", "label": "x"}, {"text": "b", "label": "y"}]},
        {"version": 1, "examples": [{"text": "a", "label": "x"}, {"text": "b", "label": "y"}]},
        {"7": {"text": "a", "label": "x"}, "8": {"text": "b", "label": "y"}},
    ],
)
def test_a_table_as_one_json_value(value, indent, format):
    table = read(json.dumps(value, indent=indent), format=format)
    assert (table.texts, table.labels) == (["a", "b"], ["x", "y"])


@pytest.mark.parametrize("indent", [None, 1])
def test_other_json_documents(indent):
    assert read(json.dumps(["a", "b"], indent=indent)).texts == ["a", "b"]
    assert read(json.dumps([["x", "a"], ["y", "b"]], indent=indent), text=1, label=0).labels == [
        *"xy"
    ]
    assert read("\n".join(json.dumps(one, indent=2) for one in RECORDS)).labels == [1, 0]
    assert read(json.dumps({"text": ["a", "b"], "label": "x"}, indent=indent)).texts == ["a b"]


@pytest.mark.parametrize(
    "names",
    [
        ["2.part", "10.part"],
        ["000000_0", "000001_0"],
        ["part-r-00000", "part-r-00001", "dataset_info.json"],
        ["part-0.csv", "part-1.csv", "_committed_1", "_started_1", "_SUCCESS", ".part-0.csv.crc"],
        ["a.csv", "b.csv", "README.md"],
    ],
)
def test_a_folder_of_parts_is_one_table(tmp_path, names):
    for at, name in enumerate(names):
        (tmp_path / name).write_text(f"text,label\nt{at},x\n")
    assert read_texts(tmp_path).texts == ["t0", "t1"]
    (tmp_path / "more.txt").touch()
    with pytest.raises(ReadError, match=r"holds tables, and also 'more\.txt'"):
        read_texts(tmp_path)


@pytest.mark.parametrize("labels", [["a b/c", "é"], [2, 10], ["01", "1"]])
def test_a_partitioned_folder_has_its_labels(tmp_path, labels):
    table = pyarrow.table({"text": ["a", "b"], "label": labels, "year": [1, 2]})
    pyarrow.parquet.write_to_dataset(table, tmp_path, partition_cols=["year", "label"])
    found = read_texts(tmp_path)
    assert (found.texts, found.labels) == (["a", "b"], labels)
    rows = [b.to_arrow().to_pylist()[0] for file in open_files(tmp_path) for b in file.batches()]
    assert rows == table.to_pylist()


@pytest.mark.parametrize("name", ["a.csv", "0.part"])
@pytest.mark.parametrize("pattern", ["*", "*/*", "label=*/year=1/*", "**/*.*"])
def test_a_glob_has_the_partitions_that_its_wildcards_match(tmp_path, name, pattern):
    (folder := tmp_path / "run=7/label=pos/year=1").mkdir(parents=True)
    (folder / name).write_text("text,n\ngood,0\n")
    files = open_files(tmp_path / "run=7" / pattern)
    rows = [row for file in files for b in file.batches() for row in b.to_arrow().to_pylist()]
    assert rows == [{"text": "good", "n": "0", "label": "pos", "year": 1}]


@pytest.mark.parametrize("name", ["label", "Label"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_files_own_column_goes_before_its_folders(tmp_path, suffix, name):
    (folder := tmp_path / "label=batch").mkdir()
    row = {"text": "good", name: "pos"}
    (folder / "0.csv").write_text("text\nbare\n")
    (folder / "1.jsonl").write_text("")
    if suffix == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), folder / "2.parquet")
    else:
        content = json.dumps(row) if suffix == "jsonl" else f"text,{name}\ngood,pos\n"
        (folder / f"2.{suffix}").write_text(content)
    found = read_texts(tmp_path)
    assert (found.texts, found.labels) == (["bare", "good"], ["batch", "pos"])


@pytest.mark.parametrize(
    ("name", "top", "row"),
    [("0.jsonl", "", '{"text": "a few words"}'), ("0.csv", "text,n\n", "a few words,1")],
)
def test_a_partition_of_many_blocks_has_its_label_throughout(tmp_path, name, top, row):
    (folder := tmp_path / "label=pos").mkdir()
    (folder / name).write_text(top + f"{row}\n" * 900_000)
    assert read_texts(tmp_path).labels == ["pos"] * 900_000


def test_a_late_label_is_not_overridden_by_a_partition(tmp_path):
    (folder := tmp_path / "label=pos").mkdir()
    late = '{"text": "dull", "label": "neg"}\n'
    (folder / "0.jsonl").write_text('{"text": "a few words"}\n' * 900_000 + late)
    with pytest.raises(ReadError, match="'label' is in the folder's name, and in late records"):
        read_texts(tmp_path)
