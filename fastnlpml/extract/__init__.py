"""Keywords, collocations and entity spans."""
