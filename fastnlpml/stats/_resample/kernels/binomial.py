"""Exact binomial draws in constant expected time."""

import math

import numpy as np

from fastnlpml._arrays import uniform
from fastnlpml._compile import exp, inline, subroutine

_LOG_FACTORIALS = np.array([math.lgamma(k + 1) for k in range(256)])
_HALF_LOG_TAU = math.log(math.tau) / 2
_ONE = np.uint64(1)


@inline
def _log_factorial(k: float) -> float:
    """From a table, or by Stirling's series."""
    if k < len(_LOG_FACTORIALS):
        return _LOG_FACTORIALS[int(k)]
    return (k + 0.5) * math.log(k) - k + _HALF_LOG_TAU + (1 / 12 - 1 / (360 * k * k)) / k


@inline
def _by_inversion(key: np.uint64, n: int, p: float, log_q: float) -> int:
    """Walk up P(k + 1) = P(k) (n - k) p / ((k + 1) (1 - p)) until a uniform number is spent."""
    left, mass, odds = uniform(key, np.int64(0)), math.exp(n * log_q), p / (1 - p)
    for k in range(n):
        left -= mass
        if left < 0 or mass == 0:
            return k
        mass *= odds * (n - k) / (k + 1)
    return n


@inline
def _hat(n: float, p: float) -> tuple[float, float, float]:
    """The standard deviation, and the constants a and b of the density that is drawn from."""
    spread = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    return spread, -0.0873 + 0.0248 * b + 0.01 * p, b


@inline
def _propose(n: float, p: float, u: float, v: float) -> tuple[float, bool]:
    """A point under the hat, and whether it lies in the box that is sure to be accepted."""
    _, a, b = _hat(n, p)
    margin = 0.5 - abs(u)
    point = (2 * a / margin + b) * u + n * p + 0.5
    return point, (point >= 0) & (point < n + 1) & (margin >= 0.07) & (v <= 0.92 - 4.2 / b)


@inline
def _fall(d: float, precision: float, p: float) -> float:
    """The integral of log(i q / ((n + 1 - i) p)) over the d after i = (n + 1) p, up to d^4."""
    x = d * precision
    return d * x * (0.5 + x * ((2 * p - 1) / 6 + x * ((p**3 + (1 - p) ** 3) / 12)))


@inline
def _squeeze(n: float, p: float, u: float, v: float, point: float) -> tuple[bool, bool]:
    """Whether a point surely lies under the binomial's masses, and whether surely above them.

    log(P(mode) / P(k)) is a sum that ``_fall`` gives by the midpoint rule. The slack bounds the
    rest of its series and the rule's error, for d up to half the variance. Beyond that, the masses
    only fall further. With no branch and no log, this vectorises.
    """
    (spread, a, b), squared = _hat(n, p), (0.5 - abs(u)) ** 2
    centre, variance = (n + 1) * p - 0.5, (n + 1) * p * (1 - p)
    k = min(max(np.floor(point), np.ceil(centre - variance / 2)), np.floor(centre + variance / 2))
    d, precision = k - centre, 1 / variance
    fall = _fall(d, precision, p) - _fall(np.floor(centre + 0.5) - centre, precision, p)
    slack = (abs(d) + 1) * ((d * precision) ** 4 * 0.1 + precision**2 * (1 / 6)) + 1e-9
    # The point's height and the most that the mass can be, over a common denominator.
    height = v * (2.83 * b + 5.1) * spread * squared
    most = b * (a + b * squared) * exp(max(slack - fall, -700.0))
    return (k == np.floor(point)) & (height < most * (1 - 2 * slack)), height > most


@inline
def _accepts(n: int, p: float, u: float, v: float, point: float) -> bool:
    """Whether a point lies under the binomial's own masses."""
    if not 0 <= point < n + 1:
        return False
    (spread, a, b), margin = _hat(float(n), p), 0.5 - abs(u)
    k, mode = int(point), int((n + 1) * p)
    log_height = math.log(v * (2.83 + 5.1 / b) * spread / (a / (margin * margin) + b))
    log_ratio = (k - mode) * math.log(p / (1 - p))  # of P(k) to P(mode)
    log_ratio += _log_factorial(float(mode)) - _log_factorial(float(k))
    log_ratio += _log_factorial(float(n - mode)) - _log_factorial(float(n - k))
    return log_height <= log_ratio


@inline
def _by_rejection(key: np.uint64, n: int, p: float) -> int:
    """Transformed rejection with a squeeze: BTRS (Hörmann, 1993), for n p of 10 or more."""
    position = np.int64(0)
    while True:
        u, v = uniform(key, position) - 0.5, uniform(key, position + 1)
        position += 2
        point, is_sure = _propose(float(n), p, u, v)
        if is_sure or _accepts(n, p, u, v, point):
            return int(point)


@subroutine
def binomial(key: np.uint64, n: int, part: int, whole: int) -> int:
    """How many of n draws from ``whole`` things fall among ``part`` of them."""
    mirrored = 2 * part > whole
    p = (whole - part if mirrored else part) / whole
    k = _by_inversion(key, n, p, math.log1p(-p)) if n * p < 10 else _by_rejection(key, n, p)
    return n - k if mirrored else k


@subroutine
def binomials(keys: np.ndarray, ns: np.ndarray, part: int, whole: int, out: np.ndarray) -> None:
    """``binomial`` for each key and n.

    One draw is a chain of divisions that ends in a branch which cannot be predicted. So all
    propose together in vectors, and those that are rejected are packed for the next round.
    """
    mirrored, size = 2 * part > whole, len(keys)
    p = (whole - part if mirrored else part) / whole
    pending, doubtful = np.empty(size, np.uint64), np.empty(size, np.uint64)
    trials, us, vs, points = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    is_under, is_above = np.empty(size, np.uint64), np.empty(size, np.uint64)
    n_pending, position, log_q = np.uint64(0), np.int64(0), math.log1p(-p)
    for draw in range(size):
        if ns[draw] * p < 10:
            out[draw] = _by_inversion(keys[draw], ns[draw], p, log_q)
        else:
            pending[n_pending] = draw
            n_pending += _ONE
    while n_pending:
        for at in range(n_pending):
            b = pending[at]
            trials[at] = ns[b]
            us[at], vs[at] = uniform(keys[b], position) - 0.5, uniform(keys[b], position + 1)
        for at in range(n_pending):
            points[at], is_under[at] = _propose(trials[at], p, us[at], vs[at])
        n_doubtful = np.uint64(0)
        for at in range(n_pending):
            out[pending[at]] = int(min(max(points[at], 0), trials[at]))
            doubtful[n_doubtful] = at
            n_doubtful += _ONE - is_under[at]
        for to in range(n_doubtful):
            at = doubtful[to]
            pending[to], points[to], trials[to] = pending[at], points[at], trials[at]
            us[to], vs[to] = us[at], vs[at]
        for at in range(n_doubtful):
            is_under[at], is_above[at] = _squeeze(trials[at], p, us[at], vs[at], points[at])
        n_pending, position = np.uint64(0), position + 2
        for at in range(n_doubtful):
            pending[n_pending] = b = pending[at]
            if is_under[at] == is_above[at]:
                is_above[at] = not _accepts(ns[b], p, us[at], vs[at], points[at])
            n_pending += is_above[at]
    if mirrored:
        for draw in range(size):
            out[draw] = ns[draw] - out[draw]
