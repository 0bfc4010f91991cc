"""How often a detector of photographed faces finds one in pictures made from events.

python benchmarks/faces_found.py VIDEOS [--firenet FILE] [--clips N]

VIDEOS is a manifest. Each clip is judged at its end. A find is right if it overlaps the box that MTCNN
gives in the RGB frame at IoU 0.5 or more.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from evbench.data.setup import open_dataset
from evbench.data.source import Source
from evbench.events.simulator import Simulator
from evbench.learned.faces import FaceFinder
from evbench.representations import make
from evbench.scoring.detection import iou


def pictures(events, firenet):
    """Grey pictures (H, W, 1) by name."""
    counts = make("counts", frames=4)(events)[-1].sum(0)
    levels = np.minimum(counts / max(np.percentile(counts, 99), 1), 1)
    yield "counts", (255 * levels).astype(np.uint8)[..., None]
    for network, weights in (("integrator", None), ("firenet", firenet)):
        finder = FaceFinder(reconstruction=network, reconstruction_weights=weights, frames=1)
        yield network, finder.reconstructed(events)[0]


def corners(face, picture):
    """As shares of the picture."""
    return (face.box.reshape(2, 2).cumsum(0) / picture.shape[1::-1]).ravel()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    parser.add_argument("--firenet", help="its weights; by default they are downloaded")
    parser.add_argument("--clips", type=int, default=30, help="drawn at random, with a fixed seed")
    given = parser.parse_args()
    data, finder = open_dataset({"dataset": "manifest"}, given.videos), FaceFinder()
    rows = np.random.default_rng(0).permutation(len(data.table))[: given.clips]
    found, right = Counter(), Counter()
    for sample in data.samples(rows):
        ((_, video),) = Source("video", fps=data.index.fps).videos([sample])
        frame = video.frames[-1]
        truth = finder.find(frame)
        for name, picture in [("rgb", frame), *pictures(Simulator()(video, sample.seed), given.firenet)]:
            face = finder.find(picture)
            found[name] += face is not None
            right[name] += bool(face and truth and iou(corners(face, picture), corners(truth, frame)) >= 0.5)
    for name in found:
        print(f"{name:10}  a face in {found[name]} of {len(rows)} clips, the right one in {right[name]}")


if __name__ == "__main__":
    main()
