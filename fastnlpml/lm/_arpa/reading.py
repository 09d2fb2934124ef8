r"""From an ARPA file to a trie. Memory follows the lines read, never what the header promises.

A file is comments, then ``\data\`` with its counts, a section for each order, and ``\end\``.
"""

import json
import math
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import numpy as np

from fastnlpml._files import (
    Chunk,
    Place,
    ReadError,
    check_encoding,
    error_at,
    find_source,
    opened,
    read_bytes,
    read_chunks,
    shown,
    split_lines,
)
from fastnlpml._storage import Record
from fastnlpml._threads import map_blocks, progress_bar
from fastnlpml._tokens import MISSING, PADDING, Strings, StringTable, Unicode, spans_of
from fastnlpml.lm._arpa.building import Batch, RepeatError, TrieBuilder
from fastnlpml.lm._arpa.kernels import parse_lines
from fastnlpml.lm._arpa.spelling import COMMENT, unescape
from fastnlpml.lm._ngram.kernels import END, START, UNKNOWN
from fastnlpml.lm._ngram.sentences import AS_SPELT, ON_WHITESPACE, Splitter
from fastnlpml.lm._ngram.trie import CAPITAL_UNKNOWN, MARKERS, MAX_NGRAMS, MAX_ORDER, Trie

_ABSENT_UNKNOWN = -100 * math.log(10)  # KenLM's log probability for <unk> where a file has none
_ROUNDING = 1e-4 * math.log(10)  # IRSTLM can write a log probability just above zero
_CHUNKS_AT_ONCE = 32
_HEADING = re.compile(r"(\\(?:data\\|end\\|[0-9]+-grams:))[ \t]*$", re.MULTILINE)
_COUNT = re.compile(r"ngram\s+([0-9]{1,30})\s*=\s*([0-9]{1,30})")
_FROM_IRSTLM = "Convert it with compile-lm --text=yes."
_OTHER_FORMATS = {
    b"mmap lm ": "in KenLM's binary format. Pass the ARPA file that it was built from.",
    b"blmt": f"in IRSTLM's binary format. {_FROM_IRSTLM}",
    b"iARPA": f"in IRSTLM's intermediate format. {_FROM_IRSTLM}",
    b"qARPA": f"in IRSTLM's quantised format. {_FROM_IRSTLM}",
}


def read_arpa(
    path: Place, unit: str | None, encoding: str, progress: bool
) -> tuple[Trie, Splitter]:
    check_encoding(encoding)
    source = find_source(path, "ARPA file")
    with opened(source) as file:
        sections = _Sections(file, source.name, encoding)
        counts = sections.read_header()
        with progress_bar(progress, "Reading n-grams", sum(counts)) as advance:
            trie = _Reader(sections, counts, advance).read()
    characters, splitter = unescape(trie.words), sections.splitter
    if splitter is None or unit not in (None, splitter.unit):
        unit = unit or ("character" if characters else "word")
        # Composing the text would hide any word, or any combining character, that is not composed.
        is_composed = Unicode.PINNED.compose(words := trie.words.to_list()) == words
        splitter = Splitter(unit, ON_WHITESPACE if is_composed and unit == "word" else AS_SPELT)
    return trie._replace(words=characters or trie.words), splitter


