"""A run's samples, kept on the device."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from skyfed._core import InputError
from skyfed.torch import Samples, Task

Pixels = tuple[NDArray[np.uint8], NDArray[np.uint16], list[int]]
# The numbers of samples that are kept, or images that are not.
Source = NDArray[np.int64] | Pixels
Batch = tuple[Tensor, Tensor]

_BLOCK_BYTES = 1 << 20


def _tensors(samples: Samples | None, whose: str) -> Batch:
    if samples is None:
        raise InputError("data.set", f"the model's class has no {whose}", "define that method")
    if isinstance(samples, Dataset):
        batches = list(DataLoader(samples, batch_size=256))
        samples = tuple(map(torch.cat, zip(*batches, strict=True))) or ([], [])  # type: ignore[assignment]
    pair = [torch.as_tensor(part) for part in samples]  # type: ignore[union-attr]
    if len(pair) != 2 or len(pair[0]) != len(pair[1]) or not len(pair[0]):
        cause = f"{whose} gave {' and '.join(str(len(part)) for part in pair)} values"
        raise InputError("model.name", cause, "give inputs and as many targets, at least one")
    inputs, targets = (part.float() if part.is_floating_point() else part for part in pair)
    return inputs, targets.long() if targets.dtype == torch.int32 else targets


class Store:
    def __init__(self, device: torch.device, white: int) -> None:
        self._device, self._scale = device, 2 / white
        self._holds_pixels = True

    def _images(self, source: Pixels) -> Batch:
        pixels, labels, shape = source
        images = torch.from_numpy(pixels).view(-1, *shape)
        return images.to(self._device), torch.from_numpy(labels.astype(np.int64)).to(self._device)

    def _keep(self, parts: Sequence[Batch]) -> None:
        inputs, targets = (
            torch.cat(column).to(self._device) for column in zip(*parts, strict=True)
        )
        self._kept = inputs, targets

    def keep(self, train: Pixels, test: Pixels) -> None:
        self._keep([self._images(train), self._images(test)])

    def hold(self, task: Task, vehicles: int) -> tuple[list[int], int]:
        parts = [_tensors(task.train_data(v), f"train_data({v})") for v in range(vehicles)]
        parts.append(_tensors(task.test_data(), "test_data"))
        shapes = {(tuple(x.shape[1:]), tuple(y.shape[1:])) for x, y in parts}
        if len(shapes) > 1:
            cause = f"its samples differ in shape: {sorted(shapes)[:2]}"
            raise InputError("model.name", cause, "pad or resize them")
        self._keep(parts)
        self._holds_pixels = False
        *counts, test = (len(targets) for _, targets in parts)
        return counts, test

    def batches(self, source: Source, sizes: Sequence[int]) -> Iterator[Batch]:
        """Gathers several at a time, which spreads the cost of a call."""
        inputs, targets = self._images(source) if isinstance(source, tuple) else self._kept
        numbers: Any = np.arange(len(targets)) if isinstance(source, tuple) else source
        rows, start = torch.from_numpy(numbers).to(self._device), 0
        together = max(1, _BLOCK_BYTES // (4 * inputs.shape[1:].numel() * max(sizes, default=1)))
        for first in range(0, len(sizes), together):
            block = list(sizes[first : first + together])
            own, start = rows[start : start + sum(block)], start + sum(block)
            x = inputs.index_select(0, own)
            if self._holds_pixels:
                x = x.float().mul_(self._scale).sub_(1)
            y = targets.index_select(0, own)
            yield from zip(torch.split(x, block), torch.split(y, block), strict=True)


def even_sizes(source: Source, batch: int) -> list[int]:
    count = len(source[1] if isinstance(source, tuple) else source)
    return [min(batch, count - start) for start in range(0, count, batch)]
