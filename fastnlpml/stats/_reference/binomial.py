"""SplitMix64, and binomial draws from it."""

import math
from itertools import count
from typing import Any

import numpy as np

_GOLDEN, _WORD = 0x9E3779B97F4A7C15, 2**64 - 1


def _mix(value: Any) -> Any:
    value = ((value ^ (value >> 30)) * 0xBF58476D1CE4E5B9) & _WORD
    value = ((value ^ (value >> 27)) * 0x94D049BB133111EB) & _WORD
    return value ^ (value >> 31)


def stream_key(seed: Any, stream: Any) -> int:
    return _mix((_mix((int(seed) + _GOLDEN) & _WORD) + int(stream) * _GOLDEN) & _WORD)


def bits(key: int, position: Any) -> Any:
    """The word at a position, which is an int or an array of uint64."""
    return _mix((key + (position + 1) * _GOLDEN) & _WORD)


def uniform(key: int, position: Any) -> Any:
    return (bits(key, position) >> 11) / 2**53


def binomial(key: int, n: int, part: int, whole: int) -> int:
    if 2 * part > whole:
        return n - binomial(key, n, whole - part, whole)
    p = part / whole
    if n * p < 10:
        masses = [math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(min(n, 30) + 1)]
        return int(np.searchsorted(np.cumsum(masses), uniform(key, 0), "right"))

    def log_mass(k: int) -> float:  # up to a constant
        return k * math.log(p / (1 - p)) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    # Transformed rejection (Hörmann, 1993). Its squeeze only saves time, so it is left out.
    spread = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    numbers = (uniform(key, position) for position in count())
    while True:
        u, v = next(numbers) - 0.5, next(numbers)
        margin = 0.5 - abs(u)
        k = math.floor((2 * a / margin + b) * u + n * p + 0.5)
        height = v * (2.83 + 5.1 / b) * spread / (a / margin**2 + b)
        if 0 <= k <= n and math.log(height) <= log_mass(k) - log_mass(int((n + 1) * p)):
            return k
