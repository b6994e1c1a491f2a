import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import skyfed

NATIVE = Path(__file__).parent.parent / "target" / "debug" / "skyfed"


def test_a_call_gives_the_bytes_of_both_commands(same_bytes):
    run = skyfed.run("city", {"rounds": 5, "selection": {"count": np.int64(4)}}, seed=3)
    for out, program in [("a", [NATIVE]), ("b", [sys.executable, "-m", "skyfed"])]:
        flags = ["--set=rounds=5", "--set=selection.count=4", "--seed=3", f"--out={out}"]
        subprocess.run([*program, "run", *flags], check=True, capture_output=True)
        same_bytes(run, skyfed.Run(out))
    assert run.rounds["accuracy"][-1] == run.summary["accuracy"]
    assert run.uploads["vehicle"].dtype.kind == "U" and run.uploads["accepted"].dtype == bool
    assert run.rounds.to_pandas().shape[0] == len(run.rounds.to_numpy()) == 5
    assert run.weights["1.weight"].shape == (200, 64)
    assert "&lt;svg" in run._repr_html_() and "Accuracy" in repr(run)


def test_errors_have_the_commands_messages():
    done = subprocess.run([NATIVE, "run", "--set=rounds=0"], capture_output=True, text=True)
    with pytest.raises(skyfed.InputError) as refusal:
        skyfed.run(settings={"rounds": 0})
    assert f"error: {refusal.value}\n" == done.stderr
    for call, words in [
        (lambda: skyfed.run(settings={"rounds": None}), "rounds: it cannot be a NoneType"),
        (lambda: skyfed.run(threads=0), "invalid value '0' for '--threads"),
        (lambda: skyfed.run(rounds=3), "goes in settings="),
        (lambda: skyfed.run({"rounds": 3}), "as settings="),
        (lambda: skyfed.run("-x"), "no such file or preset"),
        (lambda: skyfed.compare(vary={"rounds": "3"}), "no list of values"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            call()
    with pytest.warns(UserWarning, match="training.mu has no effect"):
        skyfed.run(settings={"rounds": 1, "training.mu": 1.0})


def test_ctrl_c_saves_a_run_that_other_threads_worked_beside(same_bytes):
    def interrupt():
        while not Path("cut/rounds.csv").exists():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts a background job with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt) as stop:
        skyfed.run(settings={"rounds": 300}, out="cut")
    assert "resume=True" in stop.value.__notes__[0] and not Path("cut/summary.json").exists()
    same_bytes(skyfed.run(out="cut", resume=True), skyfed.run(settings={"rounds": 300}))


def test_arrays_are_a_data_set_that_the_saved_scenario_finds_again(same_bytes):
    x = np.random.default_rng(0).normal(size=(800, 4))
    run = skyfed.run("plain", {"rounds": 60}, data={"x": x, "y": (x[:, 0] > x[:, 1]).astype(int)})
    assert run.summary["accuracy"] > 0.75
    same_bytes(run, skyfed.run(run.path / "scenario.toml"))


def test_trainings_and_studies_become_tables():
    training = skyfed.train("vecn", {"policy.evaluation_rounds": 10}, steps=2000)
    assert training.learning["steps"][-1] == 2000
    vary = {"scheduler.method": ["full", "policy"]}
    settings = {"rounds": 3, "scheduler.policy": training.path}
    study = skyfed.compare("vecn", settings, vary=vary, seeds=2)
    assert list(study.results["arm"]) == ["full", "full", "policy", "policy"]
    assert [run.summary["accuracy"] for run in study.runs] == list(study.results["accuracy"])


def test_the_stubs_match_the_native_module():
    root = Path(__file__).parent.parent
    command = [sys.executable, "-m", "mypy.stubtest", "skyfed._core"]
    subprocess.run(command, env=os.environ | {"MYPYPATH": str(root / "python")}, check=True)


def test_a_problem_is_solved_alike_from_a_dict_and_a_file():
    page = (Path(__file__).parent.parent / "docs" / "scheduling.md").read_text()
    problem = json.loads(page.split("```json")[1].split("```")[0])
    Path("p.json").write_text(json.dumps(problem))
    solution = skyfed.solve(problem)
    assert solution.summary == skyfed.solve("p.json").summary and solution.summary["cost"] > 0
    assert len(solution.vehicles.to_pandas()) == len(problem["vehicles"])
    assert "cpu_share" in solution._repr_html_()
