"""From a path or URL to numbered lines of text, with errors that name the line."""

from typing import TYPE_CHECKING

from fastnlpml._lazy import lazy_exports

if TYPE_CHECKING:
    from fastnlpml._files.errors import (
        MAX_RECORD,
        ReadError,
        error_at,
        listed,
        plain_name,
        shown,
        too_long,
    )
    from fastnlpml._files.formulas import (
        escape_formulas,
        is_marked,
        marked_header,
        unescape_formula,
        unescape_formulas,
    )
    from fastnlpml._files.lines import (
        Block,
        Chunk,
        check_encoding,
        read_blocks,
        read_chunks,
        split_lines,
        whole_text,
    )
    from fastnlpml._files.sources import (
        RUN_RECORD,
        TABLES,
        Place,
        Places,
        Source,
        find_source,
        find_sources,
        opened,
        read_bytes,
        seekable,
    )
else:
    __getattr__, __dir__ = lazy_exports(__name__)
