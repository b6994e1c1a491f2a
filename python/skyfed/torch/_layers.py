"""The built-in networks' layer lists as modules, with their tensors in the same order."""

from typing import Any

import torch
from torch import Tensor, nn

# Of red, green and blue from 0 to 1, as torchvision and timm have them.
_IMAGENET = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]


def _normed(inputs: int, channels: int, kernel: int, stride: int, norm: Any) -> nn.Module:  # noqa: ANN401
    conv = nn.Conv2d(inputs, channels, kernel, stride, kernel // 2, bias=False)
    if norm == "batch":
        return nn.Sequential(conv, nn.BatchNorm2d(channels))
    return nn.Sequential(conv, nn.GroupNorm(norm["group"]["groups"], channels))


class _Residual(nn.Module):
    def __init__(self, inputs: int, channels: int, stride: int, norm: object) -> None:
        super().__init__()
        keeps_shape = stride == 1 and inputs == channels
        self.skip = nn.Identity() if keeps_shape else _normed(inputs, channels, 1, stride, norm)
        first = _normed(inputs, channels, 3, stride, norm)
        self.body = nn.Sequential(first, nn.ReLU(True), _normed(channels, channels, 3, 1, norm))

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.skip(x))


class _ImageNetInput(nn.Module):
    moments: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side
        self.register_buffer("moments", torch.tensor(_IMAGENET).view(2, 3, 1, 1), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        resized: Tensor = nn.functional.interpolate(x, (self.side, self.side), mode="bilinear")
        return ((resized + 1) / 2 - self.moments[0]) / self.moments[1]


def _module(layer: Any, inputs: int) -> nn.Module:  # noqa: ANN401
    match layer:
        case {"dense": own}:
            return nn.Linear(inputs, own["outputs"])
        case {"conv": own}:
            sizes = (own[name] for name in ("channels", "kernel", "stride", "padding"))
            return nn.Conv2d(inputs, *sizes, bias=own["bias"])  # type: ignore[misc]
        case {"normed-conv": own}:
            return _normed(inputs, **own)
        case {"residual": own}:
            return _Residual(inputs, **own)
        case {"dropout": own}:
            return nn.Dropout(own["rate"])
        case {"image-net-input": own}:
            return _ImageNetInput(**own)
    return {
        "max-pool": nn.MaxPool2d(2),
        "overlapping-max-pool": nn.MaxPool2d(3, 2, 1),
        "average-pool": nn.AdaptiveAvgPool2d(1),
        "flatten": nn.Flatten(),
        "relu": nn.ReLU(True),
    }[layer]


class Network(nn.Sequential):
    """Its frozen layers run as in inference."""

    def __init__(self, layers: list[Any], shape: list[int], frozen: int) -> None:
        super().__init__()
        probe = torch.zeros(1, *shape)
        for layer in layers:
            self.append(_module(layer, probe.shape[1]).eval())
            probe = self[-1](probe).detach()
        weighted = [index for index, module in enumerate(self) if list(module.parameters())]
        self.first_trained = weighted[frozen - 1] + 1 if frozen else 0
        for module in list(self)[: self.first_trained]:
            module.requires_grad_(False)
        self.to(memory_format=torch.channels_last)

    def train(self, mode: bool = True) -> "Network":
        for index, module in enumerate(self):
            module.train(mode and index >= self.first_trained)
        return self
