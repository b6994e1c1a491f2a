"""Times Flower's aggregation functions alone: no server, serialisation or Ray."""

import argparse
import json
import math
import os
import time

import numpy as np

ASSUMED_ATTACKER_SHARE = 0.3


def update(vehicle: int, parameters: int) -> np.ndarray:
    """The same hashed values as in the example time_aggregators."""
    factor = np.uint32(2_654_435_761)
    hashed = (np.arange(parameters, dtype=np.uint32) + np.uint32(vehicle * parameters)) * factor
    hashed = (hashed ^ (hashed >> 15)) * factor
    return ((hashed >> 8).astype(np.float32) / 2**24 - 0.5) * (1 + vehicle / 64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, required=True)
    parser.add_argument("--parameters", type=int, required=True)
    args = parser.parse_args()
    os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
    from flwr.server.strategy import aggregate as flower

    sent = [([update(vehicle, args.parameters)], 100 + vehicle) for vehicle in range(args.updates)]
    attackers = int(ASSUMED_ATTACKER_SHARE * args.updates)
    rules = {
        "fedavg": lambda: flower.aggregate(sent),
        "krum": lambda: flower.aggregate_krum(sent, attackers, 0),
        "multi-krum": lambda: flower.aggregate_krum(sent, attackers, args.updates - attackers),
        "median": lambda: flower.aggregate_median(sent),
        "trimmed-mean": lambda: flower.aggregate_trimmed_avg(sent, ASSUMED_ATTACKER_SHARE),
    }
    results = {}
    for name, rule in rules.items():
        first, best_s = time.perf_counter(), math.inf
        for _ in range(20):
            if time.perf_counter() - first > 1.5:
                break
            started = time.perf_counter()
            [result] = rule()
            best_s = min(best_s, time.perf_counter() - started)
        results[name] = {"ms": 1e3 * best_s, "length": np.linalg.norm(result.astype(np.float64))}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
