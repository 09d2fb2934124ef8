from pathlib import Path

import pytest

from benchmarks import compare

PAGE = """# Performance

## text

| Job | Contender | Time | Speed-up, one thread | Speed-up, all threads | Peak memory | Quality |
| --- | --- | --: | --: | --: | --: | --- |
| Count a \\| b | fastnlpml, all threads | 200 ms |  |  | 80 MB | objective 1,000.00, F1 0.9000 |
|  | fastnlpml, one thread | 300 ms |  |  | 80 MB |  |
|  | scikit-learn | 4.00 s | 13.3x | 20.0x | 128 MB | F1 0.8000 |
| Load | fastnlpml, all threads | 900 ms |  |  | < 1 MB |  |
|  | fastnlpml, one thread | 900 ms |  |  | < 1 MB |  |

Measured on 2026-01-01 with the public corpora: Some CPU, 2 cores, Linux x86_64, Python 3.11.7,
numba 0.68.
"""


@pytest.fixture
def run(tmp_path, capsys):
    def run(*edits):
        page = PAGE
        for old, new in edits:
            assert old in page
            page = page.replace(old, new, 1)
        (tmp_path / "old").write_text(PAGE, "utf-8")
        (tmp_path / "new").write_text(page, "utf-8")
        status = compare.main([str(tmp_path / "old"), str(tmp_path / "new")])
        return status, capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("edit", "report"),
    [
        (("20.0x", "**0.90x**"), "speed-up over scikit-learn: 20 -> 0.9"),
        (("80 MB", "1,200 MB"), "peak memory: 80 -> 1,200"),
        (("1,000.00", "1,020.00"), "objective: 1,000 -> 1,020"),
        (("F1 0.9000", "F1 0.8900"), "F1: 0.9 -> 0.89"),
        (("900 ms", "1.50 s"), "Load: time: 0.9 -> 1.5"),
    ],
)
def test_a_worse_figure_is_reported(run, edit, report):
    status, printed = run(edit)
    assert status == 1
    assert f"{report}\nRegressions: 1" in printed


@pytest.mark.parametrize(
    "edit",
    [
        ("20.0x", "17.0x"),
        ("20.0x", "90.0x"),
        ("200 ms", "900 ms"),  # the peer slowed down as much
        ("< 1 MB", "4 MB"),
        ("1,000.00", "900.00"),
        ("F1 0.8000", "F1 0.1000"),
    ],
)
def test_noise_and_gains_are_not(run, edit):
    assert run(edit) == (0, "Regressions: 0\n")


def test_what_cannot_be_compared_is_said(run):
    status, printed = run(("900 ms", "9.00 s"), ("Some CPU", "Another CPU"))
    assert (status, "Load: time: no peer, and another machine" in printed) == (0, True)
    assert "the other generated text" in run(("the public corpora", "generated text"))[1]
    assert "Load: time: not in the second run" in run(("| Load", "| Open"))[1]


def test_the_published_page_is_understood(capsys):
    page = str(Path(__file__).parent.parent / "docs" / "performance.md")
    assert compare.main([page, page]) == 0
    assert capsys.readouterr().out == "Regressions: 0\n"
