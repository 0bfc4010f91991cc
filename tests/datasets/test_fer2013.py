import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evbench import datasets
from evbench.core.errors import UserError
from evbench.data.setup import open_dataset
from evbench.datasets import fer2013_csv
from evbench.events.images import read_image
from evbench.protocols.audit_checks import quick_checks
from tests.datasets.pictures import by_id, write_lines, write_pictures

PIXELS = np.random.default_rng(0).integers(0, 256, (7, 48, 48))
USAGES = ["Training"] * 3 + ["PublicTest"] * 2 + ["PrivateTest"] * 2
VOTES_HEADER = "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF"


def write_table(path, header="emotion,pixels,Usage", row="{0},{1},{2}", pixels=PIXELS):
    rows = (row.format(k, " ".join(map(str, pixels[k].flat)), USAGES[k]) for k in range(7))
    write_lines(path, header, *rows)


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a/fer2013/fer2013.csv", "emotion,pixels,Usage", "{0},{1},{2}"),
        ("icml_face_data.csv/icml_face_data.csv", "emotion, Usage, pixels", "{0},{2},{1}"),
        ("FER2013.CSV", "\ufeffemotion;pixels;Usage\r", '{0};"{1}";{2}\r'),
    ],
)
def test_tables_give_their_pixels_labels_and_splits(tmp_path, name, header, row):
    write_table(tmp_path / name, header, row)
    table = datasets.load("fer2013", tmp_path).table
    assert " ".join(table["label"]) == "anger disgust fear happiness sadness surprise neutral"
    assert table["split"].tolist() == ["train"] * 3 + ["validation"] * 2 + ["test"] * 2
    assert np.array_equal([read_image(Path(path))[..., 0] for path in table["path"]], PIXELS)


def test_a_table_is_exported_once_and_again_when_it_changes(tmp_path, monkeypatch):
    write_table(tmp_path / "fer2013.csv")
    first = datasets.load("fer2013", tmp_path).table
    with monkeypatch.context() as patch:
        patch.delattr(fer2013_csv, "read_table")
        assert datasets.load("fer2013", tmp_path / "fer2013.csv").table.equals(first)
    write_table(tmp_path / "fer2013.csv", pixels=PIXELS[[0, 1, 2, 3, 4, 5, 0]])
    keys = open_dataset({"dataset": "fer2013"}, tmp_path).table["key"]
    assert keys.duplicated().tolist() == [False] * 6 + [True]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,1 2 3,Training", "line 2: pixels must be 2304 numbers"),
        (f"0,{'256 ' * 2304},Training", "from 0 to 255"),
        (f"0,{'0 ' * 2303}x,Training", "from 0 to 255"),
        (f"7,{'0 ' * 2304},Training", "emotion is '7'"),
        (f"0,{'0 ' * 2304},Test", "Usage is 'Test'"),
    ],
    ids=["cut", "bright", "text", "label", "usage"],
)
def test_a_bad_row_is_refused_every_time(tmp_path, row, message):
    write_lines(tmp_path / "fer2013.csv", "emotion,pixels,Usage", row)
    for _ in range(2):
        with pytest.raises(UserError, match=message):
            datasets.load("fer2013", tmp_path)


def test_kaggles_folders_get_both_test_sets_back(tmp_path):
    names = ["train/neutral/Training_1", "train/angry/Training_2", "test/sad/PublicTest_3"]
    write_pictures(tmp_path / "archive", *(f"{name}.jpg" for name in (*names, "test/happy/PrivateTest_4")))
    write_lines(tmp_path / "archive/train/angry/._Training_2.jpg", "")
    index = datasets.load("fer2013", tmp_path)
    assert by_id(index, "label", "split") == {
        "Training_1": ("neutral", "train"),
        "Training_2": ("anger", "train"),
        "PublicTest_3": ("sadness", "validation"),
        "PrivateTest_4": ("happiness", "test"),
    }
    assert not index.caveats
    with pytest.raises(UserError, match="No FER2013 table"):
        datasets.load("fer2013", tmp_path, {"source": "csv"})


