"""Stills, and folders of them, as upright 8-bit grey or RGB."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from evbench.core.errors import UserError
from evbench.core.files import children

Frame = NDArray[np.uint8]  # (H, W, 1) grey or (H, W, 3) RGB

IMAGE_SUFFIXES = frozenset(
    {
        ".png",
        ".jpg",
        ".jpeg",
        ".jfif",
        ".pgm",
        ".ppm",
        ".pbm",
        ".pnm",
        ".bmp",
        ".tif",
        ".tiff",
        ".webp",
        ".gif",
    }
)
_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP")
_SIGNATURES = (
    b"\xff\xd8\xff",
    b"\x89PNG",
    b"GIF8",
    b"II*\0",
    b"MM\0*",
    *(b"P%d%c" % (kind, space) for kind in range(1, 7) for space in b" \t\r\n"),
)


def is_image(head: bytes) -> bool:
    """Whether a file that starts with these bytes is a picture."""
    bitmap = head[:2] == b"BM" and head[6:10] == bytes(4)
    return head.startswith(_SIGNATURES) or head[8:12] == b"WEBP" or bitmap


def frame_files(folder: Path) -> list[Path]:
    """The pictures in a folder, in natural order. Names decide, so a damaged frame is never skipped."""
    return [path for path in children(folder) if path.suffix.lower() in IMAGE_SUFFIXES]


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """The picture at `path`, not yet decoded. What goes wrong while decoding it becomes a UserError."""
    try:
        with Image.open(os.fspath(path), formats=_FORMATS) as image:
            yield image
    except (UserError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many types on damaged bytes
        raise UserError(
            f"Cannot read the image {path}: {error}. If it is cut or damaged, copy or export it again."
        ) from error


def pixels(image: Image.Image) -> Frame:
    """The current frame of an opened picture. What is transparent becomes black."""
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers of unknown range, not 8 or 16 bits")
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image) or image
    if image.mode.startswith("I"):
        return np.asarray(np.asarray(image).clip(0, 65535)[..., None] >> 8, np.uint8)
    mode = "L" if _is_grey(image) else "RGB"
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    frame: Frame = np.asarray(image if image.mode == mode else image.convert(mode), np.uint8)
    return frame.reshape(image.height, image.width, -1)


def read_image(path: Path) -> Frame:
    with opened(path) as image:
        return pixels(image)


def _is_grey(image: Image.Image) -> bool:
    if image.mode == "P":
        palette = image.getpalette() or []
        return palette[0::3] == palette[1::3] == palette[2::3]
    return image.mode in ("1", "L", "LA")
