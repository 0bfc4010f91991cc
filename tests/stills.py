"""Tiny pictures that a tiny backbone learns, and weights for it, so that no test downloads any."""

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image

BACKBONE, SIDE = "test_resnet", 32


def save_weights(path, name=BACKBONE, seed=0):
    """As a published network is saved: with its classifier. Returns the network."""
    torch.manual_seed(seed)
    network = timm.create_model(name)
    torch.save(network.state_dict(), path)
    return network.eval()


def stripes(label, rng):
    """Stripes of four pixels' period, `across` or `down`: a shrunk picture no longer tells which."""
    wave = 128 + 90 * np.sin(np.pi / 2 * np.arange(SIDE) + rng.uniform(0, 2 * np.pi))
    picture = wave[:, None] if label.lower() == "across" else wave[None]
    return np.clip(picture + rng.normal(0, 8, (SIDE, SIDE)), 0, 255).astype(np.uint8)


def write_stills(root, labels=("across", "down"), each=4, seed=0):
    """Five subjects: three train, one validates and one is tested. Returns the flags that name the data."""
    root.mkdir(parents=True)
    rng, rows = np.random.default_rng(seed), []
    for subject, split in enumerate(["train"] * 3 + ["validation", "test"]):
        for number, label in enumerate(labels * each):
            path = f"s{subject}_{number}.png"
            Image.fromarray(stripes(label, rng)).save(root / path)
            rows.append({"path": path, "label": label, "subject": f"s{subject}", "split": split})
    pd.DataFrame(rows).to_csv(root / "manifest.csv", index=False)
    (root / "dataset.yaml").write_text(f"name: {root.name}\nkind: synthetic\n")
    return ("--task", "fer", "--dataset", "manifest", "--root", root, "--devices", "cpu")
