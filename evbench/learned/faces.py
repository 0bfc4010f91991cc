"""Finding a face and its landmarks in a picture, with MTCNN or face-alignment."""

from importlib.util import find_spec
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from evbench.core.errors import UserError
from evbench.core.options import Options
from evbench.events.events import Events
from evbench.learned.reconstruction import Reconstruction
from evbench.learned.weights import keep

SEARCH_SIDE = 256  # a picture's shorter side while it is searched
RECONSTRUCTION_SIDE = 160
NAMES = {
    "mtcnn": "MTCNN",
    "sfd": "S3FD",
    "retinaface": "RetinaFace",
    "yunet": "YuNet",
    "blazeface": "BlazeFace",
    "scrfd": "SCRFD",
    "drawing": "the drawing",
}
_FILES = ("weights", "anchors", "landmark_weights", "reconstruction_weights")


class Face(NamedTuple):
    box: NDArray[np.float64]  # x, y, w, h in pixels
    points: NDArray[np.float64]  # (0, 5 or 68, 2)


class FaceFinder(Options):
    """The `face.x` settings. A file's path becomes its checksum; without one, the library's own is used."""

    version: ClassVar[int] = 1

    detector: Literal["mtcnn", "sfd", "retinaface", "yunet", "blazeface", "scrfd", "drawing"] = "mtcnn"
    weights: str | None = None
    anchors: str | None = None  # BlazeFace's second file
    landmarks: Literal["detector", "fan"] = "detector"  # FAN is face-alignment's network for 68 points
    landmark_weights: str | None = None
    reconstruction: Literal["firenet", "e2vid", "integrator"] = "firenet"  # where there are no frames
    reconstruction_weights: str | None = None
    frames: int = Field(4, ge=1, le=1000)  # searched in each clip
    margin: float = Field(0.1, ge=0, le=2)  # around a crop, as a share of its side

    @model_validator(mode="before")
    @classmethod
    def _files_by_checksum(cls, values: dict[str, Any]) -> dict[str, Any]:
        names = {
            key: str(values[key]).lower()
            for key in ("detector", "landmarks", "reconstruction")
            if key in values
        }
        return values | names | {key: keep(str(values[key])) for key in _FILES if values.get(key)}

    @model_validator(mode="after")
    def _files_have_a_use(self) -> "FaceFinder":
        if self.weights and self.detector in ("mtcnn", "drawing"):
            raise ValueError(f"{self.detector} takes no face.weights. Name their network as face.detector")
        if bool(self.anchors) != bool(self.weights and self.detector == "blazeface"):
            raise ValueError("face.anchors and face.weights go together, for face.detector=blazeface only")
        if self.landmark_weights and self.landmarks != "fan":
            raise ValueError("face.landmark_weights go with face.landmarks=fan. Set that too")
        if self.reconstruction != "firenet" and bool(self.reconstruction_weights) != (
            self.reconstruction == "e2vid"
        ):
            raise ValueError("e2vid needs face.reconstruction_weights, and the integrator takes none")
        return self

    @property
    def name(self) -> str:
        return NAMES[self.detector] + " and FAN" * (self.landmarks == "fan")

    @property
    def points(self) -> int:
        return 68 if self.landmarks == "fan" else {"mtcnn": 5, "drawing": 68}.get(self.detector, 0)

    def find(self, picture: NDArray[np.uint8]) -> Face | None:
        """The largest face in a grey or RGB picture (H, W, 1 or 3)."""
        import cv2

        self._check_installed()
        from evbench.learned import faces_networks as networks

        height, width = picture.shape[:2]
        picture = np.ascontiguousarray(np.broadcast_to(picture, (height, width, 3)))
        scale = min(SEARCH_SIDE / min(height, width), 4 * SEARCH_SIDE / max(height, width))
        size = max(round(width * scale), 32), max(round(height * scale), 32)
        searched = cv2.resize(picture, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        corners, points = networks.detector(self.detector, self.weights, self.anchors)(searched)
        sizes = corners[:, 1] - corners[:, 0]
        areas = np.where((sizes >= 2).all(1) & np.isfinite(sizes).all(1), sizes.prod(1), 0)
        if not areas.any():
            return None
        best, back = areas.argmax(), np.array([width, height]) / size
        box, found = np.r_[corners[best, 0] * back, sizes[best] * back], points[best] * back
        if self.landmarks == "fan":
            found = networks.landmarks(self.landmark_weights, self.detector, picture, box)
        return Face(box, found)

    def reconstructed(self, events: Events) -> NDArray[np.uint8]:
        """The grey pictures (frames, H, W, 1) that are searched where a sensor has no frames."""
        scale = min(RECONSTRUCTION_SIDE / min(events.width, events.height), 1)
        size = round(events.height * scale), round(events.width * scale)
        reconstruct = Reconstruction(
            network=self.reconstruction,
            weights=self.reconstruction_weights,
            frames=self.frames,
            size=size,
            fit="stretch",
        )
        try:
            return np.moveaxis(reconstruct(events), 1, 3)
        except UserError as error:  # it names its options as a representation's
            message = str(error).replace("representation.weights", "face.reconstruction_weights")
            raise UserError(message.replace("representation.network", "face.reconstruction")) from error

    def _check_installed(self) -> None:
        if self.detector == "mtcnn" and not find_spec("facenet_pytorch"):
            raise UserError(f"Finding faces with {self.name} needs evbench's `faces` extra. Install it.")
        if (self.detector != "mtcnn" or self.landmarks == "fan") and not find_spec("face_alignment"):
            raise UserError(
                f"Finding faces with {self.name} needs face-alignment, beside evbench's `faces` extra. "
                "Run: pip install --no-deps face-alignment"
            )
