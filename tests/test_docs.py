"""The Python examples in the README and the manual run as they stand."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = {
    page.relative_to(ROOT).as_posix(): source
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    for source in [page.read_text(encoding="utf-8")]
}


@pytest.mark.parametrize("page", [page for page, source in PAGES.items() if BLOCK.search(source)])
def test_examples_run(page, tmp_path, monkeypatch):
    """A page's blocks run in order, in one namespace and an empty folder."""
    monkeypatch.chdir(tmp_path)
    source, namespace = PAGES[page], {"__name__": "__main__"}
    for block in BLOCK.finditer(source):
        padding = "\n" * source.count("\n", 0, block.start(1))  # so tracebacks give the page's line
        exec(compile(padding + block[1], ROOT / page, "exec"), namespace)


def test_links_between_pages_lead_somewhere():
    broken = [
        f"{page}: {target}"
        for page, source in PAGES.items()
        for target in re.findall(r"\]\(([\w./-]+\.md)[#)]", source)
        if not (ROOT / page).parent.joinpath(target).exists()
    ]
    assert not broken


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.* && .*/pytest .*$", PAGES["README.md"], re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text(encoding="utf-8")
