"""The model file, pickles, and writing any file atomically."""

from typing import TYPE_CHECKING

from fastnlpml._lazy import lazy_exports

if TYPE_CHECKING:
    from fastnlpml._storage.atomic import compressor_for, replacing, write_blocks
    from fastnlpml._storage.model_file import FASTTEXT_MAGIC, is_mapped, read_model_file
    from fastnlpml._storage.old_pickles import open_old_pickles
    from fastnlpml._storage.saving import (
        Record,
        Saveable,
        SaveableValue,
        read_model,
        saved_attributes,
        write_model,
    )
else:
    __getattr__, __dir__ = lazy_exports(__name__)
