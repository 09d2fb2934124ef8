"""CRF++'s 19 chunking templates, for us and as feature strings for CRFsuite."""

PARTS = [
    *([(row, 0)] for row in range(-2, 3)),
    [(-1, 0), (0, 0)],
    [(0, 0), (1, 0)],
    *([(row, 1) for row in range(at, at + n)] for n in (1, 2, 3) for at in range(-2, 4 - n)),
]
TEMPLATES = (
    "".join(
        f"U{index:02}:{'/'.join(f'%x[{row},{column}]' for row, column in parts)}\n"
        for index, parts in enumerate(PARTS)
    )
    + "B\n"
)


def feature_strings(sentence):
    """A list of strings per token, built a template at a time, which is the quick way in Python."""
    n = len(sentence)
    columns = [
        ["_B-2", "_B-1", *(token[at] for token in sentence), "_B+1", "_B+2"] for at in (0, 1)
    ]
    by_template = []
    for index, parts in enumerate(PARTS):
        cells = zip(*(columns[column][2 + row : 2 + row + n] for row, column in parts), strict=True)
        by_template.append(map(f"U{index:02}:".__add__, map("/".join, cells)))
    return list(map(list, zip(*by_template, strict=True)))
