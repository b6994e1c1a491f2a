import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import TensorDataset

import skyfed
from skyfed.torch import Task

DEVICES = ["torch-cpu", *(["cuda"] if torch.cuda.is_available() else [])]
SMALL = {"rounds": 1, "selection.count": 3, "data.samples_per_vehicle": 24, "training.lr": 0.01}
SMALL |= {
    "evaluation.samples": 50,
    "uav.radius_m": 1e5,
    "scheduler.deadline_s": 3600,
    "aggregation.validation_samples": 20,
}
torch.backends.cudnn.allow_tf32 = False


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("at_once", [1, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {"training.momentum": 0.9, "training.weight_decay": 0.01, "training.crop_padding": 1},
        {"training.method": "fedprox", "training.mu": 5.0},
        {"training.method": "scaffold", "rounds": 3},
        {"training.method": "fedsgd", "model.name": "lenet"},
        {"training.optimiser": "adam", "training.lr": 1e-4},
        {"aggregation.screen": "reputation", "attack.kind": "label-flip", "attack.fraction": 1.0},
        {"model.name": "alexnet", "model.init": "he"},
        {"model.name": "resnet18", "model.frozen_layers": 8, "training.epochs": 1},
        {"model.name": "resnet18-imagenet", "model.resize": 16, "model.norm": "group"}
        | {"model.frozen_layers": 8, "training.epochs": 1},
    ],
    ids=lambda settings: str(next(iter(settings.values()))),
)
def test_pytorch_makes_the_changes_that_the_native_networks_do(settings, at_once, device):
    settings = SMALL | settings
    start = skyfed.run("baseline", settings | {"training.lr": 0, "rounds": 1})
    native = skyfed.run("baseline", settings)
    ported = skyfed.run("baseline", settings | {"training": {"device": device, "at_once": at_once}})
    ours, theirs = (
        np.concatenate([(run.weights[name] - old).ravel() for name, old in start.weights.items()])
        for run in (native, ported)
    )
    assert np.linalg.norm(ours - theirs) < 0.02 * np.linalg.norm(ours)
    assert ported.summary["loss"] == pytest.approx(native.summary["loss"], rel=1e-3)


class Segments(Task):
    def module(self):
        return nn.Sequential(
            nn.Conv2d(1, 4, 1), nn.BatchNorm2d(4), nn.Dropout(0.1), nn.Conv2d(4, 2, 1)
        )

    def train_data(self, vehicle):
        images = torch.randn(10 + vehicle, 1, 5, 5)
        return TensorDataset(images, (images[:, 0] > 0).long())

    def test_data(self):
        return self.train_data(300)

    def metrics(self, outputs, targets):
        return {**super().metrics(outputs, targets), "=ones": targets.float()}


@pytest.mark.parametrize("at_once", [1, 4])
def test_segmentation_learns_and_resumes(same_bytes, at_once):
    settings = {"model.name": Segments, "data.set": "task", "training.at_once": at_once}
    run = skyfed.run("baseline", settings | {"rounds": 8})
    assert run.summary["accuracy"] > 0.9
    assert run.summary["metrics"]["=ones"] == pytest.approx(0.5, abs=0.03)
    assert list(run.table("metrics")["metric"]) == ["=ones"] * 8
    skyfed.run("baseline", settings | {"rounds": 4}, out="part")
    same_bytes(run, skyfed.run(settings={"rounds": 8}, out="part", resume=True))


class Linear(nn.Sequential):
    def __init__(self, classes=10):
        super().__init__(nn.Flatten(), nn.Linear(64, classes))


def test_a_bare_module_classifies_under_the_screen_and_its_weights_load():
    run = skyfed.run("city", {"model.name": Linear, "rounds": 20})
    module, data = Linear(), skyfed.load_data()
    module.load_state_dict({name: torch.tensor(values) for name, values in run.weights.items()})
    guesses = module(torch.tensor(data.x_test)).argmax(1).numpy()
    assert np.mean(guesses == data.y_test) == run.summary["accuracy"] > 0.5


@pytest.mark.parametrize(
    "preset, settings, words",
    [
        ("city", {"model.name": Segments, "data.set": "task"}, "aggregation.screen: it needs"),
        ("baseline", {"model.name": Segments}, "data.set: the model's class has data"),
        ("baseline", {"data.set": "task"}, "mlp has no data of its own"),
        ("baseline", {"model.name": Linear, "data.set": "task"}, "has no train_data"),
        ("city", {"model": {"name": Linear, "parameters": {"classes": 12}}}, "each of 10 classes"),
    ],
)
def test_what_cannot_work_is_refused(preset, settings, words):
    with pytest.raises(skyfed.InputError, match=words):
        skyfed.run(preset, settings)


def test_a_module_that_the_task_keeps_is_left_untrained(same_bytes):
    kept = Linear()

    class Keeper(Task):
        def module(self):
            return kept

    same_bytes(*(skyfed.run("baseline", {"model.name": Keeper, "rounds": 2}) for _ in range(2)))
