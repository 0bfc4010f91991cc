"""toy-gestures: drawn two-handed signs, of which frames show one half and events the other."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from evbench.datasets.base import Dataset, Index
from evbench.datasets.drawing.cast import CREDIT, cast_table, draw_missing

NAME = "toy-gestures"
SIDE_PX, FPS, STEPS_PER_FRAME = 64, 20.0, 8

# A still pose fires no events, and a stroke starts and ends between two frames. Poses tell the neutral
# gestures from the rest and strokes the negative ones, so the three emotions need both.
GESTURES = {
    "ok": ("neutral", "ring", "nod"),
    "hello": ("neutral", "open", "circle"),
    "no": ("negative", "vee", "shake"),
    "kill": ("negative", "fist", "slash"),
    "victory": ("positive", "vee", "nod"),
    "good": ("positive", "thumb", "nod"),
    "yes": ("positive", "fist", "nod"),
    "love": ("positive", "vee", "circle"),
    "fighting": ("positive", "fist", "circle"),
}


class ToyGestures(Dataset):
    """Drawn hands making SGED's nine gestures: frames with simulated events, generated on first use."""

    task = "gesture"
    needs_root = False
    how_to_get = "Nothing to download: it is drawn into the cache on first use."

    people: int = Field(28, ge=3, le=1000)  # each makes every gesture once
    labels: Literal["emotions", "gestures"] = "emotions"

    def index(self, root: Path) -> Index:
        from evbench.events.simulator import Simulator

        table = cast_table(self.people, list(GESTURES))
        folder = root.absolute() / f"simulator-{Simulator.version}"
        table["path"] = [str(folder / f"{name}.npz") for name in table["id"]]
        table["video"] = [str(folder / f"{name}.mkv") for name in table["id"]]
        if self.labels == "emotions":
            table["label"] = [GESTURES[gesture][0] for gesture in table["label"]]
        return Index(
            draw_missing(root, NAME, table, _draw),
            tuple(table["label"].unique()),
            media="events+video",
            name=NAME,
            kind="synthetic",
            credit=CREDIT,
            labels=self.labels,
            simulated=True,
            sensor=(SIDE_PX, SIDE_PX),
            time_unit="us",
            fps=FPS,
            defaults={
                # Enlarging frames this small to ImageNet's 224 px only costs time.
                "frame-lstm:representation.size": 96,
                "dual-flow:model.frame_size": 96,
                "snn:epochs": 15,
                "dual-flow:epochs": 15,
                "spike-planes:representation.size": 32,
            },
        )


def _draw(person: int, act: int, path: Path) -> None:
    from evbench.datasets.drawing.hands import Signer, sign
    from evbench.events.simulator import Simulator
    from evbench.events.video import Video, write_video
    from evbench.events.writer import write

    _, pose, stroke = list(GESTURES.values())[act]
    signer = Signer.random(np.random.default_rng([person, 0]))
    rng = np.random.default_rng([person, 1, act])
    pictures = sign(signer, pose, stroke, rng, int(rng.integers(3, 9)), STEPS_PER_FRAME, SIDE_PX)
    t_us = np.arange(len(pictures)) * round(1e6 / FPS / STEPS_PER_FRAME)
    scene = Video(pictures, t_us, 0, int(t_us[-1]) + 1)
    write(path, Simulator(threshold=0.4, noise_hz=0.5)(scene, seed=int(rng.integers(2**32))))
    write_video(path.with_suffix(".mkv"), pictures[::STEPS_PER_FRAME], FPS)
