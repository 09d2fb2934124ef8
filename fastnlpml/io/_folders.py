"""A folder for each class with a file for each text, or a folder that holds a table's parts."""

from collections import Counter
from collections.abc import Iterator

from fastnlpml.io._columns import Request, clean_label, refuse_columns
from fastnlpml.io._errors import MAX_RECORD, error_at, too_long
from fastnlpml.io._lines import read_chunks, with_line_feeds
from fastnlpml.io._sources import Source, opened
from fastnlpml.io._table import HIDDEN_FILE, Table

OUTSIDE_CLASSES = "outside the class folders"
_SYSTEM_NAMES = {
    "__macosx",
    "thumbs.db",
    "desktop.ini",
    "_success",
    "_metadata",
    "_common_metadata",
}


def list_folder(folder: Source) -> tuple[list[str], int]:
    """The sorted paths of the files, from the folder down, and how many more are hidden."""
    root = folder.path.rstrip("/")
    paths: list[str] = []
    for path, details in folder.system.find(folder.path, detail=True).items():
        # A search does not follow a link to a folder, but lists it as if it were a file.
        linked = details.get("islink") and folder.system.isdir(path)
        paths += folder.system.find(path + "/") if linked else [path]
    paths = sorted(path.removeprefix(root).lstrip("/") for path in paths)
    visible = [path for path in paths if not any(map(_is_hidden, path.split("/")))]
    return visible, len(paths) - len(visible)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def read_folders(
    folder: Source, paths: list[str], hidden: int, request: Request
) -> Iterator[Table]:
    refuse_columns(request, folder.name, "a folder for each class")
    in_classes = [path for path in paths if "/" in path]
    if request.format is None and (deep := [path for path in paths if path.count("/") > 1]):
        problem = (
            f"{deep[0]!r} is more than one folder down, so the classes are unclear. Pass the "
            "folder right above the classes, or format='folders' to label by the first level."
        )
        raise error_at(folder.name, None, problem, "format")
    labelled = request.label is not None and bool(in_classes)
    documents = in_classes or paths
    skipped = Counter({HIDDEN_FILE: hidden, OUTSIDE_CLASSES: len(paths) - len(documents)})
    yield Table([], [] if labelled else None, skipped)
    for path in documents:
        label = clean_label(path.partition("/")[0])
        text = _document(folder.inside(path), request.encoding)
        yield Table([text], [label] if labelled else None)


def _document(source: Source, encoding: str) -> str:
    parts, size = [], 0
    with opened(source) as file:
        for chunk in read_chunks(file, source.name, encoding):
            parts.append(with_line_feeds(chunk.text))
            if (size := size + len(chunk.text)) > MAX_RECORD:
                raise too_long(source.name, None, "In a folder of classes each file is one text.")
    return "".join(parts)
