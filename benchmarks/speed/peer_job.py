"""The whole job as a careful researcher writes it: evt3, NumPy, tonic's cache and Lightning.

Usage: python -m benchmarks.speed.peer_job ROOT EPOCHS [channels-last]
"""

import csv
import os
import sys
from itertools import pairwise
from pathlib import Path

import cv2
import evt3
import lightning
import numpy as np
import tonic
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader

FRAMES, SLICE_US, SIDE, CLASSES = 51, 15_000, 200, 7


class Clips:
    def __init__(self, root, split):
        self.root = root
        self.rows = [row for row in csv.DictReader((root / "manifest.csv").open()) if row["split"] == split]

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, number):
        row = self.rows[number]
        left, top, w, h = (int(row[key]) for key in "xywh")
        events = evt3.decode_file(str(self.root / row["path"]))
        t = events.t
        end = t.searchsorted(t[0] + FRAMES * 8 * SLICE_US)
        x, y = events.x[:end] - np.uint16(left), events.y[:end] - np.uint16(top)  # outside wraps to large
        inside = (x < w) & (y < h)
        bits = np.zeros((FRAMES * 8, h, w), np.uint8)
        bits[(t[:end][inside] - t[0]) // SLICE_US, y[inside], x[inside]] = 1
        codes = sum(bits[bit::8] << bit for bit in range(8))
        frames = [cv2.resize(code, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for code in codes]
        return np.stack(frames)[None], int(row["label"][1:])


class C3D(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        widths, layers = (1, 8, 16, 32, 64, 72), []
        for inputs, outputs in pairwise(widths):
            layers += [nn.Conv3d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True), nn.MaxPool3d(2)]
        head = nn.Linear(72 * 6 * 6, 512), nn.ReLU(), nn.Linear(512, 64), nn.ReLU(), nn.Linear(64, CLASSES)
        self.net = nn.Sequential(*layers, nn.Flatten(), *head)

    def training_step(self, batch):
        x, y = batch
        return functional.binary_cross_entropy_with_logits(
            self.net(x / 255), functional.one_hot(y, CLASSES).float()
        )

    def validation_step(self, batch):
        x, y = batch
        self.log("accuracy", (self.net(x / 255).argmax(1) == y).float().mean())

    test_step = validation_step

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), 1e-4, weight_decay=1e-4)
        steps = self.trainer.estimated_stepping_batches
        return [optimizer], [
            {"scheduler": torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-4, steps), "interval": "step"}
        ]


def loader(root, split):
    cached = tonic.DiskCachedDataset(Clips(root, split), root / "tonic" / split, compress=False)
    for _ in DataLoader(cached, num_workers=len(os.sched_getaffinity(0))):  # decode on all cores
        pass
    return DataLoader(cached, 8, shuffle=split == "train")


if __name__ == "__main__":
    root = Path(sys.argv[1])
    best = lightning.pytorch.callbacks.ModelCheckpoint(root / "checkpoints", monitor="accuracy", mode="max")
    trainer = lightning.Trainer(
        max_epochs=int(sys.argv[2]), callbacks=[best], logger=False, num_sanity_val_steps=0
    )
    model = C3D().to(memory_format=torch.channels_last_3d) if "channels-last" in sys.argv else C3D()
    trainer.fit(model, loader(root, "train"), loader(root, "validation"))
    trainer.test(dataloaders=loader(root, "test"), ckpt_path="best")
