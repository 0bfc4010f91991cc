import pytest

from evbench import datasets
from evbench.core.errors import UserError
from evbench.data.datamodule import DataModule
from evbench.data.setup import open_dataset, set_up
from evbench.datasets.ytf import read_pairs
from tests.datasets.pictures import by_id, write_lines, write_pictures

PEOPLE = ("Ann_A", "Bo_B", "Cy_C", "Di_D", "Ed_E", "Flo_F")
HEADER = "split number, pair number in the split, first name, second name, is same"


@pytest.fixture
def root(tmp_path):
    top = tmp_path / "YouTubeFaces/frame_images_DB"
    for person in PEOPLE:
        lines = []
        for video in (0, 3):
            for frame in range(97, 103):
                write_pictures(top / person, f"{video}/{video}.{frame}.jpg", shade=frame, size=(40, 30))
                lines.append(f"{person}\\{video}\\{video}.{frame}.jpg,0,{frame - 80 + video},15,10,10,0.0,1")
        write_lines(top / f"{person}.labeled_faces.txt", *lines, end="\r\n")
    return tmp_path


def test_a_clip_is_the_middle_of_a_video_in_a_square_around_its_faces(root):
    index = datasets.load("ytf", root, {"max_frames": 3})
    # Frames 98 to 100 have their centres at x = 21 to 23.
    columns = ("label", "subject", "session", "start", "end", "x", "y", "w", "h")
    assert by_id(index, *columns)["Bo_B/3"] == ("Bo_B", "Bo_B", "Bo_B/3", 1, 4, 16, 9, 12, 12)
    module = DataModule("ytf", "rgb", root, task="classify", max_frames=3)
    clips, _ = next(iter(module.test_dataloader()))
    assert (clips[0].mean((1, 2, 3)) * 255).round().tolist() == [98, 99, 100]


def test_two_thirds_of_the_people_train(root):
    index = datasets.load("ytf", root)
    assert index.pairs is None
    assert index.table.groupby("split")["subject"].nunique().to_dict() == {"train": 4, "test": 2}


@pytest.mark.parametrize("header", [[], [HEADER]])
def test_official_and_corrected_pairs(root, header):
    pairs = ["1, 1, Ann_A/0, Ann_A/3, 1", "2, 1, Bo_B/0, Cy_C/3, 0"]
    write_lines(root / "splits.txt", *header, *pairs)
    write_lines(root / "splits_corrected.txt", *header, *(f"{pair}, 0" for pair in pairs))
    official, corrected = (datasets.load("ytf", root, {"pairs": name}) for name in ("official", "corrected"))
    assert official.pairs.to_dict("list") == {
        "id_a": ["Ann_A/0", "Bo_B/0"],
        "id_b": ["Ann_A/3", "Cy_C/3"],
        "same": [True, False],
        "fold": [1, 2],
    }
    assert corrected.pairs["same"].tolist() == [False, False]
    assert "split" not in official.table
    assert len({official.labels, corrected.labels, datasets.load("ytf", root).labels}) == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [("1, 1, Ann_A/0, Ann_A/9, 1", "not under .*: Ann_A/9"), ("1, 1, Ann_A/0, 1", "line 1")],
)
def test_bad_pairs_are_refused(root, line, message):
    write_lines(root / "splits.txt", line)
    with pytest.raises(UserError, match=message):
        datasets.load("ytf", root, {"pairs": "official"})


def test_the_real_pairs(real_data):
    pairs = read_pairs(real_data / "annotations/ytf/splits.txt")
    assert pairs.groupby(["fold", "same"]).size().tolist() == [250] * 20
    videos = pairs.melt("fold", ["id_a", "id_b"])
    people = videos["value"].str.partition("/")[0]
    assert (videos["value"].nunique(), people.nunique()) == (3226, 1447)
    assert videos.groupby(people)["fold"].nunique().max() == 1


def test_an_official_fold_trains_on_nobody_in_its_pairs(root):
    write_lines(root / "splits.txt", "1, 1, Ann_A/0, Ann_A/3, 1", "2, 1, Bo_B/0, Cy_C/3, 0")
    settings = {"dataset": "ytf", "pairs": "official"}
    setup = set_up(open_dataset(settings, root), settings, {}, takes_input=False)
    people = setup.data.table["subject"]
    left_out = [set(PEOPLE) - {*people[fold.train], *people[fold.validation]} for fold in setup.folds]
    assert [names & set(PEOPLE[:3]) for names in left_out] == [{"Ann_A"}, {"Bo_B", "Cy_C"}]
