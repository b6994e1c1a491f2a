"""Running either side of a benchmark, and a row of the table."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEERS = Path(__file__).resolve().parent / "peers"
RELEASE = PEERS.parent.parent / "target" / "release"

# Ray and Flower contact outside hosts unless loopback is the only interface.
LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up; "$@"', "-"]

Result = dict[str, Any]


@dataclass(frozen=True)
class Row:
    measure: str
    ours: float
    theirs: float
    peer: str
    target: float | None = None
    more_is_better: bool = False

    def __str__(self) -> str:
        ratio = self.ours / self.theirs if self.more_is_better else self.theirs / self.ours
        verdict = ""
        if self.target is not None:
            verdict = f"{self.target:g}x, {'met' if ratio >= self.target else 'MISSED'}"
        cells = [self.measure, f"{self.ours:.5g}", f"{self.theirs:.5g}", self.peer, f"{ratio:.2f}x"]
        return f"| {' | '.join(cells)} | {verdict} |"


def output_of(command: list[str], stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def peer(script: str, *, isolated: bool = False, **options: object) -> Result:
    """One run of a peer's script, with its whole-process time and peak memory."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = [sys.executable, str(PEERS / "measure.py"), str(PEERS / script), *flags]
    result: Result = json.loads(output_of([*LOOPBACK_ONLY, *command] if isolated else command))
    return result


def skyfed(*arguments: str, out: Path | None = None) -> Result:
    """The summary of one command, with its whole-process time and peak memory."""
    timer = shutil.which("time") or sys.exit("GNU time is needed to measure memory: install it")
    with tempfile.TemporaryDirectory() as folder:
        peak = Path(folder, "peak")
        command = [timer, "--format=%M", f"--output={peak}", str(RELEASE / "skyfed"), *arguments]
        started = time.perf_counter()
        result: Result = json.loads(
            output_of([*command, "--json", f"--out={out or Path(folder, 'out')}"])
        )
        result["process_s"] = time.perf_counter() - started
        result["peak_rss_mib"] = int(peak.read_text()) / 1024
    return result
