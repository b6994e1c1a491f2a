"""Reads a SUMO FCD file into each vehicle's positions with sumolib's fastest parser."""

import argparse
import json
from collections import defaultdict

from sumolib.xml import parse_fast_nested

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--file", required=True)
parser.add_argument("--keep", type=int, default=1, help="0 only counts the positions")
args = parser.parse_args()

tracks, positions = defaultdict(list), 0
for step, vehicle in parse_fast_nested(
    args.file, "timestep", ["time"], "vehicle", ["id", "x", "y"]
):
    positions += 1
    if args.keep:
        tracks[vehicle.id].append((float(step.time), float(vehicle.x), float(vehicle.y)))
print(json.dumps({"positions": positions}))
