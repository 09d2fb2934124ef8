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


def marked_header(names: list[str], delimiter: str) -> str:
    """A header that marks its table as escaped: of its identifiers, only the first is in quotes.

    Any parser reads the same names. Other writers quote all identifiers or none.
    """
    bare = [at for at, name in enumerate(names) if name.isidentifier()][1:]
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    return delimiter.join(names[at] if at in bare else one for at, one in enumerate(quoted))


def is_marked(text: str, names: list[str], delimiter: str) -> bool:
    """Whether text begins with that header. With fewer than two identifiers, it shows no mark."""
    return sum(map(str.isidentifier, names)) > 1 and text.startswith(
        marked_header(names, delimiter)
    )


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
