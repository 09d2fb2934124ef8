import io
import json
import pickle

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console

from fastnlpml.stats import compare, report

NAMES = [
    "a|b",
    "a\\|b\\",
    "**bold** _it_ ~~no~~ `code` snake_case __init__",
    "<b>x</b> &amp; [link](x) ![i](y)",
    "[red]50%[/] $x^2$ #1 {y}",
    "北京 café",
]


def compared(names):
    return compare("accuracy", [1] * 40, {name: [1] * 30 + [0] * 10 for name in names})


def reported(names):
    return report(names * 20, names * 20, labels=names)


@pytest.mark.parametrize("make", [compared, reported])
def test_names_stay_text(make):
    result = make(NAMES)
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(result.to_markdown())
    cells = [tokens[at + 2] for at, token in enumerate(tokens) if token.type == "tr_open"]
    rendered = [[(part.type, part.content) for part in cell.children] for cell in cells]
    assert rendered[1:][: len(NAMES)] == [[("text", name)] for name in NAMES]
    record = json.loads(result.to_json())
    assert [row["name"] for row in record.get("systems") or record["classes"]] == NAMES
    console = Console(file=io.StringIO(), width=200)
    console.print(result)
    assert all(name in console.file.getvalue() for name in NAMES)


def test_latex():
    lines = compared([r"a_b & 50% \input{x}", "[1] $~^#<>|--", "*"]).to_latex().splitlines()
    assert [line.split(" & ")[0] for line in lines[5:8]] == [
        r"a\_b \& 50\% \textbackslash{}input\{x\}",
        r"{[}1{]} \$\textasciitilde{}\textasciicircum{}\#\textless{}\textgreater{}\textbar{}-{}-",
        "{*}",
    ]
    assert lines[1] == r"\begin{tabular}{lrrrrr}"
    assert r"95\% CI" in lines[3]


def test_control_characters_are_spelled_out():
    result = compared(["two\nlines", "\x1b[31mred\ud800", " padded ", ""])
    assert [line.split("  ")[0] for line in str(result).splitlines()[1:5]] == [
        r"two\nlines",
        r"\x1b[31mred\ud800",
        "' padded '",
        "''",
    ]
    for text in (result.to_markdown(), result.to_latex(), result.to_json()):
        assert b"\x1b" not in text.encode()


def test_wide_characters_line_up():
    assert len({cell_len(line) for line in str(reported(NAMES)).splitlines()[:-2]}) == 1


def test_figures():
    systems = {np.int64(1): [1] * 80 + [0] * 20, (2, "b"): [1] * 60 + [0] * 40}
    result = compare("accuracy", [1] * 100, systems, test="mcnemar", random_state=0)
    entry, line = result[2, "b"], str(result).splitlines()[2]
    assert "0.6000" in line
    assert f"-0.2000  {entry.difference.low:.4f} to {entry.difference.high:.4f}  <0.0001" in line
    assert "$-$0.2000" in result.to_latex()
    record = json.loads(result.to_json())
    assert [row["name"] for row in record["systems"]] == [1, [2, "b"]]
    assert record["systems"][1]["p_value"] == entry.p_value
    assert record["systems"][1]["difference"]["low"] == entry.difference.low
    assert record["signature"] == result.signature
    assert result.signature.startswith("accuracy|test:mcnemar|correction:holm|n_items:100|")
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
