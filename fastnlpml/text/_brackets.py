"""From text in brackets to trees."""

import re
from collections.abc import Iterator

from fastnlpml.text._tree import Tree

# Only ASCII spaces separate: a no-break or an ideographic space may be a word.
_NAME = r"(?:\\[()]|[^\s()])"
_PIECE = re.compile(rf"(\()\s*({_NAME}*)|(\))|({_NAME}+)", re.ASCII)


class BracketError(ValueError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"Line {line}: {problem}")
        self.line, self.problem = line, problem


def trees_in(text: str) -> Iterator[Tree]:
    open_nodes: list[Tree] = []
    for match in _PIECE.finditer(text):
        opens, label, _, word = match.groups()
        if opens:
            node = Tree(_plain(label))
            if open_nodes:
                open_nodes[-1].children.append(node)
            open_nodes.append(node)
        elif not open_nodes:
            line = text.count("\n", 0, match.start()) + 1
            raise BracketError(line, f"{match[0]!r:.40} is outside any tree. Check the brackets.")
        elif word:
            open_nodes[-1].children.append(_plain(word))
        else:
            node = open_nodes.pop()
            if not open_nodes:
                yield node
    if open_nodes:
        raise BracketError(text.count("\n") + 1, "the brackets are unbalanced: a ')' is missing.")


def _plain(name: str) -> str:
    return name.replace("\\(", "(").replace("\\)", ")")


def one_tree(text: str) -> Tree:
    trees = list(trees_in(text))
    if len(trees) != 1:
        raise ValueError(f"The text holds {len(trees):,} trees. Pass one, or use io.read_trees.")
    return trees[0]
