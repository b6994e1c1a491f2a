import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest

import skyfed

STORE = 100_000_000
PLUGIN = """
import os, time, skyfed

class Slow(skyfed.Selector):
    def select(self, seen):
        if "RAY_NODE_ID" in os.environ or "RAY_JOB_ID" in os.environ:
            assert self.settings.mobility.trace != {trace!r}, "the trace was not shipped"
            open({marks!r} + "/" + str(os.getpid()), "w").close()
            time.sleep(0.1)
        return self.rng.permutation(seen.vehicles.id)[:4]
"""


def start_head():
    flags = [
        "--port=6390",
        "--num-cpus=0",
        "--include-dashboard=false",
        f"--object-store-memory={STORE}",
    ]
    subprocess.run(["ray", "start", "--head", *flags], check=True, stdout=subprocess.DEVNULL)


def start_worker():
    """What `ray start --address` starts. That command refuses while Ray is held to loopback."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    addresses = {"gcs_address": "127.0.0.1:6390", "node_ip_address": "127.0.0.1"}
    given = RayParams(num_cpus=1, object_store_memory=STORE, **addresses)
    return Node(given, head=False, shutdown_at_exit=False, spawn_reaper=False)


def wait_for(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.isolated
def test_a_sweep_that_loses_a_worker_gives_the_local_results(tmp_path, same_bytes, monkeypatch):
    import ray

    rows = [f"car{car},{t},{10 * car + 5 * t},{20 * car}" for t in range(60) for car in range(8)]
    trace, marks = tmp_path / "town.csv", tmp_path / "marks"
    trace.write_text("\n".join(["id,time,x,y", *rows]))
    marks.mkdir()
    Path("slow.py").write_text(PLUGIN.format(trace=str(trace), marks=str(marks)))
    design = {
        "settings": {"rounds": 10, "mobility.trace": trace},
        "vary": {"selection.method": ["slow:Slow", "random"]},
        "seeds": 5,
    }

    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short:
        monkeypatch.setenv("RAY_TMPDIR", short)
        monkeypatch.setenv("RAY_health_check_period_ms", "500")
        with pytest.raises(skyfed.InputError, match="no Ray cluster answers"):
            skyfed.compare(engine="ray")
        monkeypatch.chdir(short)
        start_head()
        workers = [start_worker() for _ in range(2)]
        ray.init(address="auto")
        wait_for(lambda: ray.cluster_resources().get("CPU") == 2)
        monkeypatch.chdir(tmp_path)
        monkeypatch.syspath_prepend(tmp_path)
        done_at_kill = []

        def kill():
            wait_for(lambda: len(list(marks.iterdir())) == 2)
            workers[0].kill_all_processes(check_alive=False, allow_graceful=False)
            done_at_kill.append(len(list(tmp_path.glob("far/cells/*/*/summary.json"))))

        threading.Thread(target=kill).start()
        far = skyfed.compare(**design, engine="ray", out="far")
        assert done_at_kill[0] < 10
        wait_for(lambda: sum(node["Alive"] for node in ray.nodes()) == 2)
        ray.shutdown()

    monkeypatch.delenv("RAY_JOB_ID", raising=False)
    near = skyfed.compare(**design)
    for name in ["results.csv", "comparison.csv", "curves.csv"]:
        assert (far.path / name).read_bytes() == (near.path / name).read_bytes()
    for theirs, ours in zip(far.runs, near.runs, strict=True):
        same_bytes(theirs, ours)
        for name in ["scenario.toml", "format.json"]:
            assert (theirs.path / name).read_bytes() == (ours.path / name).read_bytes()
    skyfed.compare(**design, out="far", resume=True)
