"""Prints the counts that the tests on real logs expect, found without skyfed.

Needs pyproj. Usage: count_real_logs.py SKYFED_TEST_DATA
"""

import csv
import gzip
import json
import re
import sys
import tarfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from pyproj import Proj

DATA = Path(sys.argv[1])


def lines(name):
    return gzip.open(DATA / name, "rt").read().splitlines()


def members(name):
    with tarfile.open(DATA / name) as archive:
        files = (member for member in archive if member.isfile())
        return {Path(file.name).name: archive.extractfile(file).read().decode() for file in files}


def trace(name, rows, in_degrees=False):
    """Each row is an id, a time, x and y."""
    ids, times, xs, ys = zip(*sorted(rows, key=lambda row: row[1]), strict=True)
    if in_degrees:
        xs, ys = Proj(proj="ortho", lon_0=xs[0], lat_0=ys[0], ellps="WGS84")(xs, ys)
    spans = (round(max(values) - min(values), 3) for values in (times, xs, ys))
    print(name, len(set(ids)), len(set(zip(ids, times, strict=True))), *spans)


cabs = members("trajectories/sf-cabspotting.tar.gz")
rows = [(cab, *map(float, line.split())) for cab in cabs for line in cabs[cab].splitlines()]
trace("cabs", [(cab, time, lon, lat) for cab, lat, lon, _, time in rows], in_degrees=True)

rows = []
for line in lines("trajectories/pneuma-sample.csv.gz")[1:]:
    cells = line.rstrip("; ").split("; ")
    groups = (list(map(float, cells[at : at + 6])) for at in range(4, len(cells), 6))
    rows += [(cells[0], group[5], group[1], group[0]) for group in groups]
trace("pneuma", rows, in_degrees=True)

order = re.compile(r'at (\S+) "\$node_\((\d+)\) setdest (\S+) (\S+)')
orders = order.findall("\n".join(lines("sumo/others/ns3-project.ns2.tcl.gz")))
trace("ns-2", [(node, float(time), float(x), float(y)) for time, node, x, y in orders])

tables = members("nuscenes-format/lyft-sample.tar.gz")
poses = {pose["token"]: pose["translation"][:2] for pose in json.loads(tables["ego_pose.json"])}
frames = json.loads(tables["sample_data.json"])
trace("lyft", [("ego", it["timestamp"] / 1e6, *poses[it["ego_pose_token"]]) for it in frames])

drives = members("radio/cicv5g.tar.gz")
rows = [(name, line.split(" ")) for name in drives for line in drives[name].splitlines()[1:]]
trace("cicv5g", [(name, int(row[0]) / 1e3, float(row[3]), float(row[4])) for name, row in rows])
heard = [float(row[9]) for _, row in rows if float(row[9])]
print("cicv5g", len(heard), sum(heard), Counter(row[7] for _, row in rows))

for name, column in [("a2g", "Pathloss"), ("a2g-raw-60m", "Pathloss (LTE pcell)")]:
    cells = [row[column] for row in csv.DictReader(lines(f"radio/uav-lte-{name}.csv.gz"))]
    losses = [float(cell) for cell in cells if cell not in (None, "", "n/a")]
    print(name, len(losses), sum(losses))

polygons = ElementTree.fromstringlist(lines("sumo/hersfeld.buildings.poly.xml.gz"))
shapes = [set(poly.get("shape").split()) for poly in polygons.iter("poly")]
print("buildings", Counter(len(shape) > 2 for shape in shapes))
