"""Prints the tables of docs/frl.md. Run `cargo build --release` first."""

import functools
import itertools
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Result, skyfed
from tables import SEEDS, header, interval, print_parts, row

REFERENCE = "frl.agent=dqn selection.method=random"
ROUNDS = 100


def one_run(settings: str, seed: int) -> Result:
    flags = [f"--set={setting}" for setting in f"rounds={ROUNDS} {settings}".split()]
    return skyfed("run", "frl", "--threads=1", f"--seed={seed}", *flags)


@functools.cache
def runs(settings: str, targets: tuple[float, ...] = ()) -> list[Result]:
    each = [f"{settings} frl.target_return={target}" for target in targets]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(one_run, each or [settings] * len(SEEDS), SEEDS))


def untargeted(settings: str) -> list[Result]:
    return runs(settings, (1.0,) * len(SEEDS))


def targeted(settings: str) -> list[Result]:
    """Each seed's target is found once, and shared by the arms."""
    return runs(settings, tuple(run["target_return"] for run in runs(REFERENCE)))


def undelivered(results: list[Result]) -> list[float]:
    return [100 * (1 - run["delivery_ratio"]) for run in results]


def delivery(_home: Path) -> None:
    header("Vehicles", "Busy ratio", "Best standard", "Its loss, %", "Learned, %", "Fewer by, %")
    for vehicles in [20, 50]:
        fleet = f"fleet.vehicles={vehicles}"
        standards = {
            f"keep {keep}, {dbm} dBm": untargeted(
                f"{fleet} frl.mode=standard rounds=1 "
                f"sidelink.keep_probability={keep} sidelink.tx_power_dbm={dbm}"
            )
            for keep, dbm in itertools.product([0, 0.4, 0.8], [15, 20, 25])
        }
        best = min(standards, key=lambda name: statistics.fmean(undelivered(standards[name])))
        theirs, ours = undelivered(standards[best]), undelivered(untargeted(fleet))
        busy = interval((run["busy_ratio"] for run in standards[best]), 2)
        fewer = interval((100 * (1 - a / b) for a, b in zip(ours, theirs, strict=True)), 0)
        row(vehicles, busy, best, interval(theirs), interval(ours), fewer)


def arms(_home: Path) -> None:
    header("Arm", "Final return", "Rounds to target", "MB", "Seconds", "Longest wait")
    named = {
        "FedAvg, DQN, random selection": REFERENCE,
        "the same at rate 0.003": f"{REFERENCE} frl.lr=0.003",
        "`frl`: FedAvg, dueling, ε-greedy": "",
        "with adaptive weights": "frl.weights=adaptive",
        "FedSGD, dueling": "frl.method=fedsgd",
        "learning alone, dueling": "frl.mode=local",
    }
    for size in [0, 100, 1000, 3000, 10_000, 100_000, 1_000_000]:
        named[f"offloading {size:,} B frames"] = f"frl.mode=offload frl.payload_bytes={size}"
    for name, settings in named.items():
        results = targeted(settings)
        never = sum(run["rounds_to_target"] is None for run in results)
        spent = [f"{never} of {len(results)} never", "", ""]
        if not never:
            spent = [
                interval(run["rounds_to_target"] for run in results),
                interval((run["bytes_to_target"] / 1e6 for run in results), 2),
                interval((run["time_to_target_s"] for run in results), 0),
            ]
        final = interval((run["final_return"] for run in results), 3)
        row(name, final, *spent, max(run["longest_wait_rounds"] for run in results))


def convergence(_home: Path) -> None:
    methods = list(itertools.product(["fedavg", "fedsgd"], ["dqn", "dueling"]))
    header("Vehicles", "Random", *(", ".join(method) for method in methods))
    for vehicles in [1, 5, 20, 100]:
        fleet = f"fleet.vehicles={vehicles} evaluation.every=2"
        results = [untargeted(f"{fleet} frl.method={m} frl.agent={a}") for m, a in methods]
        finals = [interval((run["final_return"] for run in arm), 3) for arm in results]
        row(vehicles, interval((run["random_return"] for run in results[0]), 3), *finals)


if __name__ == "__main__":
    print_parts({"delivery": delivery, "arms": arms, "convergence": convergence}, __doc__)
