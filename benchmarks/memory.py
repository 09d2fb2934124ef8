"""Peak memory as the operating system counts it, with numba's and C's allocations included."""

import ctypes
import gc
import platform
import re
from pathlib import Path


class PeakGrowth:
    """Measure how far the resident set rises within a ``with`` block. Needs Linux and glibc."""

    supported = platform.system() == "Linux" and platform.libc_ver()[0] == "glibc"
    bytes = None

    def __enter__(self):
        gc.collect()
        if self.supported:
            # Untrimmed, a call could reuse pages that an earlier one freed, and seem to need none.
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM: see proc(5)
            self._before = _status("VmRSS")
        return self

    def __exit__(self, *error):
        if self.supported:
            self.bytes = max(0, _status("VmHWM") - self._before)


def _status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1])
