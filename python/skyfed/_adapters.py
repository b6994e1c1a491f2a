"""Between the plain data that Rust passes and the arrays that plug-ins see."""

import inspect
import math
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from skyfed import _classes, plugins
from skyfed._core import InputError
from skyfed.plugins import Floats, Plugin, Updates

Record = dict[str, Any]
FlatUpdates = tuple[list[int], list[float], Floats]

# For each section: the key that names its plug-in, and what that may be.
_KINDS: dict[str, tuple[str, tuple[type, ...]]] = {
    "selection": ("selection.method", (plugins.Selector, plugins.Policy)),
    "scheduler": ("scheduler.method", (plugins.Scheduler, plugins.Policy)),
    "uav": ("uav.placement", (plugins.Placement,)),
    "attack": ("attack.kind", (plugins.Attack,)),
    "compression": ("compression.method", (plugins.Compressor,)),
    "aggregation": ("aggregation.method", (plugins.Aggregator,)),
}


def _namespace(record: Record) -> SimpleNamespace:
    return SimpleNamespace(
        **{name: _namespace(it) if isinstance(it, dict) else it for name, it in record.items()}
    )


def _columns(rows: Sequence[Any]) -> Any:  # noqa: ANN401
    """Turns a list of records into a record of arrays."""
    names = next((row for row in rows if isinstance(row, dict)), None)
    if names is None:
        return np.array([math.nan if row is None else row for row in rows])
    return SimpleNamespace(**{n: _columns([row and row[n] for row in rows]) for n in names})


def _seen(observation: Record, dwell_s: list[float]) -> SimpleNamespace:
    for vehicle, own_s in zip(observation["vehicles"], dwell_s, strict=True):
        report = vehicle["history"]["training"] or {"samples": None, "rms_loss": None}
        vehicle["dwell_s"], vehicle["history"]["training"] = own_s, report
    return _namespace({**observation, "vehicles": _columns(observation["vehicles"])})


def _updates(flat: FlatUpdates, size: int) -> Updates:
    vehicles, weights, deltas = flat
    return Updates(np.array(vehicles, np.int64), np.array(weights), deltas.reshape(-1, size))


def construct(key: str, name: str, bases: tuple[type, ...], settings: Record, seed: int) -> Any:  # noqa: ANN401
    found, section = _classes.find(key, name, *bases), key.partition(".")[0]
    parameters = settings[section]["parameters"] or {}
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise InputError(key, f"{found.__name__} has no {missing[0]}", "define that method")
    try:
        own_init = found.__init__ is not object.__init__  # type: ignore[misc]
        (inspect.signature(found) if own_init else inspect.Signature()).bind(**parameters)
    except TypeError as error:
        cause = f"{found.__name__}: {error}"
        raise InputError(f"{section}.parameters", cause, "match its __init__") from None
    if not issubclass(found, Plugin):
        return found(**parameters)
    plugin = found.__new__(found)
    plugin.settings, plugin.rng = _namespace(settings), np.random.default_rng(seed)
    plugin.__init__(**parameters)  # type: ignore[misc]
    return plugin


