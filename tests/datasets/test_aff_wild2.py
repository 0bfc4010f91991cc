import shutil

import pytest

from evbench import datasets
from evbench.core.errors import UserError
from tests.datasets.pictures import by_id, write_lines, write_pictures

SEVEN = "Neutral,Anger,Disgust,Fear,Happiness,Sadness,Surprise"


def write_download(root, top="annotations/EXPR_Set", train="Training_Set", header=SEVEN, last="6"):
    write_lines(root / top / train / "video59.txt", header, "0", "-1", "4", "5", last, end="\r\n")
    write_lines(root / top / train / "video59_right.txt", header, "1", "")
    write_lines(root / top / "Validation_Set/1-30-1280x720.txt", header, "2", "3")
    write_lines(root / "annotations/AU_Set/Training_Set/video59.txt", "AU1,AU2", "0,1")
    frames = [f"video59/{number:05d}.jpg" for number in (1, 2, 4, 5, 6)]
    write_pictures(root / "cropped_aligned/cropped_aligned", *frames, "video59_right/00001.jpg")
    write_pictures(root / "cropped_aligned_new_50_vids", "1-30-1280x720/00002.jpg")
    return root


def test_labels_join_on_frame_numbers(tmp_path):
    index = datasets.load("aff-wild2", write_download(tmp_path))
    assert by_id(index, "label", "subject", "split") == {
        "video59/00001": ("neutral", "video59", "train"),
        "video59/00004": ("sadness", "video59", "train"),
        "video59/00005": ("surprise", "video59", "train"),
        "video59_right/00001": ("anger", "video59_right", "train"),
        "1-30-1280x720/00002": ("fear", "1-30-1280x720", "test"),
    }
    assert all(path.endswith(f"{name}.jpg") for name, path in by_id(index, "path").items())
    assert (len(index.classes), index.labels) == (7, "seven")
    assert index.caveats[-1].startswith("2 labelled frames have no")


@pytest.mark.parametrize("top", ["EXPR_Classification_Challenge", "6th ABAW/EXPR_Recognition_Challenge"])
def test_later_editions_have_an_eighth_class(tmp_path, top):
    index = datasets.load("aff-wild2", write_download(tmp_path, top, "Train_Set", f"{SEVEN},Other", "7"))
    assert (by_id(index, "label")["video59/00005"], index.labels) == ("other", "eight")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"last": "7"}, "line 6: expected one number from -1 to 6"),
        ({"last": "\n6"}, "line 6"),
        ({"header": "0"}, "header"),
    ],
)
def test_labels_that_could_be_misread_are_refused(tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        datasets.load("aff-wild2", write_download(tmp_path, **change))


def test_a_video_without_frames_is_an_incomplete_download(tmp_path):
    shutil.rmtree(write_download(tmp_path) / "cropped_aligned_new_50_vids")
    with pytest.raises(UserError, match="for the videos 1-30-1280x720"):
        datasets.load("aff-wild2", tmp_path)
