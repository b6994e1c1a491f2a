"""AlexNet and ResNet-18 against PyTorch in f32: one thread's steps, and a round on all cores."""

import json
import os
import random
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

from harness import RELEASE, Row, output_of, peer, skyfed

# At batch 32 on 32x32 images.
TARGETS = {"alexnet": 2.5, "resnet18": 2.0}
LEAST_RATIO = 1.5
USUAL = (32, 32)
BATCHES_AND_SIDES = [USUAL, (10, 32), (50, 32), (128, 32), (32, 64)]
PYTORCH_ON_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
# 8 of 40 vehicles, who share CIFAR-10's training set.
SAMPLES_PER_ROUND = 10_000
MOST_MIB = 2048


def ours(model: str, batch: int, side: int, wrapper: list[str]) -> float:
    command = [str(RELEASE / "examples" / "step"), model, f"3x{side}x{side}", str(batch), "sgd"]
    return float(json.loads(output_of([*wrapper, *command]))["training_samples_per_s"])


def theirs(model: str, **options: int) -> float:
    return float(peer("step.py", isolated=False, model=model, **options)["samples_per_s"])


def steps(repeats: int, label: str, wrapper: list[str]) -> Iterator[Row]:
    for model, target in TARGETS.items():
        for batch, side in BATCHES_AND_SIDES:
            runs = [
                (ours(model, batch, side, wrapper), theirs(model, batch=batch, side=side))
                for _ in range(repeats)
            ]
            yield Row(
                f"{model}, batch {batch}, {side}x{side}{label}: samples a second",
                max(run[0] for run in runs),
                max(run[1] for run in runs),
                "PyTorch, 1 thread",
                target if (batch, side) == USUAL and not label else LEAST_RATIO,
                more_is_better=True,
            )


def measure(args: Namespace) -> Iterator[Row]:
    yield from steps(args.repeats, "", [])


def measure_avx2(args: Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, PYTORCH_ON_AVX2):
        library, source = f"{folder}/mask.so", Path(__file__).with_name("without_avx512.c")
        output_of(["cc", "-O2", "-shared", "-fPIC", "-o", library, str(source)])
        yield from steps(args.repeats, ", AVX2", ["env", f"LD_PRELOAD={library}"])


def write_noise_as_cifar(folder: Path) -> None:
    for name in [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]:
        records = (bytes([random.randrange(10)]) + os.urandom(3072) for _ in range(10_000))
        (folder / f"{name}.bin").write_bytes(b"".join(records))


def pytorch_on_all_cores(model: str, cores: int) -> tuple[float, str]:
    """Bare steps, with none of a round's other work, in whichever way is faster."""
    with ThreadPoolExecutor(cores) as pool:
        apart = sum(pool.map(lambda _: theirs(model, seconds=5), range(cores)))
    together = theirs(model, threads=cores)
    return max((apart, f"PyTorch, {cores} processes"), (together, f"PyTorch, {cores} threads"))


def measure_rounds(args: Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        write_noise_as_cifar(Path(folder))
        settings = ["data.set=cifar10", f"data.path={folder}", "rounds=2", "training.lr=0.001"]
        flags = [f"--set={setting}" for setting in [*settings, "evaluation.samples=256"]]
        for model, target in TARGETS.items():
            repeats = range(args.repeats)
            runs = [skyfed("run", "plain", f"--set=model.name={model}", *flags) for _ in repeats]
            best, label = max(pytorch_on_all_cores(model, args.cores) for _ in repeats)
            rate = SAMPLES_PER_ROUND / min(run["wall_s_per_round"] for run in runs)
            name = f"{model}, a whole round"
            yield Row(f"{name}: samples a second", rate, best, label, target, more_is_better=True)
            peak_mib = max(run["peak_rss_mib"] for run in runs)
            yield Row(f"{name}: peak memory, MiB", peak_mib, MOST_MIB, "the limit", 1)
