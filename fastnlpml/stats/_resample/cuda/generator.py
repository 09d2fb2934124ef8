"""The CPU's random numbers and binomials, compiled for the GPU from the same source."""

import numpy as np

from fastnlpml._arrays import bits, stream_key
from fastnlpml._gpu import device_function, on_device
from fastnlpml.stats._resample.kernels import binomial as binomials
from fastnlpml.stats._resample.kernels import strata

_HALF, _LOW = np.uint64(32), np.uint64(0xFFFFFFFF)


@device_function
def _fold_product(left: np.uint64, right: np.uint64) -> np.uint64:
    """The two halves of a 128-bit product, xor-ed, from the GPU's products of 32 bits."""
    left_low, left_high = left & _LOW, left >> _HALF
    right_low, right_high = right & _LOW, right >> _HALF
    lowest = left_low * right_low
    cross = left_high * right_low + (lowest >> _HALF)
    middle = left_low * right_high + (cross & _LOW)
    high = left_high * right_high + (cross >> _HALF) + (middle >> _HALF)
    return high ^ ((middle << _HALF) | (lowest & _LOW))


bits = on_device(bits)
stream_key = on_device(stream_key)
binomial = on_device(binomials.binomial)
word = on_device(strata._word, fold_product=_fold_product)
sum_of_hits = on_device(strata._sum_of_hits, fold_product=_fold_product)
