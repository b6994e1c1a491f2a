"""A Flower strategy that runs skyfed's rounds over real clients. See docs/flower.md."""

import logging
import queue
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Unpack

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Message, MetricRecord, RecordDict
from flwr.serverapp import Grid
from flwr.serverapp.strategy import Result, Strategy

from skyfed._calls import Call
from skyfed._commands import Options, words_of
from skyfed._core import Error, InputError
from skyfed._settings import Path, Settings
from skyfed.plugins import Floats
from skyfed.results import Run

Tensors = list[tuple[str, Sequence[int], Floats]]
Replies = list[tuple[int, Tensors, dict[str, float]]]

_POLL_S = 0.05
_LOG = logging.getLogger("flwr")


def _tensors(record: ArrayRecord) -> Tensors:
    """Whole numbers, such as batch norm's counters, are no part of a model."""
    arrays = ((name, array.numpy()) for name, array in record.items())
    return [(n, a.shape, a.astype(np.float32).ravel()) for n, a in arrays if a.dtype.kind == "f"]


def _record(tensors: Tensors) -> ArrayRecord:
    return ArrayRecord({name: Array(values.reshape(shape)) for name, shape, values in tensors})


def _read(reply: RecordDict) -> tuple[Tensors, dict[str, float]]:
    """Arrays that cannot be read become a model that does not fit."""
    claims = {
        name: float(value)
        for record in reply.metric_records.values()
        for name, value in record.items()
        if isinstance(value, int | float)
    }
    try:
        (arrays,) = reply.array_records.values()
        return _tensors(arrays), claims
    except Exception:
        return [], claims


class _Bridge:
    """skyfed's run waits in `exchange`, on its own thread, while Flower does a round."""

    def __init__(self, initial: Tensors) -> None:
        self.initial = initial
        self.requests: queue.SimpleQueue[tuple[Tensors, list[dict[str, Any]]]] = queue.SimpleQueue()
        self.replies: queue.SimpleQueue[Replies | None] = queue.SimpleQueue()

    def exchange(self, model: Tensors, orders: list[dict[str, Any]]) -> Replies:
        self.requests.put((model, orders))
        replies = self.replies.get()
        if replies is None:
            raise Error("the strategy ended before the round did")
        return replies


class SkyfedStrategy(Strategy):
    """Selects, schedules, screens and aggregates as the scenario says, and writes a run folder.

    `nodes` is the number of SuperNodes to wait for, or their ids in the order of the fleet.
    """

    def __init__(
        self,
        nodes: int | Sequence[int],
        scenario: Path = "city",
        settings: Settings | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._nodes, self._scenario = nodes, scenario
        self._settings, self._options = settings or {}, options
        if {"rounds", "fleet.vehicles"} & set(self._settings):
            raise InputError("settings: num_rounds and nodes give rounds and fleet.vehicles")
        self._request: tuple[Tensors, list[dict[str, Any]]] | None = None
        self.run: Run | None = None

    def summary(self) -> None:
        _LOG.info("\t└──> skyfed, with the scenario %s", self._scenario)

    def _await_fleet(self, grid: Grid, timeout: float) -> list[int]:
        if not isinstance(self._nodes, int):
            return list(self._nodes)
        given_up_at = time.monotonic() + timeout
        while len(found := sorted(grid.get_node_ids())) < self._nodes:
            if time.monotonic() > given_up_at:
                raise InputError(f"nodes: {len(found)} of {self._nodes} connected; start the rest")
            time.sleep(1)
        return found[: self._nodes]

    def _advance(self) -> ArrayRecord:
        """Lets the run go on to its next round or its end, and returns the model there."""
        while not self._call.ended.is_set():
            try:
                self._request = self._bridge.requests.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            return _record(self._request[0])
        heard = self._call.wait()
        self._request, self.run = None, Run(heard["folder"][0], heard["output"][0].strip())
        return ArrayRecord({name: Array(values) for name, values in self.run.weights.items()})

    def start(
        self,
        grid: Grid,
        initial_arrays: ArrayRecord | None = None,
        num_rounds: int = 3,
        timeout: float = 3600,
        train_config: ConfigRecord | None = None,
        evaluate_config: ConfigRecord | None = None,
        evaluate_fn: Callable[[int, ArrayRecord], MetricRecord | None] | None = None,
    ) -> Result:
        """Without `initial_arrays` it starts from the scenario's own first model."""
        self._fleet = self._await_fleet(grid, timeout)
        self._bridge = _Bridge(_tensors(initial_arrays or ArrayRecord()))
        settings = {**self._settings, "fleet.vehicles": len(self._fleet), "rounds": num_rounds}
        self._call = Call(words_of("run", [self._scenario], settings, self._options), self._bridge)
        try:
            arrays = self._advance()
            given = (timeout, train_config, evaluate_config, evaluate_fn)
            return super().start(grid, arrays, num_rounds, *given)
        finally:
            self._bridge.replies.put(None)
            self._call.stop()

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        messages = []
        for order in self._request[1] if self._request else []:
            if order["vehicle"] >= len(self._fleet):
                raise InputError("mobility.trace: it has more vehicles than there are nodes")
            told = {name: value for name, value in order.items() if value is not None}
            content = RecordDict({"arrays": arrays, "config": ConfigRecord({**config, **told})})
            messages.append(Message(content, self._fleet[order["vehicle"]], "train"))
        self._asked = {message.metadata.dst_node_id for message in messages}
        return messages

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        if self._request is None:
            return None, None
        answers = [
            (self._fleet.index(reply.metadata.src_node_id), *_read(reply.content))
            for reply in replies
            if reply.metadata.src_node_id in self._asked and not reply.has_error()
        ]
        self._bridge.replies.put(answers)
        return self._advance(), MetricRecord({"asked": len(self._asked), "replied": len(answers)})

    def configure_evaluate(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        """The server evaluates on its own test set, so no client is asked to."""
        return []

    def aggregate_evaluate(
        self, server_round: int, replies: Iterable[Message]
    ) -> MetricRecord | None:
        return None
