"""A folder that holds a table's parts, or a folder for each class with a file for each text."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from fastnlpml._files import TABLES, Source, error_at, opened, read_chunks, whole_text
from fastnlpml.io._batch import HIDDEN_FILE, OUTSIDE_CLASSES, Batch

# What file managers, Hadoop and Spark leave beside the data.
_HIDDEN = re.compile(
    r"(?i)(^|/)(\.[^/]*|__macosx|thumbs\.db|desktop\.ini|_success|_(common_)?metadata"
    r"|_(committed|started)_[^/]*|_temporary)(/|$)"
)
# The names that Dask, Hadoop and Hive give to parts.
_PART = re.compile(r"(^|/)(\d+\.part|part-([mr]-)?\d{5}[^/]*|\d{6}_\d(?!\.txt))(\.\w+)?$")
_ABOUT = re.compile(r"(?i)(readme|licen[cs]e)(\.(md|txt|rst))?|dataset_infos?\.json")
_ONE_TEXT = "In a folder of classes each file is one text."


class Folder:
    def __init__(self, source: Source) -> None:
        self.source, paths = source, source.files()
        self.paths = [path for path in paths if not _HIDDEN.search(path)]  # from the folder down
        self.n_hidden = len(paths) - len(self.paths)

    def parts(self, format: str | None) -> list[str] | None:
        """The files of one table, with part 2 before part 10. None if they are single texts."""
        paths = [path for path in self.paths if not _ABOUT.fullmatch(path)]
        others = [path for path in paths if not is_part(path)]
        if format == "folders":
            return None
        if not format and (others or not paths):
            if 2 * len(others) > len(paths) or not paths:
                return None
            problem = f"this folder holds tables, and also {others[0]!r}."
            advice = "Pass a glob of the tables, or {format='folders'} if each file is one text."
            raise error_at(self.source.name, None, problem, advice)
        return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(30), path))

    def documents(self, encoding: str, labelled: bool, format: str | None) -> Iterator[Batch]:
        if not format and (deep := [path for path in self.paths if path.count("/") > 1]):
            problem = f"{deep[0]!r} is more than one folder down, so the classes are unclear."
            advice = (
                "Pass the folder right above the classes, or {format='folders'} to label by the "
                "first level."
            )
            raise error_at(self.source.name, None, problem, advice)
        in_classes = [path for path in self.paths if "/" in path]
        paths = in_classes or self.paths
        positions = {"text": 0, "label": 1} if labelled and in_classes else {"text": 0}
        skipped = Counter(
            {HIDDEN_FILE: self.n_hidden, OUTSIDE_CLASSES: len(self.paths) - len(paths)}
        )
        yield Batch((), positions, {at: [] for at in positions.values()}, skipped)
        for path in paths:
            with opened(source := self.source.inside(path)) as file:
                chunks = read_chunks(file, source.name, encoding)
                row = whole_text(chunks, source.name, _ONE_TEXT), path.partition("/")[0]
            yield Batch((), positions, {at: [row[at]] for at in positions.values()})


def is_part(path: str) -> bool:
    return Source(path).suffix in TABLES or bool(_PART.search(path))


def partitions_between(sources: list[Source]) -> list[dict[str, Any]]:
    """The columns from the folders below the last that all share, or from a glob's wildcard on."""
    names = [one.name + "/" * ("=" in one.name and one.is_folder()) for one in sources]
    names += (one.pattern for one in sources if one.pattern)
    paths = [name.replace(os.sep, "/").split("/") for name in names]
    n_shared = len(os.path.commonprefix(paths))  # noqa: RUF071 (whole names are compared)
    return partitions(["/".join(path[n_shared:]) for path in paths[: len(sources)]])


def partitions(paths: list[str]) -> list[dict[str, Any]]:
    """Each part's columns from folders named ``key=value``, as in Hive.

    A key's values are integers if all are written as integers are, so that ``01`` stays text.
    """
    found: list[dict[str, Any]] = []
    for path in paths:
        pairs = (name.split("=", 1) for name in path.split("/")[:-1] if "=" in name)
        null = "__HIVE_DEFAULT_PARTITION__"
        found.append({unquote(k): None if v == null else unquote(v) for k, v in pairs})
    for key in {key for columns in found for key in columns}:
        filled = [columns for columns in found if columns.get(key) is not None]
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", columns[key]) for columns in filled):
            for columns in filled:
                columns[key] = int(columns[key])
    return found
