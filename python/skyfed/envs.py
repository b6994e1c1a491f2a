"""Gymnasium environments. See docs/environments.md."""

import itertools
import operator
import secrets
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from skyfed import _core
from skyfed._settings import Path, Settings, assignments
from skyfed.plugins import Floats, Policy

# An input is a scaled logarithm of a 32-bit float, so it cannot pass this.
BOUND = 1000.0
_FIGURES = _core.Games.FIGURES
_POLICY_NUMBERS = itertools.count(1)
_SHARES = ("cpu", "power")


class _Games:
    """What the single and the vector forms share."""

    def _open(
        self,
        scenario: Path,
        settings: Settings | None,
        actions: Sequence[str] | None,
        copies: int = 1,
        threads: int | None = None,
    ) -> "tuple[Box[Any], Box[Any]]":
        if copies < 1:
            raise _core.InputError(f"num_envs: {copies} is out of range; give 1 or more")
        decisions = [actions] if isinstance(actions, str) else actions
        overrides = list(assignments(settings))
        self._games = _core.Games(scenario, overrides, decisions, copies, threads or 0)
        self._is_seeded = False
        features, count, self.controls = self._games.describe()
        return Box(-BOUND, BOUND, (features,), np.float32), Box(-1, 1, (count,), np.float32)

    def _reset(self, seeds: Sequence[int | None]) -> Floats:
        if not self._is_seeded:
            seeds = [secrets.randbits(64) if seed is None else seed for seed in seeds]
        self._is_seeded = True
        return self._games.reset(seeds)

    def as_plugin(self, act: Callable[[Floats], ArrayLike], name: str = "") -> type[Policy]:
        """A class that `run` and `compare` take as the scheduler, or as the selector."""
        members = {"controls": self.controls, "act": staticmethod(act), "__module__": "policy"}
        return type(name or f"Trained{next(_POLICY_NUMBERS)}", (Policy,), members)


class _Env(_Games, gymnasium.Env[Floats, Floats]):
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        return self._reset([seed]), {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        seen, reward, ended, cut, figures = self._games.step(np.asarray(action, np.float32).ravel())
        return seen, reward, ended, cut, dict(zip(_FIGURES, figures))  # noqa: B905


class AllocationEnv(_Env):
    """The agent is the scheduler, and decides what `actions` names."""

    def __init__(
        self,
        scenario: Path = "city",
        settings: Settings | None = None,
        actions: Sequence[str] = _SHARES,
    ) -> None:
        self.observation_space, self.action_space = self._open(scenario, settings, actions)


class SelectionEnv(_Env):
    """The agent is the selector: it scores every vehicle, and the best in range take part."""

    def __init__(self, scenario: Path = "city", settings: Settings | None = None) -> None:
        self.observation_space, self.action_space = self._open(scenario, settings, None)


class _VectorEnv(_Games, VectorEnv[Floats, Floats, NDArray[Any]]):
    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def _spread(self, num_envs: int, spaces: "tuple[Box[Any], Box[Any]]") -> None:
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = spaces
        self.observation_space, self.action_space = (batch_space(one, num_envs) for one in spaces)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        if options and "reset_mask" in options:
            raise _core.InputError("reset_mask: each copy resets itself; leave it out")
        seeds: Sequence[int | None] = [None] * self.num_envs
        if isinstance(seed, Sequence):
            seeds = seed
        elif seed is not None:
            super().reset(seed=operator.index(seed))
            seeds = range(seed, seed + self.num_envs)
        if len(seeds) != self.num_envs:
            raise _core.InputError(f"seed: it has {len(seeds)} seeds; give {self.num_envs}")
        self._stepped = np.ones(self.num_envs, bool)
        return self._reset(seeds).reshape(self.num_envs, -1), {}

    def step(
        self, actions: Floats
    ) -> tuple[Floats, NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        flat = np.asarray(actions, np.float32).ravel()
        seen, rewards, ended, cut, figures = self._games.step_all(flat)
        infos: dict[str, Any] = {}
        for name, column in zip(_FIGURES, figures.reshape(self.num_envs, -1).T, strict=True):
            infos[name], infos[f"_{name}"] = column, self._stepped
        self._stepped = ~(ended | cut)
        return seen.reshape(self.num_envs, -1), rewards, ended, cut, infos


class AllocationVectorEnv(_VectorEnv):
    def __init__(
        self,
        num_envs: int = 1,
        scenario: Path = "city",
        settings: Settings | None = None,
        actions: Sequence[str] = _SHARES,
        threads: int | None = None,
    ) -> None:
        self._spread(num_envs, self._open(scenario, settings, actions, num_envs, threads))


class SelectionVectorEnv(_VectorEnv):
    def __init__(
        self,
        num_envs: int = 1,
        scenario: Path = "city",
        settings: Settings | None = None,
        threads: int | None = None,
    ) -> None:
        self._spread(num_envs, self._open(scenario, settings, None, num_envs, threads))
