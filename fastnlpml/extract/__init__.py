"""Keywords, collocations and entity spans."""

from fastnlpml.extract._collocations import collocations
from fastnlpml.extract._entities import Entity, entities
from fastnlpml.extract._keywords import keywords

__all__ = ["Entity", "collocations", "entities", "keywords"]
