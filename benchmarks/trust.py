"""Prints the tables of docs/trust-results.md, from seeds that nothing was tuned on.

Run `cargo build --release` first. It takes over an hour on 2 cores. Finished runs are kept in
target/trust and are not made again, so delete that folder after changing the code.
"""

import json
import re
import statistics
from collections.abc import Callable
from pathlib import Path

from harness import RELEASE, Result, output_of
from tables import SEEDS, header, interval, print_parts, row, table

KEPT = RELEASE.parent / "trust"
WHOLE = 'data.set="fashion-mnist" evaluation.every=1000 evaluation.last=10'
SMALL = f"{WHOLE} data.samples_per_vehicle=160 training.epochs=1 training.batch=32"
OPEN = 'aggregation.screen="none" selection.method="random"'
PARTITIONS = {
    "IID": 'data.partition="iid"',
    "Dirichlet 0.5": "data.alpha=0.5",
    "Dirichlet 0.1": "data.alpha=0.1",
}
RULES = ["krum", "multi-krum", "median", "trimmed-mean", "geometric-median", "centred-clipping"]
DEFENCES = {
    "fedavg": OPEN,
    **{rule: f'{OPEN} aggregation.method="{rule}"' for rule in [*RULES, "fltrust"]},
    "mixing": f'{OPEN} aggregation.method="trimmed-mean" aggregation.mixing="nearest-neighbours"',
    "printed": 'reputation.form="printed"',
    "default": "",
}
ATTACKS = [
    "label-flip",
    "sign-flip",
    "gaussian",
    "alie",
    "ipm",
    "ipm scale=10",
    "min-max",
    "on-off",
    "backdoor",
    "free-riding",
]
# They are aimed at the default defence, and count towards its worst case alone.
AIMED = ["disguised", "alie noise=3", "adaptive"]
COLUMNS = ["Setting", "Attack", "Accuracy", "Below FedAvg", "Below none", "Caught", "Shut out"]

Runs = list[Result]


def attack(words: str) -> str:
    kind, *settings = words.split()
    return " ".join([f'attack.kind="{kind}"', *(f"attack.{setting}" for setting in settings)])


def runs(group: str, arms: dict[str, str], seeds: int = len(SEEDS)) -> dict[str, Runs]:
    """Each arm's summaries, seed by seed. An arm is lines of a scenario, parted by spaces."""
    slug = {name: re.sub(r"\W+", "-", name) for name in [group, *arms]}
    home = KEPT / slug[group]
    home.mkdir(parents=True, exist_ok=True)
    files = [home / f"{slug[name]}.toml" for name in arms]
    for file, words in zip(files, arms.values(), strict=True):
        file.write_text("\n".join(words.split()))
    options = [f"--seed={SEEDS[0]}", f"--seeds={seeds}", f"--out={home / 'out'}", "--resume"]
    output_of([str(RELEASE / "skyfed"), "compare", *map(str, files), *options])
    summaries: dict[str, Runs] = {slug[name]: [] for name in arms}
    for cell in table(home / "out" / "results.csv"):
        folder = home / "out" / cell["folder"]
        (folder / "model.safetensors").unlink(missing_ok=True)
        summaries[Path(cell["scenario"]).stem].append(
            json.loads((folder / "summary.json").read_text())
        )
    return {name: summaries[slug[name]] for name in arms}


def percent(arm: Runs, key: str = "accuracy") -> list[float]:
    return [100 * run[key] for run in arm]


def mean_accuracy(arm: Runs) -> str:
    return f"{statistics.fmean(percent(arm)):.1f}"


def lost(arm: Runs, reference: Runs) -> str:
    return interval((b - a for a, b in zip(percent(arm), percent(reference), strict=True)), 2)


def total(arm: Runs, key: str) -> int:
    return sum(run[key] for run in arm)


def out_of(arm: Runs, part: str, whole: str) -> str:
    return f"{total(arm, part)} of {total(arm, whole)}" if total(arm, whole) else ""


def outcome(label: str, name: str, arm: Runs, *more: str) -> None:
    if arm[0]["backdoor_success"] is not None:
        success = percent(arm, "backdoor_success")
        name += f" (succeeds on {statistics.fmean(success):.1f}%, at most {max(success):.1f}%)"
    caught = out_of(arm, "attackers_caught", "attackers_heard")
    shut_out = out_of(arm, "honest_shut_out", "honest_heard")
    row(label, name, interval(percent(arm)), *more, caught, shut_out)


def default_defence(_: Path) -> None:
    header(*COLUMNS)
    for partition in ["IID", "Dirichlet 0.5"]:
        beside_clean_runs(partition, f"{WHOLE} {PARTITIONS[partition]}", ATTACKS)


