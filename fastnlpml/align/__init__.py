"""Word alignment of parallel text."""

from fastnlpml.align._aligner import WordAligner
from fastnlpml.align._pharaoh import write_pharaoh

__all__ = ["WordAligner", "write_pharaoh"]
