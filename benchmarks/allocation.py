"""One allocation with equal bandwidth, against SciPy's SLSQP and cvxpy, on the same problems."""

import json
import math
import statistics
import sys
from argparse import Namespace
from collections.abc import Iterator
from operator import itemgetter

import numpy as np
from harness import RELEASE, Row, output_of, peer

INSTANCES = 51
NOISE_DBM_PER_HZ, SHARE_HZ = -174, 1e6


def problems(vehicles: int) -> str:
    """The draws of peers/alloc.py in SI units, one problem a line."""
    rng = np.random.default_rng(0)
    noise_dbw = NOISE_DBM_PER_HZ - 30 + 10 * math.log10(SHARE_HZ)
    shared = {"bits": 6.4e6, "capacitance": 1e-28}
    limits = {"min_cpu_hz": 1e8, "max_cpu_hz": 2e9, "min_power_w": 0.01, "max_power_w": 1}
    lines = []
    for _ in range(INSTANCES):
        gigacycles, snr_bels = rng.uniform(0.5, 3.0, vehicles), rng.uniform(2, 4, vehicles)
        problem = {
            "bandwidth_hz": SHARE_HZ * vehicles,
            "noise_dbm_per_hz": NOISE_DBM_PER_HZ,
            "energy_weight": 0.1,
            "latency_weight": 0.1,
            "deadline_s": 1e6,
            "vehicles": [
                {"cycles": 1e9 * cycles, "gain_db": 10 * bels + noise_dbw, **shared, **limits}
                for cycles, bels in zip(gigacycles, snr_bels, strict=True)
            ],
        }
        lines.append(json.dumps(problem))
    return "\n".join(lines)


def measure(args: Namespace) -> Iterator[Row]:
    for vehicles in [8, 40]:
        ours_ms, theirs = [], []
        for _ in range(args.repeats):
            theirs += [peer("alloc.py", solver=s, clients=vehicles) for s in ["slsqp", "cvxpy"]]
            lines = output_of([str(RELEASE / "examples" / "time_solver")], problems(vehicles))
            solved = [json.loads(line) for line in lines.splitlines()]
            ours_ms.append(statistics.median(solution["ms"] for solution in solved[1:]))

        cost = statistics.fmean(solution["cost"] for solution in solved)
        their_cost = min(run["mean_cost"] for run in theirs)
        if not math.isclose(cost, their_cost, rel_tol=1e-6):
            sys.exit(f"the mean costs differ: {cost} against the peers' {their_cost}")
        best = min(theirs, key=itemgetter("ms_per_solve"))
        name = f"solve, {vehicles} vehicles: ms"
        yield Row(name, min(ours_ms), best["ms_per_solve"], best["solver"], 20)
