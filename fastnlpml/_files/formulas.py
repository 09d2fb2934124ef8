"""The apostrophe that keeps a spreadsheet from running a CSV cell: putting it on and taking it off.

A cell with apostrophes of its own before a formula gets one more, so that none is lost.
"""

import re
from typing import Any

_FORMULA = r"'*[ \t\n\f\r]*[-+=@](?s:.)"
_NUMBER = r"^\s*[-+]?((\d[\d,.]*|\.\d+)([eE][-+]?\d+)?%?|inf|Infinity)\s*$"
_ESCAPED = re.compile(f"'{_FORMULA}")


def escape_formulas(cells: Any) -> tuple[Any, int]:
    """Arrow's strings as no spreadsheet would run them, and how many needed an apostrophe."""
    import pyarrow.compute as pc

    if not (is_formula := pc.match_substring_regex(cells, f"^{_FORMULA}")).true_count:
        return cells, 0
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _NUMBER))
    escaped = pc.binary_join_element_wise("'", cells, "")
    return pc.if_else(is_formula, escaped, cells), is_formula.true_count


def is_bare_formula(cell: str) -> bool:
    """Whether `escape_formulas` would have put a first apostrophe on it."""
    return bool(_ESCAPED.match(f"'{cell}")) and cell[0] != "'" and not re.match(_NUMBER, cell)


def unescape_formula(cell: str) -> str:
    return cell[1:] if _ESCAPED.match(cell) else cell


def unescape_formulas(cells: Any) -> Any:
    """A list of strings, or Arrow's, as they were before `escape_formulas`."""
    if isinstance(cells, list):
        return list(map(unescape_formula, cells))
    import pyarrow.compute as pc

    if not pc.starts_with(cells, "'").true_count:
        return cells
    return pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")
