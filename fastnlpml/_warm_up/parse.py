"""Parsing."""

from fastnlpml.parse import PCFG


def run(texts: list[str]) -> None:
    PCFG.from_string("S -> S S [0.5] | 'a' [0.5]").parse([["a", "a"]])
