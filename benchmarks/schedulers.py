"""Prints the tables of docs/training.md, from seeds that nothing was tuned on.

Run `cargo build --release` first, and leave the machine idle: some columns are times.
"""

import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import Result, skyfed
from tables import SEEDS, header, interval, print_parts, row, table

PLANNERS = ["equalise", "nominal", "robust"]
AIM = 0.8
SHORT = ["--steps=60000"]
AGENTS = {
    "APDDPG": ["--agent=apddpg"],
    "DDPG, one thread": ["--agent=ddpg"],
    "TD3, one thread": ["--agent=td3"],
    "A3C": ["--agent=a3c"],
}
ABLATIONS = {
    "APDDPG": "agent.name=apddpg",
    "no local networks": "agent.local_networks=false",
    "no shared replay": "agent.shared_replay=false",
    "no bound on sample age": "agent.max_sample_age=0",
    "no clipping": "agent.max_gradient_norm=0",
    "no gradient EMA": "agent.gradient_ema=0",
    "synchronous push": "agent.asynchronous=false",
    "pull every 10 updates": "agent.pull_every=10",
    "discount 0.5": "agent.discount=0.5",
    "discount 0.5, no Polyak lag": "agent.discount=0.5 agent.polyak=1",
    "no noise in the actor's ascent": "agent.noisy_ascent=false",
    "shared credit": "policy.credit=shared",
    "flat network": "policy.network=flat",
}


def train(home: Path, *arguments: str) -> list[Result]:
    runs = []
    for seed in SEEDS:
        out = Path(tempfile.mkdtemp(dir=home))
        run = skyfed("train", *arguments, f"--seed={seed}", out=out)
        run["by_name"] = {score["scheduler"]: score for score in run["scores"]}
        runs.append(run | {"folder": out, "curve": table(out / "learning.csv")})
    return runs


def gap_closed(runs: list[Result]) -> str:
    return interval(100 * run["gap_closed"] for run in runs) + "%"


def scores(home: Path) -> None:
    for preset in ["vecn", "city"]:
        runs = train(home, preset)
        seconds = interval((run["training_s"] for run in runs), 0)
        print(f"\n{preset}: {runs[0]['steps']} steps, {seconds} s, gap closed {gap_closed(runs)}")
        header("Scheduler", "Cost", "Above hindsight, %", "Energy against full, %", "Lost, %")
        for name in runs[0]["by_name"]:
            own = [(run["by_name"][name], run["by_name"]["full"], run) for run in runs]
            row(
                f"`{name}`",
                interval((score["resource_cost"] for score, _, _ in own), 3),
                interval(100 * s["above_hindsight"] / run["hindsight_cost"] for s, _, run in own),
                interval(
                    100 * (s["vehicle_energy_j"] / f["vehicle_energy_j"] - 1) for s, f, _ in own
                ),
                interval((100 * score["lost_share"] for score, _, _ in own), 2),
            )


def transfer(home: Path) -> None:
    def costs(*arguments: str) -> list[float]:
        forty = ["--set=selection.count=40", "--set=training.mode=curve", "--seed=1000"]
        arms = skyfed("compare", "vecn", "--seeds=100", *forty, *arguments)["arms"]
        return [arm["metrics"]["resource_cost"]["mean"] for arm in arms]

    full, *planners = costs(f"--vary=scheduler.method=full,{','.join(PLANNERS)}")
    runs = train(home, "vecn", "--set=policy.selected=[4,24]", "--steps=400000")
    folders = ",".join(str(run["folder"]) for run in runs)
    learned = costs("--set=scheduler.method=policy", f"--vary=scheduler.policy={folders}")
    closed = interval(100 * (full - cost) / (full - min(planners)) for cost in learned)
    print(f"\nwith 40: full {full:.1f}, {PLANNERS} {[round(cost, 1) for cost in planners]}")
    print(f"policy {interval(learned)}, gap closed {closed}%; with 4 to 24 {gap_closed(runs)}")


def arrival(run: Result) -> dict[str, str] | None:
    """The first point of the learning curve that closes AIM of the gap."""
    full = run["by_name"]["full"]["resource_cost"]
    saving = AIM * (full - min(run["by_name"][name]["resource_cost"] for name in PLANNERS))
    points: list[dict[str, str]] = run["curve"]
    return next(
        (p for p in points if float(p["full_cost"]) - float(p["resource_cost"]) >= saving), None
    )


def race(home: Path, entrants: dict[str, list[str]], *, timed: bool) -> None:
    aims = {f"Steps to {AIM:.0%}": ("steps", 0)}
    if timed:
        aims[f"Seconds to {AIM:.0%}"] = ("training_s", 2)
    header("Agent", "Gap closed", *aims)
    for name, arguments in entrants.items():
        runs = train(home, "vecn", *SHORT, *arguments)
        points = [point for point in map(arrival, runs) if point]
        never = len(runs) - len(points)
        cells = [
            f"{never} of {len(runs)} never"
            if never
            else interval((float(point[key]) for point in points), digits)
            for key, digits in aims.values()
        ]
        row(name, gap_closed(runs), *cells)


def ablation(home: Path) -> None:
    flags = {name: [f"--set={s}" for s in both.split()] for name, both in ABLATIONS.items()}
    race(home, flags, timed=False)


def curve_error(home: Path) -> None:
    header("Scenario", "Mean error in accuracy, points", "In the final accuracy", "In loss")
    fashion = ["--set=data.set=fashion-mnist", "--set=data.samples_per_vehicle=300"]
    weak = ["--set=channel.carrier_hz=5.9e9", "--set=channel.antenna_gain_db=0"]
    for name, arguments in {
        "`city`": ["city"],
        "`vecn`": ["vecn"],
        "`city`, weak links, `nominal`": ["city", *weak, "--set=scheduler.method=nominal"],
        "`city`, Fashion-MNIST, 300 samples each": ["city", *fashion],
    }.items():
        out = Path(tempfile.mkdtemp(dir=home))
        modes = ["--vary=training.mode=real,curve", f"--seed={SEEDS[0]}", f"--seeds={len(SEEDS)}"]
        skyfed("compare", *arguments, *modes, out=out)
        cells = [table(out / cell["folder"] / "rounds.csv") for cell in table(out / "results.csv")]
        pairs = list(zip(cells[: len(SEEDS)], cells[len(SEEDS) :], strict=True))
        accuracy, loss = (
            [
                [abs(float(a[key]) - float(b[key])) for a, b in zip(*pair, strict=True)]
                for pair in pairs
            ]
            for key in ["accuracy", "loss"]
        )
        row(
            name,
            interval(100 * statistics.fmean(errors) for errors in accuracy),
            interval(100 * errors[-1] for errors in accuracy),
            interval(map(statistics.fmean, loss), 3),
        )


PARTS: dict[str, Callable[[Path], None]] = {
    "scores": scores,
    "transfer": transfer,
    "agents": lambda home: race(home, AGENTS, timed=True),
    "ablation": ablation,
    "curve": curve_error,
}


if __name__ == "__main__":
    print_parts(PARTS, __doc__)