def every_defence(_: Path) -> None:
    blocks = [(partition, 0.3) for partition in PARTITIONS]
    for partition, fraction in [*blocks, ("Dirichlet 0.5", 0.1), ("Dirichlet 0.5", 0.5)]:
        title = f"{partition}, {fraction:.0%}"
        base = f"{SMALL} {PARTITIONS[partition]} attack.fraction={fraction}"
        names = ["none", *ATTACKS] if fraction == 0.3 else ATTACKS
        columns = []
        for defence, words in reversed(DEFENCES.items()):
            met = [*names, *AIMED] if defence == "default" else names
            arms = {name: f"{base} {words} {attack(name)}" for name in met}
            columns.append(runs(f"{title} {defence}", arms, len(SEEDS) if fraction == 0.3 else 3))
        header(title, *reversed(DEFENCES))
        for name in [*names, *AIMED]:
            row(name, *(mean_accuracy(arms[name]) if name in arms else "" for arms in columns))
        worst = [min(map(percent, arms.values()), key=statistics.fmean) for arms in columns]
        row("**worst case**", *map(interval, worst))
        success = [percent(arms["backdoor"], "backdoor_success") for arms in columns]
        row("backdoor success", *(f"{statistics.fmean(shares):.0f}" for shares in success))


def beside_clean_runs(label: str, base: str, names: list[str]) -> None:
    """The default defence under these attacks, beside itself and FedAvg without attackers."""
    fedavg = runs(f"{label} fedavg", {"none": f"{base} {OPEN}"})["none"]
    arms = runs(f"{label} default", {name: f"{base} {attack(name)}" for name in ["none", *names]})
    for name, arm in arms.items():
        outcome(
            label, name, arm, lost(arm, fedavg), lost(arm, arms["none"]) if name != "none" else ""
        )


def harder_attacks(_: Path) -> None:
    late = ["sign-flip start_round=30", "label-flip start_round=280", "backdoor start_round=30"]
    hidden = ["backdoor scale=1", 'backdoor trigger="checkerboard" trigger_at=[0.4,0.6]']
    cases = {
        "rounds=300": ["sign-flip", "on-off", *late, "disguised", "adaptive"],
        "rounds=300 training.weight_decay=5e-4": ["sign-flip"],
        "rounds=300 training.weight_decay=5e-3": ["sign-flip", "disguised"],
        'model.name="lenet"': ["label-flip", "sign-flip", "alie", "adaptive", "backdoor"],
        "rounds=100": ["ipm scale=10 noise=1", "min-max noise=1", *hidden],
    }
    header(*COLUMNS)
    for setting, names in cases.items():
        beside_clean_runs(f"`{setting}`", f"{SMALL} {setting}", names)


def no_attackers(_: Path) -> None:
    optimisers = [f"training.lr={lr}" for lr in [0.01, 0.03, 0.1, 0.3]]
    optimisers += ["training.lr=0.03 training.momentum=0.9"]
    optimisers += ['training.lr=0.001 training.optimiser="adam"']
    settings = [f"data.alpha={alpha} {words}" for alpha in [0.5, 0.1] for words in optimisers]
    settings += ['data.partition="shards"', "channel.nlos_loss_db=35"]
    header(*COLUMNS)
    for setting in settings:
        beside_clean_runs(f"`{setting}`", f"{SMALL} {setting}", [])


def four_uavs(_: Path) -> None:
    variants = {
        "Direct alone": "reputation.indirect=false",
        "With indirect": "",
        "One UAV praises": "attack.lying_uavs=1",
        "One UAV inverts": 'attack.lying_uavs=1 attack.lie="invert"',
    }
    names = ["label-flip", "sign-flip", "on-off", "backdoor", "free-riding", "disguised"]
    base = f"{SMALL} uav.count=4"
    columns = [
        runs(f"four {variant} default", {name: f"{base} {words} {attack(name)}" for name in names})
        for variant, words in variants.items()
    ]
    header("Poisoned updates accepted", *variants)
    for name in names:
        row(name, *(total(arms[name], "poisoned_accepted") for arms in columns))
    pooled = [[run for arm in arms.values() for run in arm] for arms in columns]
    row("**all**", *(total(arm, "poisoned_accepted") for arm in pooled))
    row("honest shut out", *(out_of(arm, "honest_shut_out", "honest_heard") for arm in pooled))
    row("mean accuracy", *map(mean_accuracy, pooled))
    success = [percent(arms["backdoor"], "backdoor_success") for arms in columns]
    row("backdoor success", *(f"{statistics.fmean(shares):.0f}" for shares in success))


PARTS: dict[str, Callable[[Path], None]] = {
    "harder": harder_attacks,
    "honest": no_attackers,
    "fleet": four_uavs,
    "default": default_defence,
    "table": every_defence,
}

if __name__ == "__main__":
    print_parts(PARTS, __doc__)
