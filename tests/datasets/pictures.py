"""Small pictures for tests of the still-image and face-video layouts."""

import io
from functools import cache

import numpy as np
from PIL import Image


@cache
def _jpeg(shade, size):
    file = io.BytesIO()
    Image.new("L", size, shade).save(file, "JPEG", quality=100)
    return file.getvalue()


def write_pictures(root, *names, shade=0, size=(8, 8)):
    """A flat JPEG under each name."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(_jpeg(shade, size))


def write_lines(path, *lines, end="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(line + end for line in lines), newline="")


def by_id(index, *columns):
    rows = index.table.set_index("id")[list(columns)]
    return {name: row[0] if len(row) == 1 else tuple(row) for name, *row in rows.itertuples()}


def write_shades(root, people=8, each=4):
    """`<class>/p<n>_<k>.png`: noisy squares whose brightness hints at their class."""
    random = np.random.default_rng(0)
    for label, mean in (("dark", 110), ("grey", 128), ("light", 146)):
        (root / label).mkdir(parents=True)
        for person in range(people):
            for take in range(each):
                pixels = random.normal(mean + random.normal(0, 12), 20, (4, 4)).clip(0, 255)
                Image.fromarray(pixels.astype(np.uint8)).save(root / label / f"p{person}_{take}.png")
    return root
