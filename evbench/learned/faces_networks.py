"""The networks of facenet-pytorch and face-alignment, each loaded once and called from many threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from evbench.core.errors import UserError, summarize_exception
from evbench.core.files import write_bytes
from evbench.learned.weights import locate
from evbench.nn.checkpoint_files import convert_checkpoint, read_checkpoint

Floats = NDArray[np.float64]
Detector = Callable[[Any], tuple[Floats, Floats]]  # from a picture to corners (N, 2, 2) and points (N, P, 2)

_SMALLEST_FACE_PX = 24
_MTCNN_THRESHOLDS = (0.6, 0.7, 0.7)  # facenet-pytorch's defaults, as is the factor
_MTCNN_PYRAMID_FACTOR = 0.709
_TORCH_DETECTOR_URL_KEYS = {
    "sfd": "s3fd",
    "retinaface": "retinaface_mobilenet0.25",
    "blazeface": "blazeface_weights",
}
_LOADING = threading.Lock()


def detector(name: str, weights: str | None, anchors: str | None) -> Detector:
    with _LOADING:
        return _mtcnn() if name == "mtcnn" else _of_face_alignment(name, weights, anchors)


@torch.no_grad()
def landmarks(weights: str | None, detector_name: str, picture: NDArray[np.uint8], box: Floats) -> Floats:
    """FAN's 68 points. `FaceAlignment` itself can take no weights but those that it downloads."""
    with _LOADING:
        network = _fan(weights)
    from face_alignment.utils import CENTER_Y_OFFSET, REFERENCE_SCALE, crop, get_preds_fromhm

    x, y, w, h = box
    centre = np.array([x + w / 2, y + h * (0.5 - CENTER_Y_OFFSET)])
    scale = (w + h) / (REFERENCE_SCALE if detector_name in ("sfd", "blazeface") else 165)  # tighter boxes
    face = torch.from_numpy(crop(picture, centre, scale)).permute(2, 0, 1)[None] / 255
    return np.asarray(get_preds_fromhm(network(face)[-1].numpy(), centre, scale)[1][0], np.float64)


@lru_cache(maxsize=1)
def _mtcnn() -> Detector:
    """The package's `MTCNN` class passes its legacy-format weights to `torch.load`, so it is not used."""
    from facenet_pytorch.models import mtcnn

    stages = [stage(pretrained=False).eval() for stage in (mtcnn.PNet, mtcnn.RNet, mtcnn.ONet)]
    for stage in stages:
        path = Path(mtcnn.__file__).parents[1] / "data" / f"{type(stage).__name__.lower()}.pt"
        stage.load_state_dict(read_checkpoint(path, str(path)))

    @torch.no_grad()
    def detect(picture: Any) -> tuple[Floats, Floats]:
        (boxes,), (points,) = mtcnn.detect_face(
            picture, _SMALLEST_FACE_PX, *stages, _MTCNN_THRESHOLDS, _MTCNN_PYRAMID_FACTOR, "cpu"
        )
        corners = np.asarray(boxes, np.float64).reshape(-1, 5)[:, :4]  # the fifth column is the score
        return corners.reshape(-1, 2, 2), np.asarray(points, np.float64).reshape(-1, 5, 2)

    return detect


def _download_file(url: str) -> Path:
    """Return face-alignment's cached copy of `url`, downloaded now if it is missing."""
    from face_alignment.utils import load_file_from_url

    return Path(load_file_from_url(url))


def _resolve_detector_files(name: str, weights: str | None, anchors: str | None) -> dict[str, str]:
    """Return the path arguments of the detector `name`.

    Left to download a torch checkpoint itself, face-alignment would unpickle it without restrictions.
    """
    path = locate(weights, "face.weights") if weights else None
    files = {"path_to_anchor": locate(anchors, "face.anchors")} if anchors else {}
    if name in _TORCH_DETECTOR_URL_KEYS:
        urls = import_module(f"face_alignment.detection.{name}.{name}_detector").models_urls
        if name == "blazeface" and not anchors:
            files["path_to_anchor"] = _download_file(urls["blazeface_anchors"])
        path = path or _download_file(urls[_TORCH_DETECTOR_URL_KEYS[name]])
        label = "face.weights" if weights else str(path)
        read_checkpoint(path, label)  # its errors give the cause, unlike the detector's
        path = convert_checkpoint(path, label)
    elif path and name == "yunet":  # OpenCV infers the format from the suffix
        data, path = path.read_bytes(), path.with_suffix(".onnx")
        write_bytes(path, data)
    if path:
        files["path_to_detector"] = path
    return {argument: str(file) for argument, file in files.items()}


@lru_cache(maxsize=2)
def _of_face_alignment(name: str, weights: str | None, anchors: str | None) -> Detector:
    with _loading(name, weights, "face.weights"):
        files = _resolve_detector_files(name, weights, anchors)
        network = import_module(f"face_alignment.detection.{name}").FaceDetector(device="cpu", **files)
    turn = threading.Lock() if name == "yunet" else nullcontext()  # it keeps the picture's size as state

    def detect(picture: Any) -> tuple[Floats, Floats]:
        with turn, torch.no_grad():
            found = network.detect_from_image(picture)
        corners = np.array([np.asarray(face[:4], np.float64) for face in found]).reshape(-1, 2, 2)
        return corners, np.empty((len(corners), 0, 2))

    return detect


@lru_cache(maxsize=1)
def _fan(weights: str | None) -> Any:
    file = locate(weights, "face.landmark_weights") if weights else None
    with _loading("FAN", weights, "face.landmark_weights"):
        from face_alignment.api import models_urls
        from face_alignment.models import FAN

        file = file or _download_file(models_urls["2DFAN-4"])
        stored = read_checkpoint(file, "face.landmark_weights" if weights else str(file))
        network = FAN(sum(key.startswith("conv_last") and key.endswith("bias") for key in stored))
        network.load_state_dict(stored)
    return network.eval()


@contextmanager
def _loading(name: str, weights: str | None, option: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except ImportError as error:
        raise UserError(f"Cannot load {name}: {error}") from error
    except Exception as error:  # torch, OpenCV and the download each have their own
        if weights:
            raise UserError(
                f"{option} is not a checkpoint of {name} ({summarize_exception(error)}). "
                "Give the file that face-alignment publishes."
            ) from error
        raise UserError(
            f"Cannot get the weights of {name}: {error}. Get the file that face-alignment publishes and give "
            f"it as {option}."
        ) from error
