"""Loads a CIFAR-10 run's saved model into PyTorch, and prints both sides' test accuracy."""

import argparse
import json
import runpy
import sys
import tomllib
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torchvision import models, transforms

PEER = runpy.run_path(str(Path(__file__).resolve().parent.parent / "peers" / "step.py"))
RECORD_BYTES = 1 + 3 * 32 * 32
BATCH = 50
# Rounding can tip an image whose two best classes are level.
MOST_IMAGES_APART = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the run's folder")
    parser.add_argument("test_batch", type=Path, help="CIFAR-10's test_batch.bin")
    args = parser.parse_args()
    model = tomllib.loads((args.run / "scenario.toml").read_text())["model"]
    summary = json.loads((args.run / "summary.json").read_text())

    is_imagenet = model["name"] == "resnet18-imagenet"
    net = models.resnet18(num_classes=10) if is_imagenet else PEER["MODELS"][model["name"]]()
    net.load_state_dict(load_file(args.run / "model.safetensors"))
    net.eval().to(memory_format=torch.channels_last)
    steps = [transforms.Normalize(0.5, 0.5)]
    if "resize" in model:
        imagenet = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
        steps = [transforms.Resize(model["resize"], antialias=False), imagenet]
    prepare = transforms.Compose(steps)

    records = torch.tensor(np.fromfile(args.test_batch, np.uint8)).view(-1, RECORD_BYTES)
    labels, images = records[:, 0].long(), records[:, 1:].view(-1, 3, 32, 32)
    with torch.inference_mode():
        logits = torch.cat([net(prepare(batch / 255)) for batch in images.split(BATCH)])
    right = int((logits.argmax(1) == labels).sum())
    loss = float(torch.nn.functional.cross_entropy(logits, labels))
    print(f"skyfed   accuracy {summary['accuracy']:.4f}  loss {summary['loss']:.5f}")
    print(f"PyTorch  accuracy {right / len(labels):.4f}  loss {loss:.5f}")
    if abs(right - round(summary["accuracy"] * len(labels))) > MOST_IMAGES_APART:
        sys.exit("they disagree")


if __name__ == "__main__":
    main()
