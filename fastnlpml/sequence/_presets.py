"""Ready-made templates. They use case, affixes and shape, and no word of any language."""

_NEAR_WORDS = ["", "%x[0,0]", *(f"%lower[{row},0]" for row in (-1, 0, 1))]  # "" is the bias
_SPELLING = [
    *(f"%{affix}[0,0,{length}]" for affix in ("prefix", "suffix") for length in (1, 2, 3, 4)),
    *(f"%shape[{row},0]" for row in (-1, 0, 1)),
    "%shape[0,0,4]",
]
_CONTEXT = [
    *(f"%lower[{row},0]" for row in (-2, 2)),
    "%lower[-1,0]/%lower[0,0]",
    "%lower[0,0]/%lower[1,0]",
    *(f"%suffix[{row},0,3]" for row in (-1, 1)),
]
_SHAPE_PAIRS = ["%shape[-1,0]/%shape[0,0]", "%shape[0,0]/%shape[1,0]"]
_SECOND_COLUMN = [
    "/".join(f"%x[{row},1]" for row in range(first, first + n))
    for n in (1, 2, 3)
    for first in range(-2, 4 - n)
]
_WORD_AND_COLUMN = [f"%lower[0,0]/%x[{row},1]" for row in (-1, 0, 1)]
_CLASSES = [
    *(f"%list[{row},0,classes]" for row in (-1, 0, 1)),
    *(f"%list[{row},0,classes]/%list[{row + 1},0,classes]" for row in (-1, 0)),
]

# For tokens that are one string, and what is added for tokens with a second column.
PRESETS = {
    "pos": ([*_NEAR_WORDS, *_SPELLING, *_CONTEXT, "%suffix[0,0,5]"], []),
    "chunk": ([*_NEAR_WORDS, *_SPELLING, *_CONTEXT], [*_SECOND_COLUMN, *_WORD_AND_COLUMN]),
    # More context lets a model learn its few names by heart, and it then finds fewer new ones.
    "ner": ([*_NEAR_WORDS, *_SPELLING, *_SHAPE_PAIRS], _SECOND_COLUMN),
}


def preset_text(name: str, n_columns: int, with_classes: bool) -> str:
    own, extra = PRESETS[name]
    bodies = own + extra * (n_columns > 1) + _CLASSES * with_classes
    # A template is named by its macros, so that the strongest weights explain themselves.
    return "\n".join([*(f"U {body.replace('%', '')}={body}" for body in bodies), "B"])
