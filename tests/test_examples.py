"""Every Python snippet in the manual, page by page, and the examples."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import skyfed

ROOT = Path(__file__).parent.parent
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.M | re.S)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES if SNIPPET.search(page.read_text())], ids=lambda page: page.name
)
def test_the_snippets_run(page):
    Path("page.py").write_text("\n".join(SNIPPET.findall(page.read_text())))
    output_of(sys.executable, "page.py")


def test_the_forecast_beats_driving_straight_on():
    said = output_of(sys.executable, ROOT / "examples" / "forecast.py")
    learnt, straight = re.search(r"final_miss_m +([\d.]+).*end ([\d.]+) m", said, re.S).groups()
    assert float(learnt) < float(straight) / 2


def test_the_rust_selector_is_compared_with_a_built_in_one():
    example = ROOT / "target" / "debug" / "examples" / "own_selector"
    flags = ["--vary=selection.method=random,own:LongestStay", "--set=selection.parameters.spare=6"]
    output_of(example, "compare", *flags, "--set=rounds=3", "--seeds=1", "--out=o")
    assert list(skyfed.Comparison("o").results["uploads"]) == [24, 6]
