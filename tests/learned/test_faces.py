import numpy as np
import pytest
import torch

from evbench.core.errors import UserError
from evbench.events.geometry import Span
from evbench.events.video import read_video
from evbench.learned import faces
from evbench.learned.faces import FaceFinder
from evbench.scoring.detection import iou
from tests.nn.helpers import DirectoryCreator, save_legacy


@pytest.fixture(autouse=True)
def _no_downloads(monkeypatch):
    def refuse(*_, **__):
        raise OSError("no network")

    pytest.importorskip("face_alignment")
    monkeypatch.setattr("face_alignment.utils.download_url_to_file", refuse)
    monkeypatch.setattr("torch.hub.download_url_to_file", refuse)


def corners(face):
    return face.box.reshape(2, 2).cumsum(0).ravel()


def test_two_detectors_agree_on_a_real_face_at_any_size(real_data):
    frame = read_video(real_data / "face_videos/01-01-01_01.mp4", Span(50, 51, "frame")).frames[0]
    mtcnn, yunet = FaceFinder(), FaceFinder(detector="yunet", weights=real_data / "weights/yunet.onnx")
    face = mtcnn.find(frame)
    assert iou(corners(face), corners(yunet.find(frame))) > 0.7
    assert iou(corners(face), corners(mtcnn.find(frame.repeat(3, 0).repeat(3, 1)[..., 1:2])) / 3) > 0.8
    left_eye, right_eye, nose, *mouth = face.points
    assert face.box[0] < left_eye[0] < nose[0] < right_eye[0] and left_eye[1] < nose[1] < mouth[0][1]
    assert mtcnn.find(frame[:, :60]) is None and yunet.find(frame[:, :60]) is None


def test_retinaface_and_fan_give_what_face_alignment_gives(tmp_path, monkeypatch):
    from face_alignment import FaceAlignment, LandmarksType, utils
    from face_alignment.detection.retinaface import FaceDetector, retinaface_detector
    from face_alignment.models import FAN

    for name in ("_get_preds_fromhm", "transform_np"):  # compiling them takes longer than all these tests
        monkeypatch.setattr(utils, name, getattr(utils, name).py_func)
    torch.manual_seed(0)
    fan, retina = FAN(1).eval(), retinaface_detector.RetinaFace(retinaface_detector.cfg_mnet)
    for head in retina.ClassHead:  # only the largest anchors see faces
        head.conv1x1.bias.data = torch.tensor(
            [9.0, 0, 9, 0] if head is not retina.ClassHead[-1] else [0.0, 9, 9, 0]
        )
    torch.save(fan.state_dict(), tmp_path / "fan.pth")
    torch.save(retina.state_dict(), tmp_path / "retina.pth")
    picture = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    files = {"weights": tmp_path / "retina.pth", "landmark_weights": tmp_path / "fan.pth"}
    face = FaceFinder(detector="retinaface", landmarks="fan", **files).find(picture)

    library = FaceAlignment.__new__(FaceAlignment)  # its own __init__ downloads
    detector = FaceDetector("cpu", str(files["weights"]))
    vars(library).update(face_detector=detector, face_alignment_net=fan, landmarks_type=LandmarksType.TWO_D)
    vars(library).update(device="cpu", dtype=torch.float32, flip_input=False, max_batch_size=1)
    largest = max(detector.detect_from_image(picture), key=lambda b: float(b[2] - b[0]) * float(b[3] - b[1]))
    assert corners(face) == pytest.approx(np.array(largest[:4]), abs=1e-3)
    assert face.points == pytest.approx(library.get_landmarks_from_image(picture, [largest])[0], abs=1)


@pytest.mark.parametrize("is_zip", [True, False])
def test_blazeface_loads_its_two_files(tmp_path, is_zip):
    from face_alignment.detection.blazeface.net_blazeface import BlazeFace

    weights = {name: torch.zeros_like(value) for name, value in BlazeFace().state_dict().items()}
    weights["classifier_8.bias"] -= 9
    weights["classifier_16.bias"] += 9
    weights["regressor_16.bias"][2::16] = weights["regressor_16.bias"][3::16] = 64  # of 128 pixels
    torch.save(weights, tmp_path / "blaze.pth", _use_new_zipfile_serialization=is_zip)
    np.save(tmp_path / "anchors.npy", np.tile([0.5, 0.5, 1, 1], (896, 1)))
    finder = FaceFinder(
        detector="blazeface", weights=tmp_path / "blaze.pth", anchors=tmp_path / "anchors.npy"
    )
    assert finder.find(np.zeros((100, 100, 1), np.uint8)).box == pytest.approx([25, 25, 50, 50], abs=1)


def test_weights_that_are_wrong_or_out_of_reach(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    picture = np.zeros((40, 40, 3), np.uint8)
    torch.save({"code": print}, tmp_path / "bad.pth")
    for detector, cause in (("sfd", "holds more than weights"), ("yunet", "is not a checkpoint of yunet")):
        with pytest.raises(UserError, match=f"face.weights {cause}"):
            FaceFinder(detector=detector, weights=tmp_path / "bad.pth").find(picture)
    with pytest.raises(UserError, match=r"Cannot get the weights of yunet: no network.*face.weights"):
        FaceFinder(detector="yunet").find(picture)
    with pytest.raises(UserError, match=r"takes no face\.weights"):
        FaceFinder.parse({"weights": tmp_path / "bad.pth"})


def test_without_the_extra(monkeypatch):
    monkeypatch.setattr(faces, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="`faces` extra"):
        FaceFinder().find(np.zeros((40, 40, 3), np.uint8))
    with pytest.raises(UserError, match="pip install --no-deps face-alignment"):
        FaceFinder(detector="yunet").find(np.zeros((40, 40, 3), np.uint8))


@pytest.mark.parametrize(
    ("detector", "filename"), [("sfd", "s3fd-619a316812.pth"), ("retinaface", "retinaface_mobilenet0.25.pth")]
)
def test_find_executes_no_code_in_downloaded_weights(tmp_path, monkeypatch, detector, filename):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    save_legacy({"weight": DirectoryCreator(tmp_path / "executed")}, tmp_path / "hub/checkpoints" / filename)
    with pytest.raises(UserError, match="holds more than weights"):
        FaceFinder(detector=detector).find(np.zeros((40, 40, 3), np.uint8))
    assert not (tmp_path / "executed").exists()
