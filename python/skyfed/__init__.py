"""A simulator and optimiser for federated learning between vehicles and UAVs."""

import gymnasium

from skyfed._commands import Data, compare, load_data, run, solve, train
from skyfed._core import VERSION, Error, InputError
from skyfed.plugins import (
    Aggregator,
    Allocation,
    Attack,
    Compressor,
    Placement,
    Policy,
    Scheduler,
    Selector,
    Updates,
)
from skyfed.results import Comparison, Run, Solution, Table, Training

__version__ = VERSION
__all__ = [
    "Aggregator",
    "Allocation",
    "Attack",
    "Comparison",
    "Compressor",
    "Data",
    "Error",
    "InputError",
    "Placement",
    "Policy",
    "Run",
    "Scheduler",
    "Selector",
    "Solution",
    "Table",
    "Training",
    "Updates",
    "compare",
    "load_data",
    "run",
    "solve",
    "train",
]

for _name in ("Allocation", "Selection"):
    gymnasium.register(
        f"skyfed/{_name}-v0",
        entry_point=f"skyfed.envs:{_name}Env",
        vector_entry_point=f"skyfed.envs:{_name}VectorEnv",
    )
