"""What each character does in the tokenizers of BLEU and chrF."""

import string
import unicodedata
from functools import cache

import numpy as np

# An ALONE character is always a token. A STOP is one unless digits hold it, and a DASH is one after
# a digit. An EDGE is split from the end of a word, or else from its start.
LETTER, DIGIT, EDGE, SPACE, ALONE, STOP, DASH = range(7)

TOKENIZERS = ("13a", "intl", "zh", "char", "none")

# Later planes hold no punctuation, symbols, digits or spaces. They share the table's last entry.
_N_CODES = 0x20001
# What published Chinese scores split on. The first range is a slip for two blocks of rare
# ideographs, which are therefore not split, while dashes, curly quotes and arrows are.
_CHINESE = (
    (0x2001, 0x2A6D),
    (0x2E80, 0x2FDF),
    (0x2FF0, 0x303F),
    (0x3100, 0x312F),
    (0x31A0, 0x31EF),
    (0x3200, 0x4DB5),
    (0x4E00, 0x9FBB),
    (0xF900, 0xFA2D),
    (0xFA30, 0xFA6A),
    (0xFA70, 0xFAD9),
    (0xFE10, 0xFE1F),
    (0xFE30, 0xFE4F),
    (0xFF00, 0xFFEF),
)


@cache
def role_table(tokenizer: str) -> np.ndarray:
    """The role of each code point, for one of TOKENIZERS or for the words of "chrf"."""
    roles = np.full(_N_CODES, ALONE if tokenizer == "char" else LETTER, np.uint8)

    def assign(characters: str, role: int) -> None:
        roles[list(map(ord, characters))] = role

    if tokenizer in ("13a", "zh"):
        assign(string.punctuation.replace("'", ""), ALONE)
        assign(string.digits, DIGIT)
        assign(".,", STOP)
        assign("-", DASH)
    if tokenizer == "zh":
        for first, last in _CHINESE:
            roles[first : last + 1] = ALONE
    elif tokenizer == "intl":
        kinds = np.array(list(map(unicodedata.category, map(chr, range(_N_CODES)))), "U1")
        roles[kinds == "N"], roles[kinds == "P"], roles[kinds == "S"] = DIGIT, STOP, ALONE
    elif tokenizer == "chrf":
        assign(string.punctuation, EDGE)
    roles[np.strings.isspace(np.arange(_N_CODES, dtype=np.uint32).view("U1"))] = SPACE
    return roles
