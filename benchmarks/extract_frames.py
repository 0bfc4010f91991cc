"""Turn a manifest of video clips into one of stills: a few evenly spread frames of each clip.

    python benchmarks/extract_frames.py VIDEOS OUT [--frames 4]

The stills keep their clip's label and subject, so that folds by frame and by subject can be compared.
"""

import argparse
from pathlib import Path

import pandas as pd
import yaml
from PIL import Image

from evbench.data.setup import open_dataset
from evbench.events.video import read_video


def extract(videos: Path, out: Path, frames: int) -> None:
    data = open_dataset({"dataset": "manifest"}, videos)
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for number, (_, row) in enumerate(data.table.iterrows()):
        (sample,) = data.samples([number])
        clip = read_video(sample.path, sample.span).frames
        for k in range(frames):
            name = f"{number:05d}_{k}.png"
            Image.fromarray(clip[(2 * k + 1) * len(clip) // (2 * frames)].squeeze()).save(
                out / name, compress_level=1
            )
            rows.append({"path": name, "label": row["label"], "subject": row["subject"]})
    pd.DataFrame(rows).to_csv(out / "manifest.csv", index=False)
    index = data.index
    identity = {
        "name": f"{index.name}-frames",
        "kind": index.kind,
        "credit": f"{index.credit}; {frames} frames of each",
    }
    (out / "dataset.yaml").write_text(yaml.safe_dump(identity))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--frames", type=int, default=4)
    extract(**vars(parser.parse_args()))
