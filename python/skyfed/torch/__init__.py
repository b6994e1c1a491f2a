"""Any PyTorch module as the federated model. See docs/pytorch.md."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, TypeAlias

from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.utils.data import Dataset

from skyfed.plugins import Plugin

Samples: TypeAlias = tuple[ArrayLike | Tensor, ArrayLike | Tensor] | Dataset[Any]


class Task(Plugin):
    """A module with its loss and metrics, and under `data.set=task` its data."""

    @abstractmethod
    def module(self) -> nn.Module:
        """A new module, which takes a batch of inputs."""

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The batch's mean loss."""
        return nn.functional.cross_entropy(outputs, targets)

    def metrics(self, outputs: Tensor, targets: Tensor) -> Mapping[str, Tensor | float]:
        """Each is the batch's mean, or values to average. `accuracy` runs from 0 to 1."""
        if targets.is_floating_point() or outputs.ndim != targets.ndim + 1:
            return {}
        return {"accuracy": outputs.argmax(1) == targets}

    def train_data(self, vehicle: int) -> Samples | None:
        """The inputs and targets that this vehicle holds."""
        return None

    def test_data(self) -> Samples | None:
        return None
