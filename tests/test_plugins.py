import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest

import skyfed

SHORT = {"rounds": 8}


class BestChannel(skyfed.Selector):
    def select(self, seen):
        order = np.argsort(-seen.vehicles.estimate.gain, kind="stable")
        return seen.vehicles.id[order[: self.settings.selection.count]]


class RoundRobin(skyfed.Selector):
    fails_in = None

    def __init__(self, count=8):
        self.count, self.last = count, -1

    def select(self, seen):
        if seen.round == self.fails_in:
            raise ZeroDivisionError("on purpose")
        ids = seen.vehicles.id
        picks = [*ids[ids > self.last], *ids[ids <= self.last]][: self.count]
        self.last = picks[-1]
        return picks


class Full(skyfed.Scheduler):
    def __init__(self, **shares):
        self.shares = shares

    def schedule(self, seen):
        return skyfed.Allocation(**self.shares)


class Flip(skyfed.Attack):
    def poison(self, images, labels):
        return images, 9 - labels


class Glare(skyfed.Attack):
    def poison(self, images, labels):
        return 255 - images, labels


class Unpicklable(BestChannel):
    def __init__(self):
        self.rank = lambda gain: gain


class Negate(skyfed.Attack):
    def corrupt(self, own, honest, model, round):
        return -own.delta


class Lossless(skyfed.Compressor):
    def bits(self, count):
        return 32 * count

    def compress(self, values, rng):
        return values


class Mean(skyfed.Aggregator):
    def aggregate(self, model, updates):
        return model + np.average(updates.delta, 0, updates.weight)


class Corner(skyfed.Placement):
    def waypoints(self, survey):
        return [[survey.vehicles.position.x_m.min(), 0.0]]


@pytest.mark.parametrize(
    "key, own, built_in, more",
    [
        ("selection.method", BestChannel, "best-channel", {}),
        ("selection.method", RoundRobin, "round-robin", {"uav.count": 2}),
        ("scheduler.method", Full, "full", {}),
        ("attack.kind", Flip, "label-flip", {}),
        ("attack.kind", Negate, "sign-flip", {"attack.scale": 1}),
        ("compression.method", Lossless, "none", {}),
    ],
)
def test_a_copy_of_a_built_in_gives_its_bytes(same_bytes, key, own, built_in, more):
    same_bytes(*(skyfed.run("city", SHORT | more | {key: name}) for name in (own, built_in)))


def test_a_numpy_mean_is_fedavg():
    runs = [skyfed.run("plain", SHORT | {"aggregation.method": m}) for m in (Mean, "fedavg")]
    np.testing.assert_allclose(*(run.rounds["loss"] for run in runs), rtol=1e-4)


def test_a_placement_flies_the_uav():
    y_m = skyfed.run("city", SHORT | {"uav.placement": Corner}).table("stations")["y_m"]
    assert np.all(np.diff(np.abs(y_m)) < 0)


def test_trimmed_work_is_charged_and_done_in_proportion():
    def run(**shares):
        one = {"rounds": 1, "selection.count": 1, "training.local_steps": 4}
        return skyfed.run("plain", one | {"scheduler": {"method": Full, "parameters": shares}})

    whole, half = run(), run(steps_share=0.5)
    short = skyfed.run("plain", {"rounds": 1, "selection.count": 1, "training.local_steps": 2})
    assert half.uploads["compute_s"] == pytest.approx(whole.uploads["compute_s"] / 2)
    np.testing.assert_array_equal(half.weights["1.weight"], short.weights["1.weight"])

    thin, start = run(bits_share=0.1), skyfed.run("plain", {"rounds": 1, "training.lr": 0})
    changed = sum(np.sum(thin.weights[name] != start.weights[name]) for name in start.weights)
    assert thin.uploads["bits"] == pytest.approx(0.1 * whole.uploads["bits"])
    # Each value takes 32 bits, and its index among 55,210 takes 16.
    assert changed * 48 == pytest.approx(thin.uploads["bits"][0], abs=48)


def test_an_exception_keeps_its_traceback_and_the_checkpoint(same_bytes, monkeypatch):
    settings = SHORT | {"selection.method": RoundRobin}
    monkeypatch.setattr(RoundRobin, "fails_in", 5)
    with pytest.raises(ZeroDivisionError) as raised:
        skyfed.run("city", settings, out="cut", checkpoint_every=0)
    assert traceback.extract_tb(raised.value.__traceback__)[-1].name == "select"
    with pytest.raises(skyfed.Error, match="2 cells failed"):
        skyfed.compare("city", settings, seeds=2, out="study")
    assert "in select" in Path("study/results.csv").read_text()
    monkeypatch.setattr(RoundRobin, "fails_in", 4)
    same_bytes(
        skyfed.run(out="cut", resume=True),
        skyfed.run("city", SHORT | {"selection.method": "round-robin"}),
    )


def test_state_that_cannot_be_saved_is_an_ordinary_exception():
    class Unsaved(BestChannel):
        def save(self):
            raise OSError("on purpose")

    with pytest.raises(OSError, match="on purpose"):
        skyfed.run("city", SHORT | {"selection.method": Unsaved})


def test_the_command_finds_a_class_beside_it_and_keeps_its_parameters_types():
    Path("mine.py").write_text(
        "import skyfed\n"
        "class First(skyfed.Selector):\n"
        "    def __init__(self, k, x, name): self.k = k; assert (repr(x), name) == ('1.0', 'a b')\n"
        "    def select(self, seen): return seen.vehicles.id[: self.k]\n"
    )
    Path("s.toml").write_text("rounds = 2\n[selection.parameters]\nx = 1.0\nname = 'a b'\n")
    command = [sys.executable, "-P", "-m", "skyfed"]
    flags = ["--vary=selection.method=random,mine:First", "--set=selection.parameters.k=3"]
    subprocess.run([*command, "compare", "s.toml", *flags, "--seeds=1", "--out=o"], check=True)
    runs = skyfed.Comparison("o").runs
    assert [run.summary["uploads"] for run in runs] == [16, 6]
    subprocess.run([*command, "run", runs[1].path / "scenario.toml"], check=True)


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"selection.method": "nowhere:Mine"}, "selection.method: there is no module"),
        ({"attack.kind": skyfed.Attack}, "it would not attack"),
        ({"attack.kind": Glare}, "pixels run to 16"),
        ({"selection.method": Unpicklable}, "define save and restore"),
        ({"selection.method": "json:Mine"}, "json has no Mine"),
        ({"selection.method": "json:loads"}, "no subclass of Selector"),
        ({"selection.method": skyfed.Selector}, "has no select"),
        ({"selection": {"method": RoundRobin, "parameters": {"cont": 1}}}, "parameters.*'cont'"),
        ({"selection.parameters.x": float("inf")}, "not finite"),
        ({"scheduler": {"method": Full, "parameters": {"cpu_share": [1, 1]}}}, r"shape \(8,\)"),
        (
            {"scheduler": {"method": Full, "parameters": {"bits_share": 0.5}}}
            | {"compression.method": "qsgd"},
            "compression.method: the scheduler trims",
        ),
    ],
)
def test_a_wrong_plug_in_is_told_why(settings, words):
    with pytest.raises(ValueError, match=words):
        skyfed.run("city", settings)
