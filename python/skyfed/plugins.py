"""The classes that a user's algorithm derives from. See docs/plugins.md."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float32]


class Plugin(ABC):  # noqa: B024
    """Its section's `parameters` are the keyword arguments of `__init__`.

    Before that is called, it has `settings` (such as `settings.selection.count`) and `rng`.
    """

    settings: SimpleNamespace
    rng: np.random.Generator

    def save(self) -> bytes:
        """All that a checkpoint must hold. By default its attributes, pickled."""
        return pickle.dumps({name: own for name, own in vars(self).items() if name != "settings"})

    def restore(self, saved: bytes) -> None:
        vars(self).update(pickle.loads(saved))


class Selector(Plugin):
    @abstractmethod
    def select(self, seen: SimpleNamespace) -> ArrayLike:
        """The ids of at least one of `seen.vehicles`, and of no more than any `seen.vacancies`."""

    def learn(self, worth: dict[int, float]) -> None:
        """Hears what each pick's update was worth: from 0 (lost or rejected) to 1."""


@dataclass(frozen=True)
class Allocation:
    """Each is one number for all the selected vehicles, or one for each."""

    cpu_share: ArrayLike = 1.0
    power_share: ArrayLike = 1.0
    bandwidth_hz: ArrayLike | None = None
    steps_share: ArrayLike = 1.0
    bits_share: ArrayLike = 1.0
    at_risk: ArrayLike = False


class Scheduler(Plugin):
    @abstractmethod
    def schedule(self, seen: SimpleNamespace) -> Allocation:
        """The resources of `seen.vehicles`, which have been selected."""


class Placement(Plugin):
    @abstractmethod
    def waypoints(self, survey: SimpleNamespace) -> ArrayLike:
        """Where each UAV heads, as `[uav, (x, y)]` in metres."""


@dataclass(frozen=True)
class Updates:
    """`delta` is `[update, parameter]`: each vehicle's change to the model."""

    vehicle: NDArray[np.int64]
    weight: NDArray[np.float64]
    delta: Floats


class Attack(Plugin):
    def poison(
        self, images: NDArray[np.uint8], labels: NDArray[np.uint16]
    ) -> tuple[ArrayLike, ArrayLike]:
        """What an attacker trains on in place of its samples."""
        return images, labels

    def corrupt(self, own: Updates, honest: Updates, model: Floats, round: int) -> ArrayLike:
        """What the attackers send in place of `own.delta`."""
        return own.delta


class Compressor(Plugin):
    @abstractmethod
    def bits(self, count: int) -> float:
        """The size on the air of so many values."""

    @abstractmethod
    def compress(self, values: Floats, rng: np.random.Generator) -> ArrayLike:
        """What the UAV would decode. Vehicles call it in no fixed order, so draw from `rng`."""


class Aggregator(Plugin):
    @abstractmethod
    def aggregate(self, model: Floats, updates: Updates) -> ArrayLike | None:
        """The next model, or None if the rule needs more updates than arrived."""


class Policy(Plugin):
    """A scheduler or a selector that was trained in an environment, whose `controls` it has."""

    controls: Mapping[str, Any]

    @abstractmethod
    def act(self, observation: Floats) -> ArrayLike:
        """The action that it would give that environment."""
