"""Word alignments in Pharaoh format: a line of links such as ``0-0 1-2`` for each sentence pair."""

import re
import warnings

from fastnlpml.cli._source import Source

Link = tuple[int, int, bool]  # i, j, and whether it is sure

_LINK = re.compile(r"(\d{1,9})(?:([-?pP])(\d{1,9})|-(\d{1,9})-([sSpP]))", re.ASCII)


def read_links(source: Source) -> list[list[Link]]:
    """``i-j`` is sure. ``i?j``, ``ipj`` and ``i-j-P`` are possible. An empty line has no links."""
    pairs = []
    for number, line in enumerate(source.lines(), 1):
        links = []
        for cell in line.split():
            if not (link := _LINK.fullmatch(cell)):
                raise ValueError(
                    f"{source.name}, line {number:,}: {cell[:40]!r} is not a link. Give each "
                    "sentence pair a line such as '0-0 1-2', with 1?2 for a possible link."
                )
            links.append((int(link[1]), int(link[3] or link[4]), (link[2] or link[5]) in "-sS"))
        pairs.append(links)
    return pairs


def as_gold(pairs: list[list[Link]]) -> list[tuple[set, set]]:
    sure = [{(i, j) for i, j, is_sure in links if is_sure} for links in pairs]
    return [*zip(sure, as_predicted(pairs), strict=True)]


def as_predicted(pairs: list[list[Link]]) -> list[set]:
    return [{(i, j) for i, j, _ in links} for links in pairs]


def check_origins(sources: list[Source], files: list[list[list[Link]]]) -> None:
    """Published gold links often count from 1, and aligners count from 0."""
    lowest = {
        min((min(i, j) for links in pairs for i, j, _ in links), default=None): source.name
        for source, pairs in zip(sources, files, strict=True)
    }
    if 0 in lowest and 1 in lowest:
        warnings.warn(
            f"{lowest[0]} counts words from 0, but {lowest[1]} seems to count from 1. Links are "
            "compared as written.",
            stacklevel=1,
        )
