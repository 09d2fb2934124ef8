"""The demo's corpus: the docstrings of the installed SciPy, labelled by subpackage."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

SUBPACKAGES = (
    "integrate",
    "interpolate",
    "io",
    "linalg",
    "optimize",
    "signal",
    "sparse",
    "spatial",
    "stats",
)
MIN_WORDS = 20
PHRASE_WORDS = 4
TEST_SHARE = 0.25

# Examples import from their subpackage and cross-references spell it out: both would give it away.
_EXAMPLES = re.compile(r"^ *(Examples?\n *-+$|>>>).*", re.MULTILINE | re.DOTALL)
_QUALIFIED_NAME = re.compile(r"\bscipy(\.\w+)+")


@dataclass
class Docstrings:
    """Texts, with the subpackage and the source file of each."""

    texts: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    def add(self, texts: list[str], label: str, file: str) -> None:
        self.texts += texts
        self.labels += [label] * len(texts)
        self.files += [file] * len(texts)


def read_split(root: Path) -> tuple[Docstrings, Docstrings]:
    """The training and test sets from the SciPy in this folder.

    Neighbouring functions often share most of their documentation, so each source file goes whole
    to one side. A docstring that has half of its phrases from earlier ones is dropped as a copy.
    """
    train, test = Docstrings(), Docstrings()
    seen: set[str] = set()
    for label in SUBPACKAGES:
        by_file: dict[str, list[str]] = {}
        for path in sorted((root / label).rglob("*.py")):
            file = path.relative_to(root)
            if "tests" not in file.parts:
                by_file[file.as_posix()] = list(_new_prose(path, seen))
        room = TEST_SHARE * sum(map(len, by_file.values()))
        if not room:
            raise ValueError(f"The demo reads SciPy's source files, but {root / label} has none.")
        for name, texts in list(by_file.items())[1::2]:
            if len(texts) <= room:
                room -= len(texts)
                test.add(by_file.pop(name), label, name)
        for name, texts in by_file.items():
            train.add(texts, label, name)
    return train, test


def _new_prose(path: Path, seen: set[str]) -> Iterator[str]:
    """A file's docstrings that are long enough and mostly new. Adds their phrases to ``seen``."""
    for docstring in _docstrings(ast.parse(path.read_bytes())):
        text = _QUALIFIED_NAME.sub("", _EXAMPLES.sub("", docstring))
        words = re.findall(r"\w+", text.lower())
        phrases = set(map(" ".join, zip(*(words[at:] for at in range(PHRASE_WORDS)), strict=False)))
        if len(words) >= MIN_WORDS and 2 * len(phrases & seen) < len(phrases):
            seen |= phrases
            yield text


def _docstrings(scope: ast.Module | ast.ClassDef) -> Iterator[str]:
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield ast.get_docstring(node) or ""
        if isinstance(node, ast.ClassDef):
            yield from _docstrings(node)
