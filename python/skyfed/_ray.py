"""`compare --engine ray`: carrying arms to the workers, and cells back."""

import itertools
import sys
import sysconfig
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skyfed import _classes, _core

Files = list[tuple[str, bytes]]
News = tuple[int, Files, str | None]

_POLL_S = 0.2
_RETRIES = 10
_MOST_WAITING = 4096


def _read(path: Path) -> Files:
    """Under paths that start with its own name, which results show."""
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    return [(file.relative_to(path.parent).as_posix(), file.read_bytes()) for file in files]


def _run_cell(
    arm: dict[str, Any], seed: int, classes: dict[str, type], *inputs: Files
) -> tuple[Files, str | None]:
    _classes.given.update(classes)
    with tempfile.TemporaryDirectory() as folder:
        paths = {}
        for (key, path), files in zip(arm["paths"].items(), inputs, strict=True):
            for name, contents in files:
                Path(folder, key, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, key, name).write_bytes(contents)
            paths[key] = str(Path(folder, key, Path(path).name))
        try:
            return _core.run_cell(arm | {"paths": paths}, seed, Path(folder, "cell")), None
        except Exception as error:
            is_ours = isinstance(error, _core.Error | _core.InputError)
            return [], str(error) if is_ours else "".join(traceback.format_exception(error))


def _is_users_own(module: str) -> bool:
    """A module outside the installed packages, which the workers cannot be expected to have."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return file is not None and not Path(file).is_relative_to(sysconfig.get_path("purelib"))


def sweep(given: tuple[list[dict[str, Any]], list[tuple[int, int]]]) -> Iterator[News | None]:
    arms, cells = given
    _classes.require("ray", "--engine")
    import ray

    if not cells:
        return
    if not ray.is_initialized():
        try:
            ray.init(address="auto", log_to_driver=False)
        except ConnectionError:
            remedy = "start one with `ray start --head`, or set RAY_ADDRESS"
            raise _core.InputError("--engine", "no Ray cluster answers", remedy) from None

    names = {name for arm in arms for name in arm["classes"]}
    classes = {name: _classes.find("--engine", name, object) for name in names}
    for module in filter(_is_users_own, {found.__module__ for found in classes.values()}):
        ray.cloudpickle.register_pickle_by_value(sys.modules[module])
    shipped_classes = ray.put(classes)
    paths = {path for arm in arms for path in arm["paths"].values()}
    shipped = {path: ray.put(_read(Path(path))) for path in paths}
    task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_run_cell)

    unsent = enumerate(cells)
    waiting: dict[Any, int] = {}
    try:
        while True:
            for index, (arm, seed) in itertools.islice(unsent, _MOST_WAITING - len(waiting)):
                inputs = [shipped[path] for path in arms[arm]["paths"].values()]
                waiting[task.remote(arms[arm], seed, shipped_classes, *inputs)] = index
            if not waiting:
                return
            ready, _ = ray.wait(list(waiting), timeout=_POLL_S)
            if not ready:
                yield None
            for done in ready:
                try:
                    files, failure = ray.get(done)
                except ray.exceptions.RayError as error:
                    files, failure = [], str(error)
                yield waiting.pop(done), files, failure
    finally:
        for pending in waiting:
            ray.cancel(pending, force=True)
