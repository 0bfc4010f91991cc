import pytest

from evbench import datasets
from evbench.core.errors import UserError
from evbench.data.setup import open_dataset, set_up
from evbench.datasets import stills
from tests.datasets.pictures import write_lines, write_pictures


@pytest.fixture
def root(tmp_path):
    for person, images in (
        ("train/n000002", 12),
        ("train/n000005", 9),
        ("train/n000006", 3),
        ("test/n000001", 8),
    ):
        write_pictures(tmp_path / "data" / person, *(f"{number:04d}_01.jpg" for number in range(images)))
    write_lines(
        tmp_path / "identity_meta.csv",
        "Class_ID, Name, Sample_Num, Flag, Gender",
        'n000002, "A, B", 9, 0, f,',
    )
    return tmp_path


def test_every_person_trains_and_four_of_their_images_are_held_out(root):
    settings = {"dataset": "vggface2"}
    setup = set_up(open_dataset(settings, root), settings, {}, takes_input=False)
    labels, (fold,) = setup.data.table["label"], setup.folds
    assert setup.data.index.classes == ("n000002", "n000005", "n000006")
    assert labels[fold.train].value_counts().to_dict() == {"n000002": 8, "n000005": 5, "n000006": 3}
    assert labels[fold.validation].tolist() == labels[fold.test].tolist() == ["n000002"] * 2 + ["n000005"] * 2


def test_the_test_people_are_a_part_of_their_own(root):
    assert datasets.load("vggface2", root, {"part": "test"}).classes == ("n000001",)
    assert datasets.load("vggface2", root / "data/test").table["id"][0] == "n000001/0000_01"
    with pytest.raises(UserError, match="No VGGFace2 folder train under"):
        datasets.load("vggface2", root / "data/test", {"part": "train"})


def test_folders_are_listed_once_and_again_after_a_change(root, monkeypatch):
    listed, names = [], stills.picture_names
    monkeypatch.setattr(stills, "picture_names", lambda folder: listed.append(folder) or names(folder))
    for _ in range(2):  # files this new might still change within a tick of the clock
        datasets.load("vggface2", root)
    assert len(listed) == 6
    monkeypatch.setattr(stills, "_CLOCK_TICK_S", 0)
    first, second = (datasets.load("vggface2", root).table for _ in range(2))
    assert len(listed) == 9
    assert first.equals(second)
    (root / "data/train/n000006/0000_01.jpg").rename(root / "data/train/n000006/0009_02.jpg")
    assert set(datasets.load("vggface2", root).table["id"]) ^ set(first["id"]) == {
        "n000006/0000_01",
        "n000006/0009_02",
    }
