"""`predict -o`: every column passes through, and no file is lost or left half written."""

import csv
import datetime
import errno
import gzip
import json
import math
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from fastnlpml.classify import TextClassifier
from fastnlpml.io import _data_file, read_texts
from fastnlpml.linear import LinearSVC
from fastnlpml.lm import NgramLM

TEXTS = ["warm fresh bread", "fresh fruit", "the bus was late", "a late train", "red sky", "sky"]
LABELS = ["food", "food", "travel", "travel", "weather", "weather"]
ROWS = [{"id": at, "text": text} for at, text in enumerate(TEXTS)]


@pytest.fixture(autouse=True)
def model(tmp_path):
    (model := TextClassifier().fit(TEXTS, LABELS)).save(tmp_path / "model")
    return model


@pytest.fixture
def small_blocks(monkeypatch):
    """So that pyarrow parses most of a small file, on several threads."""
    monkeypatch.setattr("fastnlpml._files.lines.READ_BYTES", 300)
    monkeypatch.setattr(_data_file, "BLOCK_BYTES", 500)
    monkeypatch.setattr(_data_file, "SAMPLE_ROWS", 2)


def rows_of(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def cells_of(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return [*csv.reader(file)]


def test_json_lines_keep_their_bytes(run, write, model, small_blocks):
    odd = '{"n":1,  "x":1.50, "big":123456789012345678901234567890, "on":"2024-01-02", "text":"%s"}'
    lines = [odd % f"{text} \\u00e9 é" for text in TEXTS] * 20
    done = run("predict", "model", write("in.jsonl", "\r\n".join(lines)), "-o", "out.jsonl")
    assert "Read 120 rows, kept 120 and skipped 0." in done.err
    written = Path("out.jsonl").read_text("utf-8").splitlines()
    assert [line.partition(', "predicted"')[0] + "}" for line in written] == lines
    rows = rows_of("out.jsonl")
    texts = [row["text"] for row in rows]
    assert [row["predicted"] for row in rows] == model.predict(texts).tolist()
    np.testing.assert_allclose([r["probability"] for r in rows], model.predict_proba(texts).max(1))


@pytest.mark.parametrize("source", ["in.jsonl", "in.csv", "in.parquet"])
@pytest.mark.parametrize("name", ["o.jsonl.zst", "o.jsonl.lz4", "o.csv.gz", "o.tsv", "o.parquet"])
def test_any_format_to_any(run, write, small_blocks, source, name):
    texts = [f'{text}, "{at}"\n\\' for at, text in enumerate(TEXTS * 20)]
    table = pa.table({"id": [f"0{at}" for at in range(120)], "text": texts})
    write("in.jsonl", table.to_pylist())
    parquet.write_table(table, "in.parquet")
    with Path("in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *zip(*table.to_pydict().values(), strict=True)])
    assert run("predict", "model", source, "-o", name).lines == []
    assert read_texts(name, label="predicted") == read_texts(
        write(
            "want.jsonl", [{"text": t, "label": y} for t, y in zip(texts, LABELS * 20, strict=True)]
        )
    )
    assert read_texts(name, label="id").labels == table["id"].to_pylist()


def test_parquet_keeps_its_types(run):
    columns = {"text": TEXTS[:2], "on": [datetime.date(2024, 1, 2), None], "raw": [b"\xff", b""]}
    table = pa.table(columns | {"n": pa.array([1, None], "int8"), "meta": [{"a": [1]}, None]})
    parquet.write_table(table, "in.parquet")
    run("predict", "model", "in.parquet", "-o", "out.parquet")
    assert parquet.read_table("out.parquet").select(table.column_names).equals(table)
    run("predict", "model", "in.parquet", "-o", "out.jsonl")
    first = rows_of("out.jsonl")[0]
    assert (first["on"], first["n"], first["meta"]) == ("2024-01-02", 1, {"a": [1]})


def test_a_late_key_or_type_reaches_a_table(run, write, small_blocks):
    write("in.jsonl", [*ROWS * 20, {"id": "last", "text": "sky", "late": [1]}])
    run("predict", "model", "in.jsonl", "-o", "out.parquet")
    table = parquet.read_table("out.parquet").to_pydict()
    assert table["id"] == [*"012345"] * 20 + ["last"]
    assert table["late"] == [None] * 120 + [[1]]


def test_formulas_are_made_inert_in_csv_alone(run, write):
    notes = ["=1+1", "@x", "-3.5", "+1e5", "- a list", "plain"]
    write("in.jsonl", [{"text": "sky", "note": note, "n": -2} for note in notes])
    assert "before 3 cells" in run("predict", "model", "in.jsonl", "-o", "out.csv").err
    cells = cells_of("out.csv")
    assert cells[0] == ["text", "note", "n", "predicted", "probability"]
    assert [row[1] for row in cells[1:]] == ["'=1+1", "'@x", "-3.5", "+1e5", "'- a list", "plain"]
    assert {row[2] for row in cells[1:]} == {"-2"}
    run("predict", "model", "in.jsonl", "-o", "out.parquet")
    assert parquet.read_table("out.parquet")["note"].to_pylist() == notes


def test_top_and_filters(run, write, model):
    labels, proba = model.predict_top(TEXTS, 2)
    write("in.jsonl", ROWS)
    assert [
        *map(json.loads, run("predict", "model", "in.jsonl", "--top", 2).lines)
    ] == labels.tolist()
    run("predict", "model", "in.jsonl", "--top", 2, "--keep", "food", "-o", "top.jsonl")
    assert [row["predicted"] for row in rows_of("top.jsonl")] == labels[:2].tolist()
    np.testing.assert_allclose([row["probability"] for row in rows_of("top.jsonl")], proba[:2])
    least = np.median(proba[:, 0])
    done = run("predict", "model", "in.jsonl", "--min-probability", least, "-o", "sure.jsonl")
    assert [row["id"] for row in rows_of("sure.jsonl")] == [*np.flatnonzero(proba[:, 0] >= least)]
    assert f"Read 6 rows, kept {np.sum(proba[:, 0] >= least)} and" in done.err
    assert proba[:, 0].min() < least
    assert "no label 'Food'" in run("predict", "model", "in.jsonl", "--keep=Food", "-ox.csv").error
    assert "that -o writes" in run("predict", "model", "in.jsonl", "--keep", "food").error


def test_other_models(run, write):
    write("in.jsonl", ROWS)
    lists = [
        [label, "short"] if len(text) < 12 else [label]
        for text, label in zip(TEXTS, LABELS, strict=True)
    ]
    (several := TextClassifier().fit(TEXTS * 5, lists * 5)).save("several")
    run("predict", "several", "in.jsonl", "--keep", "short", "-o", "several.jsonl")
    rows, wanted = rows_of("several.jsonl"), [y for y in several.predict(TEXTS) if "short" in y]
    assert [row["predicted"] for row in rows] == wanted != []
    assert [len(row["probability"]) for row in rows] == [*map(len, wanted)]

    TextClassifier(classifier=LinearSVC()).fit(TEXTS, [1, 1, 2, 2, 3, 3]).save("svm")
    run("predict", "svm", "in.jsonl", "--keep", 2, "-o", "svm.jsonl")
    assert rows_of("svm.jsonl") == [
        row | {"predicted": 2, "probability": None} for row in ROWS[2:4]
    ]
    assert "no probabilities" in run("predict", "svm", "in.jsonl", "--top", 2).error

    (lm := NgramLM(order=2, smoothing="witten_bell").fit(TEXTS[:4])).save("lm")
    run("predict", "lm", "in.jsonl", "--max-perplexity", lm.perplexity(["sky"]) / 2, "-olm.jsonl")
    assert [row["id"] for row in rows_of("lm.jsonl")] == [0, 1, 2, 3]
    for row in rows_of("lm.jsonl"):
        assert math.isclose(row["log_probability"], lm.score_samples([row["text"]])[0])
        assert math.isclose(row["perplexity"], lm.perplexity([row["text"]]))


def test_a_tagger_writes_its_lines(run, write):
    run("train", write("t.conll", "a X\nb Y\n\nb Y\na X\n"), "-o", "tagger", "--task", "tag")
    run("predict", "tagger", "t.conll", "-o", "tags.conll.gz")
    printed = run("predict", "tagger", "t.conll").out
    assert gzip.decompress(Path("tags.conll.gz").read_bytes()).decode() == printed != ""
    assert "no columns" in run("predict", "tagger", "t.conll", "-o", "tags.parquet").error


def test_lines_and_folders_of_classes_keep_their_labels(run, write):
    write("in.txt", ["__label__a red sky", "__label__b fresh fruit"])
    write("classes/a/1.txt", "red sky"), write("classes/b/1.txt", "fresh fruit")
    for source in "in.txt", "classes":
        run("predict", "model", source, "-o", "out.jsonl", "--overwrite")
        rows = [(row["label"], row["predicted"]) for row in rows_of("out.jsonl")]
        assert rows == [("a", "weather"), ("b", "food")]


def test_a_second_model_needs_other_names(run, write, small_blocks):
    write("in.jsonl", [*ROWS * 20, {"text": "sky", "predicted": "mine"}])
    assert "--prefix" in run("predict", "model", "in.jsonl", "-o", "out.jsonl").error
    run("predict", "model", "in.jsonl", "-o", "out.jsonl", "--prefix", "topic_")
    last = rows_of("out.jsonl")[-1]
    assert (last["predicted"], last["topic_predicted"]) == ("mine", "weather")


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        (
            "in.jsonl",
            b'{"text": "sky"}',
            [b'{"text": ', b'{"text": "\xff"}', b'{"text": null}', b"3"],
        ),
        ("in.csv", b"1,sky", [b"1,2,3", b"1,\xff", b'1,"a"b', b"1"]),
    ],
)
def test_bad_rows_stop_the_run_or_are_counted(run, small_blocks, name, good, bad):
    rows = [b"id,text"] * (name == "in.csv") + [x for one in bad for x in [good] * 100 + [one]]
    Path(name).write_bytes(b"\n".join([*rows, good, b""]))
    assert "line 10" in run("predict", "model", name, "-o", "out.jsonl").error
    assert {path.name for path in Path().iterdir()} == {"model", name}
    done = run("predict", "model", name, "-o", "out.jsonl", "--skip-bad-rows")
    assert "Read 405 rows, kept 401 and skipped 4 (bad row: 4)" in done.err
    assert len(rows_of("out.jsonl")) == 401


@pytest.mark.parametrize("name", ["out.jsonl.gz", "out.csv", "out.parquet"])
@pytest.mark.parametrize("source", ["in.jsonl", "in.csv"])
def test_no_rows_make_a_valid_file(run, write, source, name):
    assert "Read 0 rows" in run("predict", "model", write(source, ""), "-o", name).err
    assert read_texts(name, label=None).texts == []


def test_nothing_is_replaced_unasked_and_no_input_ever(run, write):
    write("data/in.jsonl", ROWS), write("old.jsonl", "precious")
    Path("link.jsonl").symlink_to("data/in.jsonl")
    assert "--overwrite" in run("predict", "model", "data/in.jsonl", "-o", "old.jsonl").error
    assert Path("old.jsonl").read_text() == "precious"
    for source, out in [("data/in.jsonl", x) for x in ("link.jsonl", "data/")] + [
        ("data", "data/x.csv")
    ]:
        assert "change the input" in run("predict", "model", source, "-o", out, "--overwrite").error
    assert rows_of("data/in.jsonl") == ROWS
    run("predict", "model", "data/in.jsonl", "-o", "old.jsonl", "--overwrite")
    assert len(rows_of("old.jsonl")) == 6


def test_a_folder_resumes(run, write):
    (
        write("in/a.jsonl", ROWS),
        write("in/b.jsonl", [*ROWS, "broken"]),
        write("in/c.csv", "text\nsky\n"),
    )
    command = ("predict", "model", "in/*", "-o", "out/")
    assert "b.jsonl, line 7" in run(*command).error
    assert [path.name for path in Path("out").glob("[!.]*")] == ["a.jsonl"]
    written = Path("out/a.jsonl").stat().st_mtime_ns
    write("in/b.jsonl", ROWS)
    assert "Skipped 1 file that an earlier run wrote.\nRead 7 rows" in run(*command).err
    assert Path("out/a.jsonl").stat().st_mtime_ns == written
    assert len(read_texts("out/*", label="predicted")) == len(read_texts("out", label=None)) == 13

    assert "--overwrite" in run(*command, "--top", 2).error
    TextClassifier().fit(TEXTS, LABELS[::-1]).save("model")
    assert "--overwrite" in run(*command).error
    assert "Read 13 rows" in run(*command, "--overwrite").err
    assert rows_of("out/a.jsonl")[0]["predicted"] == "weather"
    write("in/a.jsonl", ROWS[:2])
    assert "has changed" in run(*command).error


def test_partitions(run, write):
    write("in/lang=en/0.jsonl", ROWS[:1]), write("in/lang=fr/0.jsonl", ROWS[1:2])
    run("predict", "model", "in", "-o", "all.jsonl"), run("predict", "model", "in", "-o", "out/")
    assert [row["lang"] for row in rows_of("all.jsonl")] == ["en", "fr"]
    assert read_texts("out", label="lang").labels == ["en", "fr"]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_string_views_are_filtered(run, suffix):
    views = pa.array(TEXTS, pa.string_view())
    lists = pa.array([[text] for text in TEXTS], pa.list_(pa.string_view()))
    parquet.write_table(pa.table({"text": views, "copy": views, "lists": lists}), "in.parquet")
    run("predict", "model", "in.parquet", "-o", f"out.{suffix}", "--keep", "travel")
    assert read_texts(f"out.{suffix}", text="copy", label=None).texts == TEXTS[2:4]


def test_bytes_in_csv_are_bare_base64(run):
    parquet.write_table(pa.table({"text": ["sky"], "raw": [b"abc"]}), "in.parquet")
    run("predict", "model", "in.parquet", "-o", "out.csv")
    assert cells_of("out.csv")[1][:2] == ["sky", "YWJj"]


@pytest.mark.parametrize("n_files", [1, 2])
def test_parquet_keeps_the_types_of_pandas_and_polars(run, n_files):
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    counts = pd.array([2**60 + 1, None, 2, 3, 4, 5], "Int64")
    frame = pd.DataFrame({"text": TEXTS, "n": counts}, index=[*"abcdef"])
    kinds = pl.Series(LABELS, dtype=pl.Enum(["weather", "travel", "food"]))
    for at in range(n_files):
        frame.to_parquet(f"pd{at}.parquet")
        pl.DataFrame({"text": TEXTS, "kind": kinds}).write_parquet(f"pl{at}.parquet")
    for name in ("pd", "pl"):
        run("predict", "model", f"{name}?.parquet", "-o", f"{name}.parquet", "--keep", "food")
    found = pd.read_parquet("pd.parquet")
    pd.testing.assert_frame_equal(found[["text", "n"]], pd.concat([frame[:2]] * n_files))
    assert found["predicted"].tolist() == ["food"] * 2 * n_files
    assert pl.read_parquet("pl.parquet")["kind"].dtype == kinds.dtype


def test_metadata_that_shards_do_not_share_is_dropped(run):
    for at in range(2):
        table = pa.table({"text": TEXTS}, metadata={"same": "x", "names": str(at)})
        parquet.write_table(table, f"{at}.parquet")
    run("predict", "model", "0.parquet", "1.parquet", "-o", "out.parquet")
    assert parquet.read_schema("out.parquet").metadata == {b"same": b"x"}


def test_a_failure_of_an_early_sync_leaves_no_file(run, write, monkeypatch):
    errors = [OSError(errno.EIO, "The disk failed")]

    def fail_once(descriptor):
        if errors:
            raise errors.pop()

    monkeypatch.setattr("fastnlpml.cli._copy._BYTES_PER_SYNC", 10)
    monkeypatch.setattr("os.fsync", fail_once)
    assert "disk failed" in run("predict", "model", write("in.jsonl", ROWS), "-oo.jsonl").error
    assert not Path("o.jsonl").exists()


@pytest.mark.parametrize(
    "values",
    [
        [[1.5, True], [2.5]],
        [{"a": 1.5}, {"a": True}],
        [{"a": [{"b": 0.5}]}, {"a": [{"b": False}]}],
        [{"a": {str(key): 1 for key in range(300)}}, {"a": {}}],
        [json.loads("[" * 200 + "1" + "]" * 200), []],
    ],
)
def test_nested_values_that_share_no_type_are_json_in_parquet(run, write, values):
    write("in.jsonl", [{"text": "sky", "meta": value, "even": [1, 0.5]} for value in values])
    assert run("predict", "model", "in.jsonl", "-o", "out.parquet").status == 0
    found = parquet.read_table("out.parquet").to_pydict()
    assert (found["meta"], found["even"]) == ([*map(json.dumps, values)], [[1, 0.5]] * 2)


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_escaped_formulas_are_read_back_as_they_were(run, write, small_blocks, suffix):
    cells = ["+ve", "-ve", "'+ve", "''=1", "'-1", "-1", "@a\nb", "'tis", "-", "'", "- a '@b"] * 9
    rows = [{"text": cell, "label": cell, "+/-": f" \t{cell}"} for cell in cells]
    write("in.jsonl", rows)
    run("predict", "model", "in.jsonl", "-o", f"out.{suffix}")
    found = read_texts(f"out.{suffix}")
    assert found.texts == found.labels == cells
    run("predict", "model", f"out.{suffix}", "-o", "back.jsonl", "--prefix", "b_")
    assert [{key: row[key] for key in rows[0]} for row in rows_of("back.jsonl")] == rows
    write("other.csv", ["text,label", "'@a b',\"'+ve\""])
    found = read_texts("other.csv")
    assert (found.texts, found.labels) == (["'@a b'"], ["+ve"])


@pytest.mark.parametrize(
    ("first", "second"),
    [(2**53 + 1, 0.5), (0.5, -(2**62) - 1), ([2**53 + 1], [0.5]), ({"a": 0.5}, {"a": 2**53 + 1})],
)
def test_numbers_that_no_one_type_holds_become_text(run, write, first, second):
    write("a.jsonl", [{"text": "sky", "n": first, "small": 1}])
    write("b.jsonl", [{"text": "bus", "n": second, "small": 0.5}])
    assert run("predict", "model", "a.jsonl", "b.jsonl", "-o", "out.parquet").status == 0
    table = parquet.read_table("out.parquet").to_pydict()
    assert ([*map(json.loads, table["n"])], table["small"]) == ([first, second], [1, 0.5])


def test_a_late_key_is_not_overridden_by_a_partition(run, write, small_blocks):
    write("in/lang=en/0.jsonl", [*ROWS * 20, {"id": 6, "text": "ciel", "lang": "fr"}])
    run("predict", "model", "in", "-o", "all.jsonl")
    assert [rows_of("all.jsonl")[at]["lang"] for at in (0, -1)] == ["en", "fr"]


def test_a_short_tsv_is_read_back_without_its_quotes(run, write):
    write("in.jsonl", [{"id": None, "text": "@a b", "label": "+ve"}])
    run("dedupe", "in.jsonl", "-o", "out.tsv")
    found = read_texts("out.tsv")
    assert (found.texts, found.labels) == (["@a b"], ["+ve"])
