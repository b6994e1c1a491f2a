"""The allocation environment alone, on one core."""

from argparse import Namespace
from collections.abc import Iterator

from harness import RELEASE, Row, output_of

TARGET_ROUNDS_PER_S = 50_000


def measure(args: Namespace) -> Iterator[Row]:
    command = [str(RELEASE / "examples" / "time_environment"), "vecn"]
    rate = max(float(output_of(command)) for _ in range(args.repeats))
    yield Row("vecn: rounds/s", rate, TARGET_ROUNDS_PER_S, "the target", 1, more_is_better=True)