class Adapter:
    def __init__(self, plugin: Any) -> None:  # noqa: ANN401
        self._plugin = plugin
        self.controls = plugin.controls if isinstance(plugin, plugins.Policy) else None
        self.save, self.restore = plugin.save, plugin.restore

    def _refusal(self, method: str, cause: str) -> ValueError:
        return ValueError(f"{type(self._plugin).__name__}.{method} returned {cause}")

    def _flat(
        self, method: str, answer: ArrayLike, shape: tuple[int, ...], kind: DTypeLike = np.float32
    ) -> NDArray[Any]:
        array = np.asarray(answer)
        if answer is None or array.shape != shape:
            found = "None" if answer is None else f"the shape {array.shape}"
            raise self._refusal(method, f"{found}, where the shape {shape} is due")
        if np.issubdtype(kind, np.integer) and not np.array_equal(array, array.astype(kind)):
            raise self._refusal(method, f"values that do not fit {np.dtype(kind)}")
        return np.ascontiguousarray(array, kind).ravel()

    def act(self, observation: Floats) -> Floats:
        return np.ascontiguousarray(self._plugin.act(observation), np.float32).ravel()

    def select(self, seen: tuple[Record, list[float]]) -> list[int]:
        answer = self._plugin.select(_seen(*seen))
        picks = np.asarray(list(answer) if isinstance(answer, set) else answer)
        if picks.ndim != 1 or (picks.size and (picks.dtype.kind not in "iu" or picks.min() < 0)):
            raise self._refusal("select", f"{answer!r:.80}, where a list of ids is due")
        return [int(pick) for pick in picks]

    def learn(self, worth: list[tuple[int, float]]) -> None:
        self._plugin.learn(dict(worth))

    def schedule(self, given: tuple[tuple[Record, list[float]], float]) -> list[Record]:
        (observation, dwell_s), equal_hz = given
        answer = self._plugin.schedule(_seen(observation, dwell_s))
        if not isinstance(answer, plugins.Allocation):
            raise self._refusal("schedule", f"{answer!r:.80}, where a skyfed.Allocation is due")
        rows: list[Record] = [{"trim": {}} for _ in dwell_s]
        for name, values in vars(answer).items():
            if values is None and name != "bandwidth_hz":
                raise self._refusal("schedule", f"None for {name}")
            values = equal_hz if values is None else values
            values = np.full(len(rows), values) if np.ndim(values) == 0 else values
            column = self._flat(
                "schedule", values, (len(rows),), bool if name == "at_risk" else float
            )
            for row, value in zip(rows, column.tolist(), strict=True):
                (row["trim"] if name in ("steps_share", "bits_share") else row)[name] = value
        return rows

    def waypoints(self, survey: Record) -> list[list[Record]]:
        uavs = sum(not station["uav"]["roadside"] for station in survey["stations"])
        lists = {name: _columns(survey[name]) for name in ("stations", "vehicles")}
        answer = self._plugin.waypoints(_namespace(survey | lists))
        points = self._flat("waypoints", answer, (uavs, 2), float).reshape(-1, 2)
        return [[{"x_m": x, "y_m": y}] for x, y in points.tolist()]

    def poison(
        self, pixels: NDArray[np.uint8], labels: NDArray[np.uint16], shape: list[int]
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint16]]:
        images = pixels.reshape(-1, *shape)
        new_images, new_labels = self._plugin.poison(images, labels)
        pixels = self._flat("poison", new_images, images.shape, np.uint8)
        labels = self._flat("poison", new_labels, labels.shape, np.uint16)
        data = self._plugin.settings.data
        if data.classes and (pixels.max() > data.white or labels.max() >= data.classes):
            limits = f"pixels run to {data.white}, and labels to {data.classes - 1}"
            raise self._refusal("poison", f"a value that is out of range: {limits}")
        return pixels, labels

    def corrupt(self, own: FlatUpdates, honest: FlatUpdates, model: Floats, round: int) -> Floats:
        updates = _updates(own, model.size)
        answer = self._plugin.corrupt(updates, _updates(honest, model.size), model, round)
        return self._flat("corrupt", answer, updates.delta.shape)

    def bits(self, count: int) -> float:
        bits = float(self._plugin.bits(count))
        if not 0 < bits < math.inf:
            raise self._refusal("bits", f"{bits}, where a number above 0 is due")
        return bits

    def compress(self, values: Floats, seed: int) -> Floats:
        answer = self._plugin.compress(values, np.random.default_rng(seed))
        return self._flat("compress", answer, values.shape)

    def aggregate(self, model: Floats, updates: FlatUpdates) -> Floats | None:
        answer = self._plugin.aggregate(model, _updates(updates, model.size))
        if answer is None:
            return None
        moved = self._flat("aggregate", answer, model.shape)
        if not np.isfinite(moved).all():
            raise self._refusal("aggregate", "a model that is not finite")
        return moved


def adapt(given: tuple[str, str, Record, int]) -> Adapter:
    section, name, settings, seed = given
    key, bases = _KINDS[section]
    plugin = construct(key, name, bases, settings, seed)
    if isinstance(plugin, plugins.Attack):
        poisons = type(plugin).poison is not plugins.Attack.poison
        if not poisons and type(plugin).corrupt is plugins.Attack.corrupt:
            raise InputError(key, "it would not attack", "define poison or corrupt")
        if poisons and settings["data"]["set"] == "task":
            raise InputError(key, "under data.set=task it cannot see the samples", "remove poison")
    if isinstance(plugin, plugins.Policy):
        controls = getattr(plugin, "controls", None)
        mark = "fleet" if section == "selection" else "decisions"
        if not isinstance(controls, Mapping) or mark not in controls:
            cause = f"its controls are not those of an environment for [{section}]"
            raise InputError(key, cause, "give it those of the one that it was trained in")
    elif type(plugin).save is Plugin.save:
        try:
            plugin.save()
        except Exception as error:
            cause = f"a checkpoint could not hold its attributes: {error}"
            raise InputError(key, cause, "define save and restore") from None
    return Adapter(plugin)


def trainer(given: tuple[Any, ...]) -> object:
    _classes.require("torch", "model.name" if given[-1] is None else "training.device")
    from skyfed.torch._trainer import Trainer

    return Trainer(*given)
