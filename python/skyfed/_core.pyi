from collections.abc import Sequence
from os import PathLike
from typing import Any, ClassVar, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "VERSION",
    "Call",
    "Error",
    "Games",
    "InputError",
    "SidelinkGame",
    "command",
    "read_data",
    "read_model",
    "run_cell",
    "solve",
]

_Path: TypeAlias = str | PathLike[str]
_Floats: TypeAlias = NDArray[np.float32]
_Doubles: TypeAlias = NDArray[np.float64]
_Flags: TypeAlias = NDArray[np.bool_]
_Samples: TypeAlias = tuple[NDArray[np.uint8], NDArray[np.uint16], list[int]]

VERSION: str

class InputError(ValueError): ...
class Error(RuntimeError): ...

@final
class Call:
    def __new__(cls, listener: object) -> Self: ...
    def run(self, words: Sequence[str], testbed: object | None) -> None: ...
    def request_stop(self) -> None: ...

@final
class Games:
    FIGURES: ClassVar[list[str]]
    def __new__(
        cls,
        source: _Path,
        overrides: Sequence[str],
        decisions: Sequence[str] | None,
        copies: int,
        threads: int,
    ) -> Self: ...
    def describe(self) -> tuple[int, int, dict[str, Any]]: ...
    def reset(self, seeds: Sequence[int | None]) -> _Floats: ...
    def step(self, actions: _Floats) -> tuple[_Floats, float, bool, bool, list[float]]: ...
    def step_all(self, actions: _Floats) -> tuple[_Floats, _Doubles, _Flags, _Flags, _Doubles]: ...

@final
class SidelinkGame:
    ACTIONS: ClassVar[int]
    FEATURES: ClassVar[int]
    def __new__(cls, source: _Path, overrides: Sequence[str]) -> Self: ...
    def reset(self, seed: int) -> None: ...
    def step(self, actions: Sequence[int]) -> None: ...
    def seats(self) -> list[tuple[_Floats, float, int]]: ...

def command(words: Sequence[str]) -> int: ...
def read_data(source: _Path, overrides: Sequence[str]) -> tuple[_Samples, _Samples, int]: ...
def read_model(file: _Path) -> list[tuple[str, list[int], _Floats]]: ...
def run_cell(parcel: dict[str, Any], seed: int, folder: _Path) -> list[tuple[str, bytes]]: ...
def solve(problem: object) -> dict[str, Any]: ...
