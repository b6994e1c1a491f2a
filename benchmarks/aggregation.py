"""Each aggregator that Flower also has, against Flower's function, on the same updates."""

import itertools
import json
import math
import sys
from argparse import Namespace
from collections.abc import Iterator

from harness import RELEASE, Row, output_of, peer


def measure(args: Namespace) -> Iterator[Row]:
    for parameters, updates in itertools.product([200_000, 7_000_000], [10, 100]):
        command = [str(RELEASE / "examples" / "time_aggregators"), str(updates), str(parameters)]
        ours, theirs = [], []
        for _ in range(args.repeats):
            ours.append(json.loads(output_of(command)))
            theirs.append(
                peer("aggregate.py", isolated=True, updates=updates, parameters=parameters)
            )
        for rule in ours[0]:
            lengths = [runs[0][rule]["length"] for runs in (ours, theirs)]
            if not math.isclose(*lengths, rel_tol=1e-5):
                sys.exit(f"the results of {rule} differ in length: {lengths}")
            our_ms, their_ms = (min(run[rule]["ms"] for run in runs) for runs in (ours, theirs))
            yield Row(f"{rule}, {updates} x {parameters:,}: ms", our_ms, their_ms, "Flower", 5)
