"""Vehicles learn together to forecast their next second of driving from the last two."""

import numpy as np
import torch
from torch import Tensor, nn

import skyfed
from skyfed.torch import Task

PAST, FUTURE, STEP_S, UNIT_M = 8, 4, 0.25, 10.0


def drives(seed: int, count: int) -> tuple[Tensor, Tensor]:
    """Generated bends at a steady speed, in the frame of the vehicle's present pose."""
    rng = np.random.default_rng(seed)
    speed, turn = rng.uniform(5, 20, (count, 1)), rng.normal(0, 0.3, (count, 1))
    time = STEP_S * np.arange(1 - PAST, FUTURE + 1)
    paths = np.stack([np.sin(turn * time), 1 - np.cos(turn * time)], -1) * (speed / turn)[..., None]
    paths = torch.tensor((paths + rng.normal(0, 0.05, paths.shape)) / UNIT_M)
    return paths[:, :PAST], paths[:, PAST:]


class Forecast(Task):
    def __init__(self, width: int = 64) -> None:
        self.width = width

    def module(self) -> nn.Module:
        layers = [nn.Linear(2 * PAST, self.width), nn.Tanh(), nn.Linear(self.width, 2 * FUTURE)]
        return nn.Sequential(nn.Flatten(), *layers, nn.Unflatten(1, (FUTURE, 2)))

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.mse_loss(outputs, targets)

    def metrics(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        miss_m = UNIT_M * (outputs - targets).norm(dim=-1)
        return {"mean_miss_m": miss_m, "final_miss_m": miss_m[:, -1]}

    def train_data(self, vehicle: int) -> tuple[Tensor, Tensor]:
        return drives(1 + vehicle, 64)

    def test_data(self) -> tuple[Tensor, Tensor]:
        return drives(0, 500)


if __name__ == "__main__":
    settings = {"model.name": Forecast, "data.set": "task", "training.momentum": 0.9, "rounds": 60}
    run = skyfed.run("baseline", settings)
    print(run)
    past, future = drives(0, 500)
    straight_on = past[:, -1] + FUTURE * (past[:, -1] - past[:, -2])
    miss_m = UNIT_M * (straight_on - future[:, -1]).norm(dim=-1).mean()
    print(f"Driving straight on would end {miss_m:.2f} m off.")
