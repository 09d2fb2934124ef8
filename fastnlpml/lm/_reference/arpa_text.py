"""The lines of an ARPA file, by regular expressions and Python's own numbers."""

import math
import re
from decimal import Decimal

import numpy as np

_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|-inf(inity)?", re.IGNORECASE)


def _natural(field: bytes) -> np.float32:
    with np.errstate(over="ignore"):
        return np.float32(float(field) * math.log(10) if _NUMBER.fullmatch(field) else np.nan)


def parse_lines(
    text: np.ndarray, size: int, spans: np.ndarray, logs: np.ndarray, lines: np.ndarray
) -> tuple[int, int]:
    row, n = 0, spans.shape[1]
    for number, line in enumerate(re.finditer(rb".*\n", text[:size].tobytes())):
        if not (fields := list(re.finditer(rb"[^ \t\n]+", line[0]))):
            continue
        if len(fields) not in (n + 1, n + 2):
            return row, number
        spans[row] = np.add([field.span() for field in fields[1 : n + 1]], line.start())
        logs[row] = _natural(fields[0][0]), _natural(fields[-1][0]) if fields[n + 1 :] else 0
        lines[row] = number
        row += 1
    return row, -1


def _written(log: np.float32) -> bytes:
    candidates = [f"{float(log) / math.log(10) + 0.0:.{n - 1}e}" for n in (7, 8, 9)]
    number = Decimal(next(text for text in candidates if _natural(text.encode()) == log))
    exponent = int(number.as_tuple().exponent)
    if exponent <= 0:
        exponent = min(int(number.normalize().as_tuple().exponent), 0)
    if -15 <= exponent <= 0:
        return f"{number:.{-exponent}f}".encode()
    return f"{int(number.scaleb(-exponent))}e{exponent}".encode()


def format_lines(
    data: np.ndarray, offsets: np.ndarray, ngrams: np.ndarray, logs: np.ndarray, out: np.ndarray
) -> int:
    text = bytearray()
    for ngram, (log_prob, backoff) in zip(ngrams, logs, strict=True):
        words = b" ".join(data[offsets[word] : offsets[word + 1]].tobytes() for word in ngram)
        fields = [_written(log_prob), words] + ([_written(backoff)] if backoff else [])
        text += b"\t".join(fields) + b"\n"
    out[: len(text)] = np.frombuffer(text, np.uint8)
    return len(text)
