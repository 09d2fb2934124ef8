"""The limits in the manual are those in the source, and each refuses under a cap on memory."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.limit_cases import CASES, LOWERED

ROOT = Path(__file__).parent.parent
ROW = re.compile(r"^\|[^|]*\| ([^|]+) \| (\d[\d,e]*) \|", re.MULTILINE)
NUMBER = re.compile(r"\d+(?:,\d{3})*(?:e\+?\d+)?")
PAGE = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")


def number(text):
    return float(text.replace(",", ""))


STATED = {name: number(figure) for name, figure in ROW.findall(PAGE)}


def test_every_row_of_the_page_has_a_case():
    assert len(STATED) == PAGE.count("\n|") - 2  # all but the header and its rule
    assert list(STATED) == list(CASES)


def test_the_pages_figures_are_the_constants():
    constants = {name: case.figure() for name, case in CASES.items() if case.constant}
    assert constants == {name: STATED[name] for name in constants}


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS is absent or not enforced")
def test_each_limit_refuses_with_its_figure_under_a_cap_on_memory(tmp_path):
    # Each thread reserves address space, so the cap would otherwise depend on the cores.
    threads = dict.fromkeys(("FASTNLPML_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    child = subprocess.run(
        [sys.executable, "-m", "tests.limit_cases"],
        cwd=tmp_path,
        env=os.environ | threads | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert child.returncode == 0, child.stderr
    outcomes = json.loads(child.stdout)

    def is_clear(name):
        message, figure = outcomes[name], LOWERED if CASES[name].is_lowered else STATED[name]
        figures = map(number, NUMBER.findall(message))
        return message.startswith("ValueError") and figure in figures and len(message) < 400

    assert {name: outcomes[name][:400] for name in CASES if not is_clear(name)} == {}
