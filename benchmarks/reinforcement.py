"""The agents on Pendulum and CartPole, scored by Gymnasium, and their speed against SB3 and SBX."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from operator import itemgetter

import gymnasium  # type: ignore[import-not-found, unused-ignore]  # Only the peers have it.
import numpy as np
from harness import RELEASE, Result, Row, output_of, peer

SPEED_TARGETS = {"ddpg": {64: 5, 256: 2}, "td3": {64: 5, 256: 2}, "dqn": {64: 10, 256: 2}}
TIMED_S = 3
TARGET_RETURN = -200
CARTPOLE_SOLVED = 475

# Every setting is given, so that skyfed's defaults can follow its own environment.
SHARED: Result = {
    "optimiser": "adam",
    "update_every": 1,
    "polyak": 0.005,
    "policy_delay": 2,
    "target_noise": 0.2,
    "target_noise_clip": 0.5,
    "workers": 2,
    "worker_weights": [],
    "local_networks": True,
    "asynchronous": True,
    "free_running": False,
    "pull_every": 1,
    "shared_replay": True,
    "max_sample_age": 50_000,
    "max_gradient_norm": 10,
    "gradient_ema": 0.9,
    "noisy_ascent": False,
    "saturation_penalty": 1e-3,
    "replay_rows": 100_000,
}
PEERS_WORK = SHARED | {
    "steps": 10**9,
    "actor_lr": 3e-4,
    "critic_lr": 3e-4,
    "final_lr_share": 1,
    "discount": 0.99,
    "noise": 0.1,
    "final_noise": 0.1,
    "epsilon": 0.05,
    "final_epsilon": 0.05,
    "sync_every": 1000,
    "warm_up_steps": 300,
}
PENDULUM = SHARED | {
    "steps": 50_000,
    "hidden": [64, 64],
    "batch": 64,
    "shards": 1,
    "actor_lr": 1e-3,
    "critic_lr": 1e-3,
    "final_lr_share": 0.1,
    "discount": 0.98,
    "noise": 0.2,
    "final_noise": 0.1,
    "warm_up_steps": 1000,
}
ON_POLICY: Result = {
    "steps": 2_000_000,
    "actor_lr": 3e-4,
    "discount": 0.9,
    "noise": 0.7,
    "rollout_steps": 16,
    "entropy_bonus": 0.01,
}
CARTPOLE = SHARED | {
    "steps": 150_000,
    "hidden": [64, 64],
    "batch": 64,
    "shards": 1,
    "critic_lr": 1e-3,
    "final_lr_share": 0.1,
    "discount": 0.99,
    "epsilon": 0.3,
    "final_epsilon": 0.02,
    "sync_every": 200,
    "warm_up_steps": 1000,
}


def example(name: str, settings: Result, argument: int) -> Result:
    command = [str(RELEASE / "examples" / name), json.dumps(settings), str(argument)]
    result: Result = json.loads(output_of(command))
    return result


def check_steps(task: str, steps: list[Result]) -> None:
    """Plays each step again in Gymnasium, from the same state."""
    environment = gymnasium.make(f"{task}-v1").unwrapped
    for step in steps:
        vars(environment).update(state=np.array(step["state"]), steps_beyond_terminated=None)
        action = np.array([2 * step["action"]]) if task == "Pendulum" else int(step["action"])
        observation, reward, terminal, *_ = environment.step(action)
        ours = [*step["next_observation"], step["reward"], step["terminal"]]
        theirs = [*observation, reward, terminal]
        if not np.allclose(ours, np.array(theirs), atol=1e-5):
            sys.exit(f"{task} differs: {step} against Gymnasium's {theirs}")


def worst_return(task: str, settings: Result, seeds: int) -> tuple[float, str]:
    """The lowest mean return of any seed, and the most that any spent on training."""
    runs = [example(task.lower(), settings, seed) for seed in range(seeds)]
    worst = min(runs, key=itemgetter("mean_return"))
    check_steps(task, worst["steps"])
    steps, seconds = (max(run[key] for run in runs) for key in ["env_steps", "training_s"])
    return worst["mean_return"], f"within {steps} steps, {seconds:.1f} s"


def pendulum_rows(seeds: int) -> Iterator[Row]:
    for agent in ["ddpg", "td3", "apddpg", "a3c"]:
        settings = PENDULUM | {"name": agent} | (ON_POLICY if agent == "a3c" else {})
        worst, spent = worst_return("Pendulum", settings, seeds)
        name = f"{agent}: Pendulum, minus the worst return ({spent})"
        yield Row(name, -worst, -TARGET_RETURN, "the target", 1)


def cartpole_rows(seeds: int) -> Iterator[Row]:
    # A trained pole never falls, so an untrained one shows that episodes end where they should.
    worst_return("CartPole", CARTPOLE | {"name": "dqn", "steps": 1001, "critic_lr": 0}, 1)
    for agent in ["dqn", "dueling"]:
        worst, spent = worst_return("CartPole", CARTPOLE | {"name": agent}, seeds)
        name = f"{agent}: CartPole, the worst return ({spent})"
        yield Row(name, worst, CARTPOLE_SOLVED, "the target", 1, more_is_better=True)


def speed_row(agent: str, width: int, args: Namespace) -> Row:
    ours, theirs = [], []
    for _ in range(args.repeats):
        for threads in sorted({1, args.cores}):
            work = {"algo": agent, "width": width, "batch": width, "seconds": TIMED_S}
            for lib in ["sb3", "sbx"]:
                theirs.append(peer("rl.py", isolated=False, lib=lib, threads=threads, **work))
            shape = {"name": agent, "hidden": [width] * 2, "batch": width, "shards": threads}
            ours.append(example("speed", PEERS_WORK | shape, TIMED_S)["env_steps_per_s"])
    best = max(theirs, key=itemgetter("env_steps_per_s"))
    name, label = f"{agent}, width {width}: steps/s", f"{best['lib']}, {best['threads']} threads"
    target = SPEED_TARGETS[agent][width]
    return Row(name, max(ours), best["env_steps_per_s"], label, target, more_is_better=True)


def workers_row(repeats: int) -> Row:
    settings = PEERS_WORK | {"hidden": [64, 64], "batch": 64, "shards": 1}
    apddpg, ddpg = (
        max(
            example("speed", settings | {"name": agent}, 1)["env_steps_per_s"]
            for _ in range(repeats)
        )
        for agent in ["apddpg", "ddpg"]
    )
    name = "apddpg, 2 workers, width 64: steps/s"
    return Row(name, apddpg, ddpg, "our ddpg, 1 thread", more_is_better=True)


def measure(args: Namespace) -> Iterator[Row]:
    yield from pendulum_rows(args.repeats)
    yield from cartpole_rows(args.repeats)
    for agent, widths in SPEED_TARGETS.items():
        for width in widths:
            yield speed_row(agent, width, args)
    yield workers_row(args.repeats)
