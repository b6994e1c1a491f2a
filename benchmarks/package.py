"""The Python package: its environments, the cost of a call, and a PyTorch model."""

import itertools
import math
import statistics
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from harness import RELEASE, Row, output_of, peer
from stable_baselines3 import TD3
from stable_baselines3.common.noise import NormalActionNoise

import skyfed

ALLOCATION = "skyfed/Allocation-v0"
TD3_STRETCH, TD3_STRETCHES, MOST_STEPS = 2000, 5, 300_000


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def play(env: Any, steps: int) -> None:  # noqa: ANN401
    env.reset(seed=0)
    action = np.full(env.action_space.shape, 0.6, np.float32)
    for _ in range(steps):
        if env.step(action)[3] is True:
            env.reset()


def measure_environments(args: Namespace) -> Iterator[Row]:
    for scenario in ["vecn", "city"]:
        for copies, target in [(1, 40_000), (16, 80_000)]:
            make = gym.make if copies == 1 else partial(gym.make_vec, num_envs=copies)
            env, steps = make(ALLOCATION, scenario=scenario), 40_000 // copies
            seconds = min(timed(partial(play, env, steps)) for _ in range(args.repeats))
            name = f"{scenario}, {copies} at once: steps/s"
            yield Row(name, steps * copies / seconds, target, "the target", 1, more_is_better=True)


def measure_calls(args: Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = [], []
        for turn in range(3 * args.repeats):
            ours.append(timed(partial(skyfed.run, out=Path(folder, f"a{turn}"))))
            command = [str(RELEASE / "skyfed"), "run", f"--out={folder}/b{turn}"]
            theirs.append(timed(partial(output_of, command)))
    yield Row("skyfed.run(): s", min(ours), min(theirs), "the command", 0.97)


def measure_torch(args: Namespace) -> Iterator[Row]:
    from peers.fl import Net

    data = {"data.set": "fashion-mnist", "data.path": args.data, "rounds": 10}
    for model in ["mlp", "lenet"]:
        ours, theirs = [], []
        for _, threads in itertools.product(range(args.repeats), sorted({1, args.cores})):
            options = {"engine": "plain", "model": model, "threads": threads, "data": args.data}
            theirs.append(peer("fl.py", **options)["s_per_round"])
            torch.set_num_threads(threads)
            with tempfile.TemporaryDirectory() as out:
                settings = data | {"model.name": Net, "model.parameters.name": model}
                ours.append(skyfed.run("plain", settings, out=out).summary["wall_s_per_round"])
        yield Row(f"the peer's {model} module: s a round", min(ours), min(theirs), "its loop", 1)


def cost_of(scheduler: dict[str, object]) -> float:
    """On the same 1,000 rounds for every policy, of seeds that none was trained on."""
    with tempfile.TemporaryDirectory() as out:
        settings = {"scheduler": scheduler, "training.mode": "curve"}
        study = skyfed.compare("vecn", settings, seeds=10, seed=1000, out=out)
        return float(study.results["resource_cost"].mean())


def td3_best(seed: int) -> tuple[float, float]:
    """Its lowest cost, and the seconds of training behind that."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    env: Any = gym.make(ALLOCATION, scenario="vecn")
    noise = NormalActionNoise(
        np.zeros(env.action_space.shape), np.full(env.action_space.shape, 0.1)
    )
    network = {"net_arch": [64, 64], "optimizer_kwargs": {"fused": True}}
    model = TD3(
        "MlpPolicy",
        env,
        learning_rate=3e-4,
        batch_size=64,
        gamma=0,
        action_noise=noise,
        policy_kwargs=network,
        seed=seed,
    )
    policy = env.unwrapped.as_plugin(lambda seen: model.predict(seen, deterministic=True)[0])
    points, seconds = [], 0.0
    for _ in range(TD3_STRETCHES):
        seconds += timed(partial(model.learn, TD3_STRETCH, reset_num_timesteps=False))
        points.append((cost_of({"method": policy}), seconds))
    return min(points)


def apddpg_seconds(network: str, seed: int, cost: float) -> float:
    settings, steps = {"policy.network": network, "policy.evaluation_rounds": 10}, 3000
    while steps < MOST_STEPS:
        with tempfile.TemporaryDirectory() as out:
            training = skyfed.train("vecn", settings, steps=steps, seed=seed, out=out)
            if cost_of({"method": "policy", "policy": training.path}) <= cost:
                return float(training.summary["training_s"])
        steps = steps * 3 // 2
    return math.inf


def measure_td3(args: Namespace) -> Iterator[Row]:
    bests = [td3_best(seed) for seed in range(args.repeats)]
    costs, theirs = (statistics.fmean(column) for column in zip(*bests, strict=True))
    yield Row("TD3's cost", costs, cost_of({"method": "full"}), "flat out")
    for network in ["flat", "set"]:
        ours = [apddpg_seconds(network, seed, cost) for seed, (cost, _) in enumerate(bests)]
        yield Row(f"APDDPG, {network}: s to that cost", statistics.fmean(ours), theirs, "TD3", 10)
