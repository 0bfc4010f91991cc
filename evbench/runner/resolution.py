"""How a trained image model's score falls as its pictures lose resolution."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evbench import tasks
from evbench.core.errors import UserError
from evbench.core.files import write_text
from evbench.core.progress import progress
from evbench.core.result import Estimate, Record, Result
from evbench.data.pipeline import Pipeline
from evbench.report import words
from evbench.report.plots import Panel, save_curves
from evbench.report.terminal import print_lines, print_table
from evbench.representations.layout import Layout
from evbench.representations.rgb import RGB

if TYPE_CHECKING:
    from evbench.events.video import Video

FORMAT_VERSION = 1
JSON_FILE, PICTURE_FILE = "resolution.json", "resolution.png"
USUAL_SIDES = (8, 12, 16, 24, 32, 48, 64, 96, 128)


class Resolution(Record):
    format_version: int = FORMAT_VERSION
    run_id: str
    n_test: int
    test: bool  # False if the run scored validation samples
    metric: str  # the task's headline metric
    sides_px: dict[int, dict[str, Estimate]]  # all the task's metrics, by the pictures' short side


class ShrunkRGB(RGB):
    """Frames shrunk to a short side and enlarged again, just as in MAFER's training."""

    short_side: int

    def draw(self, source: "Video", layout: Layout) -> NDArray[np.uint8]:
        import torch

        from evbench.data.transforms import shrunk

        clip = torch.from_numpy(super().draw(source, layout))[None].float()
        return shrunk(clip, self.short_side)[0].round().byte().numpy()


def measure_resolution(
    run: Path,
    sides_px: Sequence[int] = (),
    root: Path | None = None,
    test_root: Path | None = None,
    devices: str = "auto",
) -> Resolution:
    """Score the run's own samples at each short side, and save the curve in its folder."""
    result = Result.load(run)
    task, size = tasks.get(result.spec.task), result.spec.representation_options.get("size")
    if result.spec.representation != "rgb":
        raise UserError(
            f"{run} is a run of {words.run_title(result)}, which is fed no pictures to shrink. "
            "Pass a run on the rgb representation."
        )
    whole = min(size) if size else max([*sides_px, *USUAL_SIDES]) + 1
    if max(sides_px, default=0) > whole:
        raise UserError(
            f"Cannot use --sizes {max(sides_px)}: the run's pictures have {whole} px. Give no more."
        )
    sides = sorted(set(sides_px)) or [side for side in USUAL_SIDES if side < whole] + [whole] * bool(size)
    from evbench.runner.replay import Replay

    replay, scored = Replay(run, root, test_root, devices), {}
    with progress("Sizes", len(sides)) as advance:
        for side in sides:
            scored[side] = replay.scores(partial(_shrinking, side) if side < whole else None).metrics
            advance(1)
    study = Resolution(
        run_id=result.run_id,
        n_test=result.n_test,
        test=result.spec.test,
        metric=task.metrics[0],
        sides_px=scored,
    )
    curve: list[tuple[float | str, Estimate]] = [(str(side), scored[side][study.metric]) for side in sides]
    panel = Panel("", "Short side (px)", words.metric_title(study.metric), {"model": curve})
    save_curves(result.folder / PICTURE_FILE, [panel], words.curve_title(result))
    write_text(result.folder / JSON_FILE, study.model_dump_json(indent=1) + "\n")
    return study


def _shrinking(side: int, pipeline: Pipeline) -> Pipeline:
    return replace(
        pipeline, representation=ShrunkRGB(**pipeline.representation.model_dump(), short_side=side)
    )


def print_resolution(study: Resolution) -> None:
    rows = [(f"{side} px", words.with_interval(each[study.metric])) for side, each in study.sides_px.items()]
    print_table(("short side", study.metric), rows)
    print_lines([f"In percent of the {'test' if study.test else 'validation'} samples, with 95% intervals."])