class _Sections:
    """A file, read once from start to end: a heading, the body under it, the next heading."""

    def __init__(self, file: IO[bytes], name: str, encoding: str) -> None:
        self.name = name
        self.heading: str | None = None  # the one that ended the last body, or else the file did
        self.line = 1  # where that was
        self.splitter: Splitter | None = None  # if a comment gives it
        head = read_bytes(file, 16)
        for magic, problem in _OTHER_FORMATS.items():
            if head.lstrip().startswith(magic):
                raise error_at(name, None, f"the file is {problem}")
        self._parts = self._cut_at_headings(read_chunks(file, name, encoding, head))

    def error(self, line: int, problem: str) -> ReadError:
        return error_at(self.name, line, problem)

    def body(self) -> Iterator[Chunk]:
        """The lines up to the next heading."""
        last = Chunk(self.line, "")
        for part, is_heading in self._parts:
            if is_heading:
                self.line, self.heading = part
                return
            yield (last := part)
        self.line, self.heading = last.line + last.text.count("\n", 0, -1), None

    def expect(self, heading: str) -> None:
        if self.heading is None:
            raise self.error(self.line, f"the file ends before {heading}. It is cut short.")
        if self.heading != heading:
            raise self.error(self.line, f"expected {heading} but found {self.heading[:40]}.")

    def read_header(self) -> list[int]:
        """Read the comments, and return how many n-grams of each order the file promises."""
        # The CMU toolkit's comments show the format, headings and all, but with no real counts.
        fault = None
        while True:
            lines = self._filled_lines()
            if self.heading == "\\data\\":
                line, text = next(lines, None) or (self.line, self.heading or "")
                if _COUNT.fullmatch(text):
                    return self._read_counts(chain([(line, text)], lines))
                fault = self.error(line, f"expected 'ngram 1=COUNT' but found {shown(text)}.")
            elif self.heading and not fault:
                fault = self.error(self.line, f"expected \\data\\ but found {self.heading[:40]}.")
            for line, text in lines:
                if text.startswith(COMMENT):
                    self._read_splitter(line, text.removeprefix(COMMENT))
            if self.heading is None:
                problem = "the file ends before \\data\\. It is cut short, or is no ARPA file."
                raise fault or self.error(self.line, problem)

    def _read_splitter(self, line: int, text: str) -> None:
        try:
            self.splitter = Splitter.from_state(Record(json.loads(text), "the comment"))
        except (ValueError, RecursionError):
            raise self.error(line, "this comment on the tokens is damaged. Remove it.") from None

    def _read_counts(self, lines: Iterator[tuple[int, str]]) -> list[int]:
        counts: list[int] = []
        for line, text in lines:
            match = _COUNT.fullmatch(text)
            if not match or int(match[1]) != len(counts) + 1:
                problem = f"expected 'ngram {len(counts) + 1}=COUNT' but found {shown(text)}."
                raise self.error(line, problem)
            counts.append(int(match[2]))
            if len(counts) > MAX_ORDER:
                raise self.error(line, f"the order is above {MAX_ORDER}, which is the limit.")
            if sum(counts) > MAX_NGRAMS:
                problem = f"the model has over {MAX_NGRAMS:,} n-grams, which is the limit."
                raise self.error(line, f"{problem} Prune it.")
        return counts

    def read_end(self) -> None:
        self.expect("\\end\\")
        line, text = next(self._filled_lines(), None) or (self.line, self.heading)
        if text:
            raise self.error(line, f"{shown(text)} follows \\end\\. Keep one model in a file.")

    def _filled_lines(self) -> Iterator[tuple[int, str]]:
        for chunk in self.body():
            for line, text in enumerate(split_lines(chunk.text), chunk.line):
                if text.strip():
                    yield line, text.strip()

    @staticmethod
    def _cut_at_headings(chunks: Iterator[Chunk]) -> Iterator[tuple[Chunk, bool]]:
        for line, text in chunks:
            done = 0
            # Most chunks have no backslash, and looking for one is far faster than the pattern.
            for match in _HEADING.finditer(text) if "\\" in text else ():
                start = text.rfind("\n", 0, match.start()) + 1
                if text[start : match.start()].strip(" \t"):
                    continue  # a word that looks like a heading
                yield Chunk(line, text[done:start]), False
                line += text.count("\n", done, start)
                yield Chunk(line, match[1]), True
                line, done = line + 1, match.end() + 1
            if done < len(text):
                yield Chunk(line, text[done:]), False


class _Entries(NamedTuple):
    """The lines of a chunk that are not blank."""

    text: np.ndarray
    spans: np.ndarray  # (rows * n, 2)
    logs: np.ndarray  # (rows, 2): log probability and back-off
    lines: Any  # a range, or an array where blank lines intervene

    def word(self, index: int) -> str:
        return self.text[slice(*self.spans[index])].tobytes().decode("utf-8", "surrogatepass")


