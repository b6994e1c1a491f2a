"""Writes pytorch_fixture.json: PyTorch's losses, gradients and optimiser steps, in float64.

Weights and images come from a formula that pytorch.rs shares, so only summaries are stored.
Run it with any Python that has torch.
"""

import itertools
import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

CLASSES, STEPS = 10, 3
CASES = [
    ("mlp", (1, 28, 28), 32),
    ("mlp", (1, 8, 8), 5),
    ("lenet", (1, 28, 28), 32),
    ("lenet", (3, 32, 32), 10),
    ("lenet", (1, 8, 8), 7),
]
OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "sgd": partial(torch.optim.SGD, lr=0.05),
    "momentum": partial(torch.optim.SGD, lr=0.05, momentum=0.9),
    "adam": partial(torch.optim.Adam, lr=0.001, eps=1e-6),
}


def noise(count: int, salt: int) -> Tensor:
    """Integers from 0 to 65520 that look random."""
    index = (torch.arange(count) + 7919 * salt) % 1000003
    return index * index % 1000003 * index % 65521


def signed(count: int, salt: int) -> Tensor:
    return noise(count, salt).double() / 32768 - 1


def build(model: str, shape: tuple[int, int, int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    if model == "lenet":
        for inputs, outputs in [(shape[0], 6), (6, 16)]:
            conv = nn.Conv2d(inputs, outputs, 5, padding=2 if shape[1] < 16 else 0)
            layers += [conv, nn.ReLU(), nn.MaxPool2d(2)]
    layers.append(nn.Flatten())
    features = nn.Sequential(*layers)(torch.zeros(1, *shape)).numel()
    hidden = [120, 84] if model == "lenet" else [200, 200]
    for inputs, outputs in itertools.pairwise([features, *hidden, CLASSES]):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    net = nn.Sequential(*layers[:-1]).double()
    for salt, tensor in enumerate(net.state_dict().values()):
        bound = 2 / tensor[0].numel() ** 0.5 if tensor.dim() > 1 else 0.1
        tensor.copy_(signed(tensor.numel(), salt).view(tensor.shape) * bound)
    return net


def batch(shape: tuple[int, int, int], size: int, step: int) -> tuple[Tensor, Tensor]:
    pixels = noise(size * torch.Size(shape).numel(), 100 + step) % 256
    return pixels.view(size, *shape).double() / 127.5 - 1, noise(size, 200 + step) % CLASSES


def summaries(tensors: Iterable[Tensor]) -> list[list[float]]:
    """Each tensor's norm, and a projection that moves if any value is wrong or misplaced."""
    flat = [tensor.detach().flatten() for tensor in tensors]
    return [[float(f"{x:.7g}") for x in (t.norm(), t @ signed(len(t), 300))] for t in flat]


def train(model: str, shape: tuple[int, int, int], size: int, method: str) -> dict[str, object]:
    net = build(model, shape)
    start = [tensor.detach().clone() for tensor in net.parameters()]
    optimiser = OPTIMISERS[method](net.parameters())
    losses = []
    for step in range(STEPS):
        images, labels = batch(shape, size, step)
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(net(images), labels)
        loss.backward()
        optimiser.step()
        losses.append(round(loss.item(), 7))
    changes = (after - before for after, before in zip(net.parameters(), start, strict=True))
    return {"losses": losses, "changes": summaries(changes)}


def case(model: str, shape: tuple[int, int, int], size: int) -> dict[str, object]:
    net = build(model, shape)
    images, labels = batch(shape, size, 0)
    loss = nn.functional.cross_entropy(net(images.requires_grad_()), labels)
    to_input, *to_weights = torch.autograd.grad(loss, [images, *net.parameters()])
    return {
        "model": model,
        "input": dict(zip(["channels", "height", "width"], shape, strict=True)),
        "batch": size,
        "tensors": [[name, list(tensor.shape)] for name, tensor in net.state_dict().items()],
        "loss": round(loss.item(), 7),
        "gradients": summaries(to_weights),
        "input_gradient": summaries([to_input.permute(1, 2, 3, 0)])[0],
        **{method: train(model, shape, size, method) for method in OPTIMISERS},
    }


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(case(*settings)) for settings in CASES)
    Path(__file__).with_suffix(".json").write_text(f"[\n{lines}\n]\n")
