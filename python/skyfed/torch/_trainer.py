"""Local training and evaluation in PyTorch, on the batches that Rust has drawn."""

import contextlib
import copy
import itertools
import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap
from torch.utils.flop_counter import FlopCounterMode

from skyfed._adapters import Record, construct
from skyfed._core import InputError
from skyfed.plugins import Floats
from skyfed.torch import Task
from skyfed.torch._layers import Network
from skyfed.torch._learner import Learner
from skyfed.torch._samples import Batch, Source, Store, even_sizes

_EVALUATION_BATCH = 250
_AT_ONCE_ON_A_GPU = 8
# PyTorch has one random stream for the whole process, and runs of a study share the process.
_LOCK = threading.RLock()


class _Lesson(NamedTuple):
    source: Source
    sizes: list[int]
    batches_per_step: int
    seed: int
    correction: Floats | None


class _Classifier(Task):
    def __init__(self, module: nn.Module) -> None:
        self._module = module

    def module(self) -> nn.Module:
        return self._module


class Trainer:
    def __init__(
        self,
        scenario: Record,
        seed: int,
        classes: int,
        white: int,
        shape: dict[str, int],
        built_in: tuple[list[Any], list[str]] | None,
    ) -> None:
        self._training, self._classes = scenario["training"], classes
        on_gpu = self._training["device"] == "cuda"
        if on_gpu and not torch.cuda.is_available():
            raise InputError("training.device", "PyTorch finds no GPU", "give cpu or torch-cpu")
        self._device = torch.device("cuda" if on_gpu else "cpu")
        self._store, self._seed = Store(self._device, white), seed
        self.keep = self._store.keep
        with self._seeded(seed):
            if built_in:
                frozen = scenario["model"]["frozen_layers"]
                made = Network(built_in[0], list(shape.values()), frozen)
            else:
                name = scenario["model"]["name"]
                made = construct("model.name", name, (Task, nn.Module), scenario, seed)
            self._task: Task = made if isinstance(made, Task) else _Classifier(made)
            # A copy, or a module that the task keeps would carry its training into other runs.
            first = Learner(copy.deepcopy(self._task.module()).to(self._device))
        if not first.trained:
            raise InputError("model.name", "its module has nothing to train", "give it parameters")
        if type(self._task).train_data is not Task.train_data and scenario["data"]["set"] != "task":
            raise InputError("data.set", "the model's class has data of its own", "give task")
        self._learners = [first]
        self._at_once = self._training["at_once"] or (
            _AT_ONCE_ON_A_GPU if on_gpu and built_in else 1
        )
        names = dict(zip(first.state, built_in[1] if built_in else first.state, strict=True))
        self.layout = {
            "tensors": [(names[name], list(first.state[name].shape)) for name in first.names],
            "trained": {"start": first.span.start, "end": first.span.stop},
        }

    @contextlib.contextmanager
    def _seeded(self, seed: int) -> Iterator[None]:
        on_gpu = self._device.type == "cuda"
        with _LOCK, torch.random.fork_rng(devices=[self._device] if on_gpu else []):
            torch.default_generator.manual_seed(seed)
            if on_gpu:
                torch.cuda.manual_seed(seed)
            if hasattr(self, "_task"):
                self._task.rng = np.random.default_rng(seed)
            yield

    def initial(self) -> Floats:
        return self._learners[0].flat().cpu().numpy()

    def hold(self, vehicles: int) -> tuple[list[int], int]:
        with self._seeded(self._seed + 1 & 2**64 - 1):
            return self._store.hold(self._task, vehicles)

    @property
    def flops_per_sample(self) -> float:
        """Of the products and convolutions in a step; at least one for each parameter."""
        module = self._learners[0].module.train()
        inputs, targets = next(self._store.batches(np.arange(2), [2]))
        with self._seeded(self._seed), FlopCounterMode(display=False) as counter:
            self._task.loss(module(inputs), targets).backward()  # type: ignore[no-untyped-call]
        module.zero_grad()
        return max(counter.get_total_flops() / 2, float(self._learners[0].span.stop))

    def _optimiser(self, tensors: list[Tensor], lr: float) -> torch.optim.Optimizer:
        shared = {"lr": lr, "weight_decay": self._training["weight_decay"], "fused": True}
        if self._training["optimiser"] == "adam":
            return torch.optim.Adam(tensors, **shared)
        return torch.optim.SGD(tensors, momentum=self._training["momentum"], **shared)

    def _loss(self, group: list[tuple[Learner, Batch]]) -> Tensor:
        """The sum of the learners' losses on batches of one size."""
        first, (inputs, targets) = group[0]
        if len(group) == 1:
            return self._task.loss(first.module(inputs), targets)

        def own_loss(state: dict[str, Tensor], inputs: Tensor, targets: Tensor) -> Tensor:
            return self._task.loss(functional_call(first.module, state, (inputs,)), targets)

        states = {n: torch.stack([own.movable[n] for own, _ in group]) for n in first.movable}
        batches = map(torch.stack, zip(*(batch for _, batch in group), strict=True))
        losses: Tensor = vmap(own_loss, randomness="different")(states, *batches)
        for name in (name for name, state in states.items() if not state.requires_grad):
            for (learner, _), measured in zip(group, states[name], strict=True):
                learner.movable[name].copy_(measured)
        return losses.sum()

    @torch.no_grad()
    def _correct(self, learner: Learner, start: Tensor, correction: Tensor | None) -> None:
        """Adds the terms of FedProx and of SCAFFOLD to the gradients."""
        if self._training["method"] == "fedprox":
            correction = self._training["mu"] * (learner.flat() - start)[learner.span]
        if correction is not None:
            parts = learner.shaped(correction, learner.trained)
            for tensor, part in zip(learner.trained, parts, strict=True):
                tensor.grad = (
                    torch.zeros_like(tensor) if tensor.grad is None else tensor.grad
                ).add_(part)

    def _learn(self, start: Tensor, lr: float, lessons: list[_Lesson]) -> list[Floats]:
        while len(self._learners) < len(lessons):
            self._learners.append(Learner(copy.deepcopy(self._learners[0].module)))
        learners = self._learners[: len(lessons)]
        for learner in learners:
            learner.load(start)
            learner.module.train()
        optimiser = self._optimiser([t for learner in learners for t in learner.trained], lr)
        corrections = [
            None if own.correction is None else torch.from_numpy(own.correction).to(self._device)
            for own in lessons
        ]
        corrects = self._training["method"] in ("fedprox", "scaffold")
        # Only a lesson that is trained alone has several batches in a step.
        per_step = lessons[0].batches_per_step
        streams = (self._store.batches(lesson.source, lesson.sizes) for lesson in lessons)
        for done, batches in enumerate(itertools.zip_longest(*streams), 1):
            groups: dict[int, list[tuple[Learner, Batch]]] = defaultdict(list)
            for learner, batch in zip(learners, batches, strict=True):
                if batch is not None:
                    groups[len(batch[1])].append((learner, batch))
            for size, group in groups.items():
                loss = self._loss(group)
                loss = loss * (size / sum(lessons[0].sizes[:per_step])) if per_step > 1 else loss
                loss.backward()  # type: ignore[no-untyped-call]
            if done % per_step == 0:
                for learner, batch, correction in zip(learners, batches, corrections, strict=True):
                    if corrects and batch is not None:
                        self._correct(learner, start, correction)
                optimiser.step()
                for tensor in optimiser.param_groups[0]["params"]:
                    tensor.grad = None
        return [learner.flat().sub_(start).cpu().numpy() for learner in learners]

    def train(self, parameters: Floats, lr: float, plans: list[tuple[Any, ...]]) -> list[Floats]:
        start, lessons = torch.from_numpy(parameters).to(self._device), [_Lesson(*p) for p in plans]
        at_once = 1 if self._training["method"] == "fedsgd" else self._at_once
        deltas = []
        for first in range(0, len(lessons), at_once):
            with self._seeded(lessons[first].seed):
                deltas += self._learn(start, lr, lessons[first : first + at_once])
        return deltas

    def _outputs(self, parameters: Floats, source: Source) -> Iterator[Batch]:
        learner = self._learners[0]
        learner.load(torch.from_numpy(parameters).to(self._device))
        learner.module.eval()
        for inputs, targets in self._store.batches(source, even_sizes(source, _EVALUATION_BATCH)):
            yield learner.module(inputs), targets

    @torch.no_grad()
    def logits(self, parameters: Floats, source: Source) -> Floats:
        with self._seeded(self._seed):
            logits = torch.cat([outputs for outputs, _ in self._outputs(parameters, source)])
        if logits.shape[1:] != (self._classes,):
            cause = f"its outputs have the shape {tuple(logits.shape[1:])}"
            raise InputError(
                "model.name", cause, f"give a score for each of {self._classes} classes"
            )
        return logits.T.float().contiguous().view(-1).cpu().numpy()

    @torch.no_grad()
    def test(self, parameters: Floats, source: Source) -> tuple[float, dict[str, float]]:
        loss, count = torch.zeros((), dtype=torch.float64, device=self._device), 0
        sums: dict[str, Any] = defaultdict(float)
        with self._seeded(self._seed):
            for outputs, targets in self._outputs(parameters, source):
                loss += self._task.loss(outputs, targets).double() * len(targets)
                for name, values in self._task.metrics(outputs, targets).items():
                    sums[name] += torch.as_tensor(values).double().mean() * len(targets)
                count += len(targets)
        metrics = {name: float(total) / count for name, total in sums.items()}
        if abs(metrics.get("accuracy", 0) - 0.5) > 0.5:
            raise InputError("model.name", f"its accuracy is {metrics['accuracy']}", "give 0 to 1")
        return float(loss) / count, metrics
