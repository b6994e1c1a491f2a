"""Writes flower_fixture.json: random updates, and what Flower's aggregation functions return."""

import json
from pathlib import Path

import numpy as np
from flwr.server.strategy import aggregate as flower

rng = np.random.default_rng(0)
cases = []
for count, share in [(7, 0.3), (10, 0.2), (16, 0.4)]:
    deltas = (rng.normal(size=(count, 70)) * rng.uniform(1, 1.5, (count, 1))).round(2)
    weights = rng.integers(1, 100, count).tolist()
    results = [([delta], weight) for delta, weight in zip(deltas, weights, strict=True)]
    attackers = int(share * count)
    outputs = {
        "fedavg": flower.aggregate(results),
        "krum": flower.aggregate_krum(results, attackers, 0),
        "multi-krum": flower.aggregate_krum(results, attackers, count - attackers),
        "median": flower.aggregate_median(results),
        "trimmed-mean": flower.aggregate_trimmed_avg(results, share),
    }
    expected = {name: layers[0].round(7).tolist() for name, layers in outputs.items()}
    cases.append({"share": share, "weights": weights, "deltas": deltas.tolist(), "out": expected})
Path(__file__).with_suffix(".json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")
