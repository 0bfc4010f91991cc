from itertools import product
from pathlib import Path

import pytest

from evbench import datasets
from evbench.core.errors import UserError
from evbench.data.setup import open_dataset, set_up
from tests.datasets.pictures import by_id, write_pictures

CLASSES = ("Anger", "Disgust", "Fear", "Happiness", "Sadness", "Surprise")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("oulu")
    for number, (person, label) in enumerate(product(range(1, 13), CLASSES)):
        sequence = root / f"Oulu_CASIA_NIR_VIS/VL/Strong/P{person:03d}/{label}"
        write_pictures(sequence, "FirstF_000.jpeg", "8.jpeg", "9.jpeg", "10.jpeg", "Thumbs.db", shade=number)
    write_pictures(root / "Oulu_CASIA_NIR_VIS/NI/dark/P001/Fear", "000.jpeg", "001.jpeg")
    (root / "Oulu_CASIA_NIR_VIS/NI/dark/P001/Anger").mkdir()
    return root


def test_the_last_three_frames_in_visible_strong_light(root):
    index = datasets.load("oulu-casia", root)
    own = index.table[(index.table["subject"] == "P002") & (index.table["label"] == "fear")]
    assert [Path(path).name for path in own["path"]] == ["8.jpeg", "9.jpeg", "10.jpeg"]
    assert own["session"].nunique() == 1
    assert (len(index.table), index.table["session"].nunique(), index.official_counts) == (
        216,
        72,
        {"all": 1440},
    )
    assert len(datasets.load("oulu-casia", root, {"last_frames": "all"}).table) == 288


@pytest.mark.parametrize(("given", "shared"), [({}, False), ({"protocol": "paper"}, True)])
def test_ten_folds_share_people_only_in_the_papers_protocol(root, given, shared):
    settings = {"dataset": "oulu-casia"} | given
    setup = set_up(open_dataset(settings, root), settings, {}, takes_input=False)
    people = setup.data.table["subject"].to_numpy()
    assert [bool(set(people[fold.train]) & set(people[fold.test])) for fold in setup.folds] == [shared] * 10


def test_other_cameras_and_empty_sequences(root):
    index = datasets.load("oulu-casia", root, {"camera": "NI", "lighting": "Dark"})
    assert by_id(index, "label") == {"ni/dark/P001/fear/000": "fear", "ni/dark/P001/fear/001": "fear"}
    assert "ni/dark/P001/anger" in index.caveats[0]
    with pytest.raises(UserError, match="no lighting weak, dark"):
        datasets.load("oulu-casia", root, {"lighting": "all"})


def test_face_crops_come_first(tmp_path):
    write_pictures(
        tmp_path,
        *(f"{top}/Strong/P001/Fear/000.jpeg" for top in ("OriginalImg/VL", "PreProcess/VL_Acropped")),
    )
    cropped, original = (datasets.load("oulu-casia", tmp_path, {"source": s}) for s in ("auto", "original"))
    assert "VL_Acropped" in cropped.table["path"][0]
    assert "OriginalImg" in original.table["path"][0]
    assert cropped.table["id"].equals(original.table["id"])
