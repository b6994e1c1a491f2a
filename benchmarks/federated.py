"""FedAvg on Fashion-MNIST, against a PyTorch loop, pfl and Flower."""

import statistics
from argparse import Namespace
from collections.abc import Iterator
from operator import itemgetter

from harness import Row, peer, skyfed

ROUND_TARGETS = {"mlp": 4, "lenet": 6}


def measure(args: Namespace) -> Iterator[Row]:
    for model, round_target in ROUND_TARGETS.items():
        settings = ["data.set=fashion-mnist", f"data.path={args.data}", f"model.name={model}"]
        flags = [f"--set={setting}" for setting in [*settings, "rounds=10"]]
        ours, theirs = [], []
        for seed in range(args.repeats):
            for engine in ["plain", "pfl", "flower"]:
                for threads in sorted({1, args.cores}):
                    options = {"engine": engine, "model": model, "threads": threads, "seed": seed}
                    theirs.append(
                        peer("fl.py", isolated=engine == "flower", data=args.data, **options)
                    )
            ours.append(skyfed("run", "plain", f"--seed={seed}", *flags))
            ours[-1]["s_per_round"] = ours[-1]["wall_s_per_round"]

        for name, key, target in [
            ("seconds a round", "s_per_round", round_target),
            ("whole process, s", "process_s", 6),
            ("peak memory, MiB", "peak_rss_mib", 4),
        ]:
            best = min(theirs, key=itemgetter(key))
            label = f"{best['engine']}, {best['threads']} threads"
            yield Row(f"{model}: {name}", min(run[key] for run in ours), best[key], label, target)
        accuracy = [statistics.fmean(run["accuracy"] for run in side) for side in (ours, theirs)]
        yield Row(f"{model}: mean accuracy", accuracy[0], accuracy[1], "all", more_is_better=True)
