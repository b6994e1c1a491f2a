import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# Ray and Flower contact outside hosts, and leave processes behind; these namespaces end both.
NAMESPACES = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]

sys.path[:0] = [str(ROOT / "python"), str(ROOT / "examples"), str(ROOT / "examples/flower-app")]
os.environ.update(
    PYTHONPATH=str(ROOT / "python"),
    PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    FLWR_TELEMETRY_ENABLED="0",
    FLWR_DISABLE_UPDATE_CHECK="1",
    FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION="1",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "isolated: runs where loopback is the only network")


def pytest_pyfunc_call(pyfuncitem):
    if not pyfuncitem.get_closest_marker("isolated"):
        return None
    if os.environ.get("SKYFED_ISOLATED"):
        assert [name for _, name in socket.if_nameindex()] == ["lo"]
        return None
    if sys.platform != "linux":
        pytest.skip("network namespaces need Linux")
    again = [sys.executable, "-m", "pytest", "-q", f"{pyfuncitem.path}::{pyfuncitem.name}"]
    command = [*NAMESPACES, "sh", "-c", 'ip link set lo up && "$@"; exit $?', "-", *again]
    subprocess.run(command, env=os.environ | {"SKYFED_ISOLATED": "1"}, check=True, timeout=400)
    return True


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLWR_HOME", str(tmp_path / "flwr"))


@pytest.fixture
def same_bytes():
    def check(a, b):
        for name in ["rounds.csv", "uploads.csv", "stations.csv", "model.safetensors"]:
            assert (a.path / name).read_bytes() == (b.path / name).read_bytes(), name

    return check