class _Reader:
    def __init__(self, file: _Sections, counts: list[int], advance: Callable[[int], None]) -> None:
        self._file, self._counts, self._advance = file, counts, advance

    def read(self) -> Trie:
        words, logs = self._read_unigrams()
        self._trie = TrieBuilder(logs)
        self._ids = StringTable(words)
        self._ids.add(*spans_of([CAPITAL_UNKNOWN]), UNKNOWN)  # unless it is a word of its own
        for n in range(2, len(self._counts) + 1):
            try:
                self._trie.add_order(list(self._section(n, self._batch)))
            except RepeatError as repeat:
                first, second = repeat.args
                problem = f"this {n}-gram is on line {first} too. Remove one of them."
                raise self._file.error(second, problem) from None
        self._file.read_end()
        return self._trie.finish(words)

    def _read_unigrams(self) -> tuple[Strings, np.ndarray]:
        """The words, markers first, and their logarithms."""
        heading, table, parts = self._file.line, StringTable(), []
        for entries in self._section(1, self._entries):
            expected = np.arange(table.size, table.size + len(entries.logs))
            for row in np.flatnonzero(table.add(entries.text, entries.spans) != expected)[:1]:
                problem = f"the 1-gram {shown(entries.word(row))} comes twice. Remove one of them."
                raise self._file.error(entries.lines[row], problem)
            parts.append(entries.logs)
        *markers, capital = table.find(*spans_of([*MARKERS, CAPITAL_UNKNOWN])).tolist()
        for marker in (START, END):
            if markers[marker] == MISSING:
                problem = f"the 1-grams lack {MARKERS[marker]}, so no sentence can be scored."
                raise self._file.error(heading, f"{problem} Train the model with sentence marks.")
        if markers[UNKNOWN] == MISSING:
            markers[UNKNOWN] = table.size if capital == MISSING else capital
        logs = np.concatenate([*parts, np.array([[_ABSENT_UNKNOWN, 0]], np.float32)])
        ordinary = np.flatnonzero(~np.isin(np.arange(table.size), markers))
        words = Strings.of(MARKERS).followed_by(table.strings.take(ordinary))
        return words, logs[np.concatenate([markers, ordinary])]

    def _section(self, n: int, parse: Callable[[Chunk, int], Any]) -> Iterator[Any]:
        """What ``parse`` makes of each chunk of n-grams, which must be as many as promised."""
        self._file.expect(f"\\{n}-grams:")
        chunks, left = self._file.body(), self._counts[n - 1]
        promise = f"the header says 'ngram {n}={left}'"
        while several := list(islice(chunks, _CHUNKS_AT_ONCE)):
            for part in map_blocks(lambda chunk: parse(chunk, n), several):
                if len(part.lines) > left:
                    problem = f"this {n}-gram is one too many: {promise}. Correct the count."
                    raise self._file.error(part.lines[left], problem)
                left -= len(part.lines)
                self._advance(len(part.lines))
                yield part
        if left:
            problem = f"the {n}-grams end after {self._counts[n - 1] - left}, but {promise}."
            advice = "Correct the count." if self._file.heading else "The file is cut short."
            raise self._file.error(self._file.line, f"{problem} {advice}")

    def _entries(self, chunk: Chunk, n: int) -> _Entries:
        data = bytearray(chunk.text, "utf-8", "surrogatepass")
        size = len(data) + 1
        data += b"\n" + bytes(PADDING)
        text, most = np.frombuffer(data, np.uint8), size // (2 * n + 2) + 1
        spans, logs = np.empty((most, n, 2), np.int64), np.empty((most, 2), np.float32)
        offsets = np.empty(most, np.int64)
        n_rows, stopped = parse_lines(text, size, spans, logs, offsets)
        logs, offsets = logs[:n_rows].copy(), offsets[:n_rows]
        self._check(chunk, n, logs, offsets, stopped)
        np.minimum(logs[:, 0], 0, out=logs[:, 0])
        gapless = not n_rows or offsets[-1] == n_rows - 1
        lines = range(chunk.line, chunk.line + n_rows) if gapless else chunk.line + offsets
        return _Entries(text, spans[:n_rows].reshape(-1, 2), logs, lines)

    def _check(self, chunk: Chunk, n: int, logs: np.ndarray, offsets: Any, stopped: int) -> None:
        """Refuse the first line with a bad number or the wrong number of fields."""
        highest = n == len(self._counts)
        backoff_fits = logs[:, 1] == 0 if highest else np.isfinite(logs[:, 1])
        bad = np.flatnonzero(~((logs[:, 0] <= _ROUNDING) & backoff_fits))
        if not len(bad) and stopped < 0:
            return
        offset = offsets[bad[0]] if len(bad) else stopped
        line = chunk.text.split("\n")[offset]
        if len(bad) and logs[bad[0], 0] > _ROUNDING:
            problem = f"{shown(line)} has a log probability above 0. Correct it."
        else:
            words = "1 word" if n == 1 else f"{n} words"
            rest = "no back-off, at the highest order" if highest else "perhaps a finite back-off"
            problem = f"expected a log probability, {words} and {rest}, but found {shown(line)}."
        raise self._file.error(chunk.line + offset, problem)

    def _batch(self, chunk: Chunk, n: int) -> Batch:
        entries = self._entries(chunk, n)
        ids = self._ids.find(entries.text, entries.spans)
        if ids.max(initial=0) == MISSING:
            index = int(ids.argmax())
            problem = f"the word {shown(entries.word(index))} is not among the 1-grams. Add it."
            raise self._file.error(entries.lines[index // n], problem)
        return self._trie.batch(ids.reshape(-1, n), entries.logs, entries.lines)
