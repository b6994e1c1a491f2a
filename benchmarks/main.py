"""Runs skyfed and its peers one after the other on this machine, and prints the ratios."""

import argparse
import os
from pathlib import Path

import aggregation
import allocation
import environment
import federated
import package
import reinforcement
import traces
import vision

SUITES = {
    "federated": federated.measure,
    "aggregation": aggregation.measure,
    "allocation": allocation.measure,
    "environment": environment.measure,
    "python-calls": package.measure_calls,
    "python-environments": package.measure_environments,
    "python-td3": package.measure_td3,
    "python-torch": package.measure_torch,
    "reinforcement": reinforcement.measure,
    "traces": traces.measure,
    "vision": vision.measure,
    "vision-avx2": vision.measure_avx2,
    "vision-round": vision.measure_rounds,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--repeats", type=int, default=3, help="each side keeps its best run")
    parser.add_argument(
        "--data",
        type=Path,
        default=Path("/usr/share/datasets/fashion-mnist"),
        help="Fashion-MNIST's four .gz files (default: Debian's dataset-fashion-mnist)",
    )
    args = parser.parse_args()
    args.cores = len(os.sched_getaffinity(0))

    print("| Measure | skyfed | Best peer | Peer | Ratio | Target |\n|---|---|---|---|---|---|")
    for suite in args.only:
        for row in SUITES[suite](args):
            print(row, flush=True)


if __name__ == "__main__":
    main()
