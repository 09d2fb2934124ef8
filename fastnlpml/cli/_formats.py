"""Rows as the bytes of JSON Lines, CSV, Parquet or plain lines, a column at a time."""

import base64
import json
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastnlpml._files import escape_formulas, marked_header

ROW_GROUP_BYTES = 1 << 25
MOST_FIELDS = 256  # objects with more keys between them are a map, and are kept as JSON text
MOST_DEPTH = 30  # as are values nested more deeply, which Parquet's readers may refuse

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def json_lines(originals: pa.Array | None, columns: dict[str, Any]) -> Any:
    """An object a row. With ``originals``, the columns are appended to those objects."""
    parts: list[Any] = []
    for name, column in columns.items():
        parts += [f", {json.dumps(name, ensure_ascii=False)}: ", _json_texts(column)]
    if originals is None:
        return _bytes_of(_joined("{" + parts[0][2:], *parts[1:], "}\n"))
    if not (parts and len(originals)):
        return _bytes_of(originals)
    # Each line is seen as two strings, cut before its last brace, and every second is replaced.
    _, offsets, data = originals.buffers()
    cuts = np.frombuffer(offsets, np.int32, len(originals) + 1, 4 * originals.offset).repeat(2)[1:]
    braces, codes = cuts[1::2], np.frombuffer(data, np.uint8)
    braces -= 2
    braces -= codes[braces] == ord("\r")
    for row in np.flatnonzero(codes[braces] != ord("}")).tolist():  # white space follows it
        braces[row] = cuts[2 * row] + codes[cuts[2 * row] : braces[row]].tobytes().rindex(b"}")
    halves = pa.StringArray.from_buffers(len(cuts) - 1, pa.py_buffer(cuts), data)
    rows, is_end = np.divmod(np.arange(len(halves)), 2)
    return _bytes_of(pc.if_else(is_end == 1, _joined(*parts, "}\n").take(rows), halves))


def plain_lines(texts: pa.Array, labels: list[Any] | None) -> Any:
    """A text a line, after any labels as fastText writes them."""
    lists = (one if isinstance(one, list) else [one] for one in labels or ())
    marks = pa.array(["".join(f"__label__{x} " for x in one) for one in lists]) if labels else ""
    return _bytes_of(_joined(marks, texts.cast(pa.string()), "\n"))


def _joined(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _bytes_of(strings: pa.Array) -> Any:
    if not len(strings):
        return b""
    _, offsets, data = strings.buffers()
    ends = np.frombuffer(offsets, np.int32)[[strings.offset, strings.offset + len(strings)]]
    return memoryview(data)[ends[0] : ends[1]]


def _json_texts(column: Any) -> pa.Array:
    """Each value in JSON, which has null for a number that is not finite."""
    kind, types = pa.null() if isinstance(column, list) else column.type, pa.types
    if types.is_floating(kind):
        texts = pc.if_else(pc.is_finite(column), _strings(column), None)
    elif types.is_integer(kind) or types.is_boolean(kind) or types.is_decimal(kind):
        texts = _strings(column)
    elif types.is_list(kind):
        items = pa.ListArray.from_arrays(column.offsets, _json_texts(column.values))
        texts = pc.if_else(column.is_valid(), _joined("[", pc.binary_join(items, ", "), "]"), None)
    elif types.is_dictionary(kind):
        texts = _json_texts(column.dictionary).take(column.indices)
    elif (quoted := _quoted(column, kind)) is not None:
        texts = quoted
    else:
        texts = _string_array([*map(_json_text, _values(column))])
    return texts.fill_null("null")


def _quoted(column: Any, kind: pa.DataType) -> pa.Array | None:
    """Strings and times between quotes. None for other types, and for rare control characters."""
    if not (kind in (pa.string(), pa.large_string()) or pa.types.is_temporal(kind)):
        return None
    column = _strings(column)
    codes = np.frombuffer(_bytes_of(column), np.uint8)
    special = {*map(chr, np.unique(codes[(codes < 32) | (codes == 34) | (codes == 92)]))}
    if special - _ESCAPES.keys():
        return None
    for character in (one for one in _ESCAPES if one in special):
        column = pc.replace_substring(column, character, _ESCAPES[character])
    return _joined('"', column, '"')


def _json_text(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=_as_text, allow_nan=False)
    except ValueError:
        finite = json.loads(json.dumps(value, default=_as_text), parse_constant=lambda _: None)
        return json.dumps(finite, ensure_ascii=False)


def _as_text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def _values(column: Any) -> list[Any]:
    return column if isinstance(column, list) else column.to_pylist()


def _string_array(texts: list[Any]) -> pa.Array:
    """A lone surrogate, which UTF-8 cannot hold, is written as JSON's escape for it."""
    with suppress(UnicodeError):
        return pa.array(texts, pa.string())
    return pa.array([text and text.encode(errors="backslashreplace") for text in texts], "string")


def _strings(column: Any) -> pa.Array:
    """Strings as they are, and any other value as text."""
    if not isinstance(column, list) and "binary" not in str(column.type):
        with suppress(pa.ArrowNotImplementedError):
            texts = column.cast(pa.string())
            if pa.types.is_floating(column.type):  # 1.0 must not become the integer 1
                is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
                texts = pc.if_else(is_whole, _joined(texts, ".0"), texts)
            return texts
    values = _values(column)
    write: dict[type, Any] = dict.fromkeys((str, bytes, float), _as_text)  # JSON has no NaN
    write[type(None)] = lambda _: None
    return _string_array([write.get(type(value), _json_text)(value) for value in values])


def typed_table(columns: dict[str, Any], schema: pa.Schema | None) -> pa.Table:
    """For Parquet. Values of JSON that share no type become text.

    The schema's metadata is kept, since pandas has its index there, and `datasets` its labels.
    """
    table = pa.table({name: _typed(column) for name, column in columns.items()})
    if schema is None:
        return table
    notes = {field.name: field.metadata for field in schema if field.metadata}
    fields = [one.with_metadata(notes.get(one.name, {})) for one in table.schema]
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields, schema.metadata))