def test_renamed_test_images_are_not_passed_off_as_the_private_set(tmp_path):
    write_pictures(tmp_path, "train/neutral/0.jpg", "test/neutral/0.jpg")
    index = datasets.load("fer2013", tmp_path)
    assert by_id(index, "split") == {"train/neutral/0": "train", "test/neutral/0": "test"}
    assert "PublicTest" in index.caveats[0]


def test_the_real_images(real_data):
    data = open_dataset({"dataset": "fer2013"}, real_data / "fer2013")
    train, test = (data.table[data.table["split"] == split] for split in ("train", "test"))
    assert [(train["label"] == name).sum() for name in data.index.classes] == [
        3995,
        436,
        4097,
        7215,
        4830,
        3171,
        4965,
    ]
    assert test["key"].isin(train["key"]).sum() == 288
    assert quick_checks(data.index) == []


def write_votes(root, order=range(7)):
    votes = [
        "a.png,4,0,0,1,3,2,0,0,0,0",  # 4 of 9
        ",0,0,0,0,0,0,0,0,0,10",
        "b.png,1,1,1,1,1,0,0,3,2,0",  # 3 of 5
        "c.png,5,5,0,0,0,0,0,0,0,0",
        "d.png,0,9,1,0,0,0,0,0,0,0",
        "e.png,2,0,0,0,0,0,0,0,8,0",
        "f.png,0,0,0,4,0,0,6,0,0,0",
    ]
    write_lines(root / "FERPlus/fer2013new.csv", VOTES_HEADER, *(f"{USAGES[k]},{votes[k]}" for k in order))


def test_ferplus_joins_by_position_and_keeps_majorities(tmp_path):
    write_table(tmp_path / "fer2013.csv")
    write_votes(tmp_path)
    table = datasets.load("ferplus", tmp_path).table
    assert table["label"].tolist() == ["contempt", "happiness", "fear"]
    assert np.array_equal([read_image(Path(path))[..., 0] for path in table["path"]], PIXELS[[2, 4, 6]])


@pytest.mark.parametrize("order", [(0, 2, 3, 4, 5, 6), (6, 5, 4, 3, 2, 1, 0)])
def test_ferplus_refuses_rows_that_do_not_line_up(tmp_path, order):
    write_table(tmp_path / "fer2013.csv")
    write_votes(tmp_path, order)
    with pytest.raises(UserError, match="do not line up"):
        datasets.load("ferplus", tmp_path)


def test_ferplus_cannot_use_image_folders(tmp_path):
    write_pictures(tmp_path, "train/neutral/Training_1.jpg")
    write_votes(tmp_path)
    with pytest.raises(UserError, match="image folders will not do"):
        datasets.load("ferplus", tmp_path)


def test_the_real_votes(real_data, tmp_path, monkeypatch):
    ballots = real_data / "annotations/ferplus/fer2013new.csv"
    (tmp_path / ballots.name).symlink_to(ballots)
    (tmp_path / "fer2013.csv").touch()
    splits = ["train"] * 28_709 + ["validation"] * 3_589 + ["test"] * 3_589
    rows = pd.DataFrame({"id": list(map(str, range(35_887))), "path": str(tmp_path), "split": splits})
    monkeypatch.setattr(fer2013_csv, "exported", lambda _: rows)
    index = datasets.load("ferplus", tmp_path)

    expected = {}
    for number, row in enumerate(csv.DictReader(ballots.read_text().splitlines())):
        votes = Counter({name: int(n) for name, n in list(row.items())[2:] if int(n) > 1})
        for winner, count in votes.most_common(1):
            if count > votes.total() / 2 and winner not in ("unknown", "NF") and row["Image name"]:
                expected[str(number)] = winner
    assert by_id(index, "label") == expected
    assert index.table["split"].value_counts().to_dict() == index.official_counts
