"""Reading a large SUMO FCD file, beside sumolib."""

import math
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from harness import Row, peer, skyfed

BYTES = 10**9
AT_ONCE = 2000
TRIP_S = 600
TARGET_MB_PER_S = 200


def write_fcd(path: Path) -> None:
    """Cars on circles, in the lines that SUMO writes by default. A trip lasts ten minutes."""
    with path.open("w") as file:
        file.write("<fcd-export>\n")
        time = 0
        while file.tell() < BYTES:
            file.write(f'    <timestep time="{time}.00">\n')
            first = time * AT_ONCE // TRIP_S
            for name in sorted(map(str, range(first, first + AT_ONCE))):
                car = int(name)
                angle = car + time / 40
                x = 500 + car * 37 % 9000 + 400 * math.cos(angle)
                y = 500 + car * 91 % 9000 + 400 * math.sin(angle)
                file.write(
                    f'        <vehicle id="{car}" x="{x:.2f}" y="{y:.2f}" angle="{angle % 360:.2f}"'
                    f' type="DEFAULT_VEHTYPE" speed="10.00" pos="{x % 300:.2f}"'
                    f' lane="{car * 7919}#0_0" slope="0.00"/>\n'
                )
            file.write("    </timestep>\n")
            time += 1
        file.write("</fcd-export>\n")


def measure(args: Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "city.fcd.xml")
        write_fcd(path)
        runs = [skyfed("inspect", str(path)) for _ in range(args.repeats)]
        counts = [peer("fcd.py", file=path, keep=0) for _ in range(args.repeats)]
        kept = peer("fcd.py", file=path)
        window = skyfed("inspect", str(path), "--set=mobility.window=[0,300]")
    if runs[0]["positions"] != kept["positions"]:
        raise SystemExit("the two sides read different numbers of positions")
    ours, theirs = (min(run["process_s"] for run in side) for side in (runs, counts))
    rate = BYTES / 1e6 / ours
    yield Row("1 GB of FCD: MB/s", rate, TARGET_MB_PER_S, "the target", 1, more_is_better=True)
    yield Row("1 GB of FCD: s", ours, theirs, "sumolib, only counting", 5)
    yield Row("1 GB of FCD: s", ours, kept["process_s"], "sumolib, keeping the positions")
    yield Row("1 GB of FCD: MiB", runs[0]["peak_rss_mib"], kept["peak_rss_mib"], "sumolib")
    yield Row("its first 300 s: MiB", window["peak_rss_mib"], runs[0]["peak_rss_mib"], "the whole")