def _typed(column: Any) -> pa.Array:
    if not isinstance(column, list):
        return column
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        if _share_a_type(column):
            return pa.array(column)
    return _strings(column)


def _share_a_type(values: list[Any], depth: int = 0) -> bool:
    """At every level. pyarrow would take true among floats as 1.0."""
    kinds = set(map(type, values)) - {type(None)}
    if depth > MOST_DEPTH or kinds not in ({list}, {dict}):
        return depth <= MOST_DEPTH and (len(kinds) < 2 or kinds == {int, float})
    inner = defaultdict[str, list[Any]](list)
    for value in filter(None, values):
        for key, item in value.items() if kinds == {dict} else zip(repeat(""), value):
            inner[key].append(item)
    return len(inner) <= MOST_FIELDS and all(_share_a_type(x, depth + 1) for x in inner.values())


def spreadsheet_table(columns: dict[str, Any]) -> tuple[pa.Table, int]:
    """For CSV: strings that no spreadsheet would run, and how many needed an apostrophe."""
    cells, counts = zip(*map(escape_formulas, map(_strings, columns.values())), strict=True)
    return pa.table([*cells], [*columns]), sum(counts)


def csv_blocks(tables: Iterator[pa.Table], delimiter: str) -> Iterator[Any]:
    from pyarrow import csv

    for at, table in enumerate(tables):
        sink = BytesIO()
        if not at:
            names, _ = escape_formulas(_string_array(table.column_names))
            sink.write(f"{marked_header(names.to_pylist(), delimiter)}\n".encode())
        csv.write_csv(table, sink, csv.WriteOptions(include_header=False, delimiter=delimiter))
        yield sink.getbuffer()


def parquet_blocks(tables: Iterator[pa.Table]) -> Iterator[Any]:
    from pyarrow import parquet

    held, size, sink = [next(tables)], 0, BytesIO()
    with parquet.ParquetWriter(sink, held[0].schema) as writer:
        for table in tables:
            if (size := size + table.nbytes) > ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(held))
                yield sink.getvalue()
                sink.truncate(sink.seek(0))  # the writer counts its own position
                held, size = [], table.nbytes
            held.append(table)
        writer.write_table(pa.concat_tables(held))
    yield sink.getvalue()


def with_one_schema(tables: Iterator[pa.Table], folder: Path) -> Iterator[pa.Table]:
    """The last row of JSON may bring a new key or type, so all wait in a temporary file."""
    kinds: dict[str, pa.DataType] = {}
    last_seen: dict[str, pa.DataType] = {}  # for a column that has no values
    mixed = set[str]()  # the columns whose type varies
    shared = None  # the first schema, with the metadata that all have
    with tempfile.TemporaryFile(dir=folder) as file:
        for table in tables:
            if len(table):
                shared = table.schema if shared is None else _shared_metadata(shared, table.schema)
                pickle.dump(table, file)
                for name, column in zip(table.column_names, table.columns, strict=True):
                    own = column.type if column.null_count < len(column) else pa.null()
                    if own != pa.null() and kinds.get(name, own) not in (own, pa.null()):
                        mixed.add(name)
                    kinds[name] = _common_type(kinds.get(name, own), own)
                    last_seen[name] = column.type
        if not (end := file.tell()):
            yield table
        for name, kind in kinds.items():  # Parquet cannot hold an object with no keys
            if kind == pa.null() or "struct<>" in str(kind):
                kinds[name] = last_seen[name] if kind == pa.null() else pa.string()

        def stored() -> Iterator[pa.Table]:
            file.seek(0)
            while file.tell() < end:
                yield pickle.load(file)

        for table in stored() if any(kinds[name] != pa.string() for name in mixed) else ():
            for name in (name for name in mixed if kinds[name] != pa.string()):
                try:
                    _as_type(table, name, kinds[name])
                except (pa.ArrowException, OverflowError):  # as for a float and 2**53 + 1
                    kinds[name] = pa.string()
        for table in stored():
            columns = {name: _as_type(table, name, kind) for name, kind in kinds.items()}
            yield typed_table(columns, shared)


def _shared_metadata(first: pa.Schema, second: pa.Schema) -> pa.Schema:
    def shared(one: Any, other: Any) -> Any:
        return one.with_metadata(
            {k: v for k, v in (one.metadata or {}).items() if (other.metadata or {}).get(k) == v}
        )

    if not first.equals(second):  # it may then describe a type that a column no longer has
        return pa.schema([])
    return shared(pa.schema([*map(shared, first, second)], first.metadata), second)


def _common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    with suppress(pa.ArrowException):
        schemas = [pa.schema({"": kind}) for kind in (first, second)]
        kind = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        if first == second or kind.num_fields <= MOST_FIELDS:
            return kind
    return pa.string()


def _as_type(table: pa.Table, name: str, kind: pa.DataType) -> Any:
    if name not in table.column_names or table[name].null_count == len(table):
        return pa.nulls(len(table), kind)
    if (column := table[name].combine_chunks()).type == kind:
        return column
    if kind == pa.string():
        return _strings(column)
    return pa.array(column.to_pylist(), kind) if kind.num_fields else column.cast(kind)
