"""One thread's training steps of AlexNet and ResNet-18, against PyTorch in f32."""

import json
from argparse import Namespace
from collections.abc import Iterator

from harness import RELEASE, Row, output_of, peer

# At batch 32 on 32x32 images.
TARGETS = {"alexnet": 2.5, "resnet18": 2.0}
LEAST_RATIO = 1.5
USUAL = (32, 32)
BATCHES_AND_SIDES = [USUAL, (10, 32), (50, 32), (128, 32), (32, 64)]


def ours(model: str, batch: int, side: int) -> float:
    command = [str(RELEASE / "examples" / "step"), model, f"3x{side}x{side}", str(batch), "sgd"]
    return float(json.loads(output_of(command))["training_samples_per_s"])


def theirs(model: str, batch: int, side: int) -> float:
    return float(peer("step.py", model=model, batch=batch, side=side)["samples_per_s"])


def measure(args: Namespace) -> Iterator[Row]:
    for model, target in TARGETS.items():
        for batch, side in BATCHES_AND_SIDES:
            case = (model, batch, side)
            runs = [(ours(*case), theirs(*case)) for _ in range(args.repeats)]
            yield Row(
                f"{model}, batch {batch}, {side}x{side}: samples a second",
                max(run[0] for run in runs),
                max(run[1] for run in runs),
                "PyTorch, 1 thread",
                target if (batch, side) == USUAL else LEAST_RATIO,
                more_is_better=True,
            )
