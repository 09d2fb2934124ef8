import subprocess
import sys
from pathlib import Path

# A new process, in which no other test has compiled or loaded anything.
SCRIPT = """
import sys
import fastnlpml

fastnlpml.warm_up()
for name in fastnlpml.__all__:
    getattr(fastnlpml, name)
in_use = set(sys.modules)
assert "numba.cuda" not in in_use, "CUDA is imported though no call asked for it"

from tests.test_kernel_coverage import _kernels  # imports every module

for case in _kernels():
    (kernel,) = case.values
    if kernel.py_func.__module__ in in_use and not kernel.signatures:
        print(case.id)
"""


def test_warm_up_reaches_every_kernel_of_the_public_api_in_silence():
    root = Path(__file__).parent.parent
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=root, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert not done.stdout, f"Nothing in fastnlpml/_warm_up reaches:\n{done.stdout}"
