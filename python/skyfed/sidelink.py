"""The sidelink as a PettingZoo parallel environment. See docs/environments.md."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from skyfed._core import InputError, SidelinkGame
from skyfed._settings import Path, Settings, assignments
from skyfed.envs import BOUND
from skyfed.plugins import Floats

Infos = dict[str, dict[str, Any]]


class SidelinkEnv(ParallelEnv):  # type: ignore[misc]
    """Each vehicle chooses a resource and a power for each of `steps` packets."""

    metadata = {"name": "skyfed_sidelink_v0", "render_modes": []}
    render_mode = None

    def __init__(
        self, scenario: Path = "frl", settings: Settings | None = None, steps: int = 100
    ) -> None:
        self._game = SidelinkGame(scenario, list(assignments(settings)))
        self._rng = np.random.default_rng()
        self._steps, self._left = steps, 0
        self.possible_agents = [f"vehicle_{index}" for index in range(len(self._game.seats()))]
        self.agents: list[str] = []
        self._spaces = {
            agent: (Box(-BOUND, BOUND, (SidelinkGame.FEATURES,)), Discrete(SidelinkGame.ACTIONS))
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> Box:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> "Discrete[np.int64]":
        return self._spaces[agent][1]

    def _read(self) -> tuple[dict[str, Floats], dict[str, float], Infos]:
        seats = dict(zip(self.possible_agents, self._game.seats(), strict=True))
        return (
            {agent: seat[0] for agent, seat in seats.items()},
            {agent: seat[1] for agent, seat in seats.items()},
            {agent: {"packets": seat[2]} for agent, seat in seats.items()},
        )

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Floats], Infos]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._game.reset(int(self._rng.integers(2**63)))
        self.agents, self._left = list(self.possible_agents), self._steps
        observations, _, infos = self._read()
        return observations, infos

    def step(
        self, actions: Mapping[str, int]
    ) -> tuple[dict[str, Floats], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise InputError("the episode has ended or not begun: reset the environment")
        for agent in self.agents:
            if not self.action_space(agent).contains(actions.get(agent)):
                last = SidelinkGame.ACTIONS - 1
                raise InputError(f"actions: {agent} has {actions.get(agent)}; give 0 to {last}")
        self._game.step([int(actions[agent]) for agent in self.agents])
        self._left -= 1
        observations, rewards, infos = self._read()
        ended, cut = (dict.fromkeys(self.agents, flag) for flag in (False, self._left <= 0))
        if self._left <= 0:
            self.agents = []
        return observations, rewards, ended, cut, infos


parallel_env = SidelinkEnv
