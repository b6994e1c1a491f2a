"""Writes pytorch_fixture.json: PyTorch's losses, gradients and optimiser steps, in float64.

Weights and images come from a formula that pytorch.rs shares, so only summaries are stored.
Run it with any Python that has torch.
"""

import itertools
import json
import runpy
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

PEER = runpy.run_path(str(Path(__file__).resolve().parents[3] / "benchmarks/peers/step.py"))
CLASSES = 10
# The steps of each optimiser. More would let one ReLU that rounds the other way upset a deep model.
SHALLOW, DEEP = {"sgd": 3, "momentum": 3, "adam": 3}, {"decay": 1}
CASES = [
    ("mlp", (1, 28, 28), 32),
    ("mlp", (1, 8, 8), 5),
    ("lenet", (1, 28, 28), 32),
    ("lenet", (3, 32, 32), 10),
    ("lenet", (1, 8, 8), 7),
    ("alexnet", (3, 32, 32), 2),
    ("resnet18", (3, 12, 12), 4),
    ("resnet18-imagenet", (1, 8, 10), 2),
]
OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "sgd": partial(torch.optim.SGD, lr=0.05),
    "momentum": partial(torch.optim.SGD, lr=0.05, momentum=0.9),
    "adam": partial(torch.optim.Adam, lr=0.001, eps=1e-6),
    "decay": partial(torch.optim.SGD, lr=0.01, momentum=0.9, weight_decay=0.1),
}


def noise(count: int, salt: int) -> Tensor:
    """Integers from 0 to 65520 that look random."""
    index = (torch.arange(count) + 7919 * salt) % 1000003
    return index * index % 1000003 * index % 65521


def signed(count: int, salt: int) -> Tensor:
    return noise(count, salt).double() / 32768 - 1


def shallow(model: str, shape: tuple[int, int, int]) -> nn.Sequential:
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
    return nn.Sequential(*layers[:-1])


def as_imagenet(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    images = nn.functional.interpolate(inputs[0] / 2 + 0.5, 36, mode="bilinear")
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
    return (images - mean) / deviation


def imagenet_with_group_norm() -> nn.Module:
    stem = [PEER["conv_bn"](3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    net = nn.Sequential(*stem, *PEER["resnet18"]()[2:])
    for name, module in list(net.named_modules()):
        if isinstance(module, nn.BatchNorm2d):
            net.set_submodule(name, nn.GroupNorm(32, module.num_features))
    net.register_forward_pre_hook(as_imagenet)
    return net


def state(net: nn.Module) -> dict[str, Tensor]:
    tensors = net.state_dict(keep_vars=True).items()
    return {name: tensor for name, tensor in tensors if tensor.is_floating_point()}


def build(model: str, shape: tuple[int, int, int]) -> nn.Module:
    deep = {name: PEER[name] for name in ["alexnet", "resnet18"]}
    deep["resnet18-imagenet"] = imagenet_with_group_norm
    net: nn.Module = (deep[model]() if model in deep else shallow(model, shape)).double()
    weights = {}
    for salt, (name, tensor) in enumerate(state(net).items()):
        bound = 2 / tensor[0].numel() ** 0.5 if tensor.dim() > 1 else 0.1
        centre = tensor.dim() == 1 and name.endswith(("weight", "var"))
        weights[name] = signed(tensor.numel(), salt).view(tensor.shape) * bound + centre
    # Like skyfed's files, this has no num_batches_tracked.
    net.load_state_dict(weights)
    return net


def batch(shape: tuple[int, int, int], size: int, step: int) -> tuple[Tensor, Tensor]:
    pixels = noise(size * torch.Size(shape).numel(), 100 + step) % 256
    return pixels.view(size, *shape).double() / 127.5 - 1, noise(size, 200 + step) % CLASSES


def summaries(tensors: Iterable[Tensor]) -> list[list[float]]:
    """Each tensor's norm, and a projection that moves if any value is wrong or misplaced."""
    flat = [tensor.detach().flatten() for tensor in tensors]
    return [[float(f"{x:.7g}") for x in (t.norm(), t @ signed(len(t), 300))] for t in flat]


def train(model: str, shape: tuple[int, int, int], size: int, method: str, steps: int) -> object:
    net = build(model, shape)
    start = [tensor.detach().clone() for tensor in state(net).values()]
    optimiser = OPTIMISERS[method](net.parameters())
    losses = []
    for step in range(steps):
        images, labels = batch(shape, size, step)
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(net(images), labels)
        loss.backward()
        optimiser.step()
        losses.append(round(loss.item(), 7))
    changes = (after - before for after, before in zip(state(net).values(), start, strict=True))
    outputs = net.eval()(batch(shape, size, steps)[0]).T
    return {"losses": losses, "changes": summaries(changes), "outputs": summaries([outputs])[0]}


def case(model: str, shape: tuple[int, int, int], size: int) -> dict[str, object]:
    net = build(model, shape)
    images, labels = batch(shape, size, 0)
    loss = nn.functional.cross_entropy(net(images.requires_grad_()), labels)
    loss.backward()
    tensors = [images, *state(net).values()]
    to_input, *to_weights = (torch.zeros_like(t) if t.grad is None else t.grad for t in tensors)
    methods = SHALLOW if model in ("mlp", "lenet") else DEEP
    return {
        "model": model,
        "input": dict(zip(["channels", "height", "width"], shape, strict=True)),
        "batch": size,
        "tensors": [[name, list(tensor.shape)] for name, tensor in state(net).items()],
        "loss": round(loss.item(), 7),
        "gradients": summaries(to_weights),
        "input_gradient": summaries([to_input.permute(1, 2, 3, 0)])[0],
        **{method: train(model, shape, size, method, steps) for method, steps in methods.items()},
    }


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(case(*settings), separators=(",", ":")) for settings in CASES)
    Path(__file__).with_suffix(".json").write_text(f"[\n{lines}\n]\n")
