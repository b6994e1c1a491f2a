"""What `skyfed train` exports, read by the tools that it is meant for. `cargo test` builds it."""

import csv
import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

BUILD = Path(__file__).parent.parent / "target" / "debug"


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module", params=["set", "flat"])
def folder(request, tmp_path_factory):
    out = tmp_path_factory.mktemp(request.param)
    settings = [f"policy.network={request.param}", "policy.evaluation_rounds=10"]
    flags = [f"--set={setting}" for setting in settings]
    output_of(BUILD / "skyfed", "train", "--steps=2000", f"--out={out}", *flags)
    return out


@pytest.mark.parametrize("count", [1, 5, 8])
def test_onnxruntime_gives_the_same_shares(folder, count):
    onnx.checker.check_model(folder / "policy.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "policy.onnx")
    settings = [f"scheduler.policy={folder}", f"selection.count={count}", "rounds=30"]
    lines = output_of(BUILD / "examples" / "policy_actions", "baseline", *settings).splitlines()
    rounds = [json.loads(line) for line in lines]
    for played in rounds:
        (shares,) = session.run(["shares"], {"vehicles": np.float32(played["vehicles"])})
        np.testing.assert_allclose(shares, played["shares"], atol=2e-5)
    assert np.std([played["shares"][0][0] for played in rounds]) > 1e-3


def test_tensorboard_reads_the_learning_curve(folder):
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    logged = events.Scalars("evaluation/resource_cost")
    with (folder / "learning.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert [event.step for event in logged] == [int(row["steps"]) for row in rows]
    expected = [float(row["resource_cost"]) for row in rows]
    assert [event.value for event in logged] == pytest.approx(expected)
    assert logged[-1].step == 2000
