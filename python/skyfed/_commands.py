"""`run`, `train`, `compare` and `solve`."""

import hashlib
import json
import os
import pathlib
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skyfed import _core
from skyfed._calls import Call
from skyfed._settings import Path, Settings, assignments, literal
from skyfed.results import Comparison, Run, Solution, Training


class Options(TypedDict, total=False):
    """The command's flags of the same names, and `data`: arrays under an `.npz` file's keys."""

    seed: int
    out: Path
    resume: bool
    threads: int
    checkpoint_every: float
    data: Mapping[str, ArrayLike]


_FLAGS = {
    *Options.__annotations__,
    "agent",
    "steps",
    "vary",
    "seeds",
    "baseline",
    "target_accuracy",
    "engine",
}


def _stored(data: Mapping[str, ArrayLike], out: Path | None) -> pathlib.Path:
    """Beside the results, and named by its contents, so that the saved scenario runs again."""
    if not isinstance(data, Mapping):
        raise TypeError('data is a dict of arrays, such as {"x": samples, "y": labels}')
    arrays: dict[str, Any] = {name: np.ascontiguousarray(array) for name, array in data.items()}
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        if array.dtype == object:
            raise _core.InputError(f"data: {name} holds Python objects; give numbers or text")
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    folder = pathlib.Path(out).absolute().parent if out else pathlib.Path("runs")
    file = folder / f"arrays-{digest.hexdigest()[:16]}.npz"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as drafts:
            np.savez(pathlib.Path(drafts, file.name), **arrays)
            pathlib.Path(drafts, file.name).replace(file)
    return file


def words_of(
    command: str, scenarios: Iterable[Path], settings: Settings | None, flags: Mapping[str, Any]
) -> list[str]:
    words = [command, *(f"--set={assignment}" for assignment in assignments(settings))]
    for name, value in flags.items():
        if name not in _FLAGS:
            raise TypeError(f"{command} has no option {name!r}; a setting goes in settings=")
        flag = f"--{name.replace('_', '-')}"
        if value is None or value is False:
            continue
        if name == "data":
            arrays = {"data.set": "files", "data.path": _stored(value, flags.get("out"))}
            words += [f"--set={assignment}" for assignment in assignments(arrays)]
        elif name == "vary":
            words += [f"{flag}={each}" for each in value]
        else:
            words.append(flag if value is True else f"{flag}={value}")
    return [*words, "--", *(os.fspath(scenario) for scenario in scenarios)]


def _call(
    command: str, scenario: Path | Sequence[Path] | None, settings: Settings | None, **flags: object
) -> tuple[str, str]:
    if isinstance(scenario, Mapping):
        raise TypeError(f"{command} takes a preset or a file first; pass a dict as settings=")
    scenarios = [scenario] if isinstance(scenario, str | os.PathLike) else scenario or []
    heard = Call(words_of(command, scenarios, settings, flags)).wait()
    return heard["folder"][0], heard["output"][0].strip()


def run(
    scenario: Path | None = None, settings: Settings | None = None, **options: Unpack[Options]
) -> Run:
    """Runs a preset or a TOML file, with `settings` on top. By default that is `city`."""
    return Run(*_call("run", scenario, settings, **options))


def train(
    scenario: Path | None = None,
    settings: Settings | None = None,
    *,
    agent: str | None = None,
    steps: int | None = None,
    **options: Unpack[Options],
) -> Training:
    """Trains a scheduler by reinforcement learning, and scores it against the others."""
    return Training(*_call("train", scenario, settings, agent=agent, steps=steps, **options))


def compare(
    scenarios: Path | Sequence[Path] | None = None,
    settings: Settings | None = None,
    *,
    vary: Mapping[str, Iterable[object]] | None = None,
    seeds: int | None = None,
    baseline: str | None = None,
    target_accuracy: float | None = None,
    engine: str | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Runs scenarios by the values in `vary` by seeds, and compares them with intervals."""
    grid = []
    for key, values in (vary or {}).items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise _core.InputError(f"vary: {key} has no list of values; put them in [ ]")
        grid.append(f"{key}={','.join(literal(key, value) for value in values)}")
    design = {"seeds": seeds, "baseline": baseline, "target_accuracy": target_accuracy}
    results = _call("compare", scenarios, settings, vary=grid, engine=engine, **design, **options)
    return Comparison(*results)


def solve(problem: Path | Mapping[str, Any]) -> Solution:
    """The optimal allocation for one problem, which is a JSON file or the same as a dict."""
    if isinstance(problem, Mapping):
        return Solution(_core.solve(json.loads(json.dumps(problem, default=lambda v: v.tolist()))))
    return Solution(json.loads(Call(words_of("solve", [problem], None, {})).wait()["output"][0]))


class Data(NamedTuple):
    """Images are `[sample, channel, row, column]`, scaled to -1..1 as models see them."""

    x_train: NDArray[np.float32]
    y_train: NDArray[np.int64]
    x_test: NDArray[np.float32]
    y_test: NDArray[np.int64]


def load_data(scenario: Path = "city", settings: Settings | None = None) -> Data:
    """The data set that a scenario names."""
    train, test, white = _core.read_data(scenario, list(assignments(settings)))
    arrays: list[Any] = []
    for pixels, labels, shape in (train, test):
        images = pixels.reshape(len(labels), *shape).astype(np.float32)
        arrays += [images * np.float32(2 / white) - 1, labels.astype(np.int64)]
    return Data(*arrays)
