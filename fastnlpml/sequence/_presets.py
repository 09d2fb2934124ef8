"""Ready-made templates. They use case, affixes and shape, and no word of any language."""

from fastnlpml.sequence._templates import Templates

_WORDS = [
    "",
    "%x[0,0]",
    *(f"%lower[{row},0]" for row in range(-2, 3)),
    "%lower[-1,0]/%lower[0,0]",
    "%lower[0,0]/%lower[1,0]",
]
_SPELLING = [
    *(f"%prefix[0,0,{length}]" for length in (1, 2, 3)),
    *(f"%suffix[0,0,{length}]" for length in (1, 2, 3, 4)),
    *(f"%shape[{row},0]" for row in (-1, 0, 1)),
    "%shape[0,0,4]",
    *(f"%suffix[{row},0,3]" for row in (-1, 1)),
]
_SHAPE_PAIRS = ["%shape[-1,0]/%shape[0,0]", "%shape[0,0]/%shape[1,0]"]
_SECOND_COLUMN = [
    "/".join(f"%x[{row},1]" for row in range(first, first + n))
    for n in (1, 2, 3)
    for first in range(-2, 4 - n)
]
_WORD_AND_COLUMN = [f"%lower[0,0]/%x[{row},1]" for row in (-1, 0, 1)]

# For tokens that are one string, and what is added for tokens with a second column.
PRESETS = {
    "pos": ([*_WORDS, *_SPELLING], []),
    "chunk": ([*_WORDS, *_SPELLING], [*_SECOND_COLUMN, *_WORD_AND_COLUMN]),
    "ner": ([*_WORDS, *_SPELLING, *_SHAPE_PAIRS], _SECOND_COLUMN),
}


def preset(name: str, n_columns: int) -> Templates:
    own, extra = PRESETS[name]
    bodies = own + extra * (n_columns > 1)
    # A template is named by its macros, so that the strongest weights explain themselves.
    return Templates.parse(
        "\n".join([*(f"U {body.replace('%', '')}={body}" for body in bodies), "B"])
    )
