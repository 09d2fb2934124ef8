"""The layout and constants that the kernels and their references share.

A *cell* is one source position and one target position of a pair. A block's cells lie pair after
pair, and within a pair at ``i * n_target + j``. ``lengths`` has a row (n_source, n_target) for each
pair. An array with a row per cell or per word pair has a column for each side: column SOURCE
belongs to the model in which source words generate target words, and TARGET to the other.
"""

SOURCE, TARGET = 0, 1

# The least probability of a translation, so that every sentence has some alignment.
FLOOR = 1e-9

# Jumps of -BACK to NEAR - BACK - 1 positions have a weight each, and all others share one more.
NEAR, BACK = 16, 7

JOINS = ("intersection", "union", "grow-diag-final-and", "forward", "reverse")
INTERSECTION, UNION, GROW, FORWARD, REVERSE = range(5)
