"""Run each folder of benchmarks in a new process on an empty cache; write docs/performance.md."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import report

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "performance.md"


def measure(folder, jobs):
    """Return the folder's section of the page, or None if a job failed or none ran."""
    with tempfile.TemporaryDirectory() as scratch:
        section = Path(scratch, "section.md")
        settings = {"FASTNLPML_CACHE_DIR": scratch, "FASTNLPML_BENCHMARK_SECTION": str(section)}
        command = [sys.executable, "-m", "pytest", f"benchmarks/{folder}", "--benchmark-quiet"]
        if jobs:  # the section keeps its compile time, so the usual cache will do
            command += ["-k", jobs]
            del settings["FASTNLPML_CACHE_DIR"]
        failed = subprocess.run(command, cwd=ROOT, env=os.environ | settings).returncode
        return None if failed or not section.exists() else section.read_text(encoding="utf-8")


def main():
    known = sorted({file.parent.name for file in ROOT.glob("benchmarks/*/test_*.py")})
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("folders", nargs="*", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--no-write", action="store_true", help="only print the tables")
    parser.add_argument("--output", type=Path, default=PAGE, help="the page to write or update")
    parser.add_argument("-k", metavar="JOBS", help="only the jobs that pytest's -k selects")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.folders) - set(known)):
        parser.error(f"no benchmarks for {', '.join(unknown)}. Choose from {', '.join(known)}.")

    failed = []
    for folder in arguments.folders or known:
        section = measure(folder, arguments.k)
        if section is None:
            failed.append(folder)
        elif not arguments.no_write:
            output = arguments.output
            page = output.read_text(encoding="utf-8") if output.exists() else ""
            if arguments.k:
                section = report.with_jobs_replaced(report.sections_of(page)[folder], section)
            output.write_text(report.updated_page(page, {folder: section}), encoding="utf-8")
    if failed:
        sys.exit(f"No results for {', '.join(failed)}: their sections are unchanged.")


if __name__ == "__main__":
    main()
