"""Draws the pictures of representations.md from one toy-faces clip: python docs/draw_gallery.py"""

from pathlib import Path

from evbench.report.pictures import save_clip
from evbench.runner.job import Job
from evbench.runner.preview import of_sample

SAMPLE = "p003-surprise"

for name in ("tbr", "counts", "spike-planes", "voxel", "time-surface", "rgb"):
    job = Job(settings={"representation": name, "representation.frames": 4})
    out = Path(__file__).with_name("images") / f"{name}.png"
    save_clip(out, *of_sample(SAMPLE, job, out))
