"""Markdown tables of means over five seeds that nothing was tuned on."""

import argparse
import csv
import math
import statistics
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

SEEDS = range(101, 106)
T_95_BY_SEEDS = {3: 4.303, 5: 2.776}


def interval(values: Iterable[float], digits: int = 1) -> str:
    """The mean over the seeds, with its 95% interval."""
    sample = list(values)
    margin = T_95_BY_SEEDS[len(sample)] * statistics.stdev(sample) / math.sqrt(len(sample))
    return f"{statistics.fmean(sample):.{digits}f} ± {margin:.{digits}f}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def table(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def print_parts(parts: dict[str, Callable[[Path], None]], description: str | None) -> None:
    """Runs the parts that the command line asks for, each with a folder to work in."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for part in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as home:
            parts[part](Path(home))
