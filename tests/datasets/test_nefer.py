import shutil
from collections import Counter
from pathlib import Path

import evt3
import numpy as np
import pytest

from evbench import datasets, events
from evbench.core.errors import UserError
from evbench.events.head import find_head
from tests.datasets import nefer_layout

SOURCES = ("event_raw", "event_frames", "rgb_frames")
SHARED_COLUMNS = ["id", "label", "subject", "split", "order"]
TRAIN_CSV = "annotations/expected_emotions/train_event.csv"


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    return nefer_layout.build(tmp_path_factory.mktemp("nefer"), SOURCES, events=4000, listed_frames=2)


@pytest.fixture
def root(download, tmp_path):
    return shutil.copytree(download, tmp_path / "nefer")


def load(root, **options):
    return datasets.load("nefer", root, options)


def test_sources_describe_the_same_samples(download):
    indexes = [load(download, source=source) for source in SOURCES]
    assert [(index.media, index.defaults["crop"], index.missing) for index in indexes] == [
        ("events", "head", ()),
        ("tbr", "center", ()),
        ("video", "center", ()),
    ]
    raw, shipped, rgb = (index.table.set_index("id", drop=False) for index in indexes)
    assert raw[SHARED_COLUMNS].equals(shipped[SHARED_COLUMNS])
    assert raw[SHARED_COLUMNS].equals(rgb[SHARED_COLUMNS])
    assert raw.loc["user_03-02", SHARED_COLUMNS].tolist() == ["user_03-02", "Disgust", "user_03", "test", 2]
    assert [
        Path(table.path["user_03-02"]).relative_to(download).as_posix() for table in (raw, shipped, rgb)
    ] == [
        "event_raw/raw/user_03/user03_2022-06-08_12-22-03.raw",
        "event_frames/user_03/user03_2022-06-08_12-22-03_cd",
        "rgb_frames/user_03/GOPR0304",
    ]
    assert rgb[["start", "end", "unit"]].drop_duplicates().to_numpy().tolist() == [[0, 2, "frame"]]
    assert indexes[0].kind == "synthetic"


def test_none_is_a_label(download):
    index = load(download, labels="reported")
    assert (index.labels, len(index.classes)) == ("reported", 8)
    assert index.table.query("label == 'None' and split == 'test'")["id"].tolist() == [
        "user_03-03",
        "user_07-00",
    ]


def test_auto_takes_the_best_source_that_is_there(root):
    assert datasets.load(datasets.make("nefer").for_frames(), root).source == "rgb_frames"
    assert datasets.make("nefer", {"source": "event_raw"}).for_frames().source == "event_raw"
    for source in SOURCES:
        assert load(root).source == source
        shutil.rmtree(root / source)
        with pytest.raises(UserError, match=f"No NEFER ({source}|recordings) under .*miccunifi"):
            load(root, source=source)


def test_untidy_download_reads_the_same(download, root):
    (root / "NEFER/release").mkdir(parents=True)
    for old, new in ("event_frames", "event_videos"), ("rgb_frames", "rgb_videos"), ("annotations", "notes"):
        (root / old).rename(root / "NEFER/release" / new)
    (root / "event_raw-002/raw").mkdir(parents=True)
    (root / "event_raw/raw/user_07").rename(root / "event_raw-002/raw/user_07")
    (root / "NEFER/loop").symlink_to(root)
    (root / "NEFER/release/rgb_videos/user_20/GOPR0100").mkdir(parents=True)  # unlabelled, with a used number
    shutil.copytree(root / "NEFER/release/rgb_videos/user_01", root / "my_crops/user_01")
    shutil.copytree(root / "event_raw", root / "__MACOSX/event_raw")
    for name in "user01_2022-06-08_12-19-00.raw", "user01_2022-06-08_12-20-03.bias":  # an aborted take
        (root / "event_raw/raw/user_01" / name).touch()
    for source in SOURCES:
        index = load(root, source=source)
        assert not index.missing
        assert index.table.drop(columns="path").equals(
            load(download, source=source).table.drop(columns="path")
        )
        assert all(Path(path).exists() and "my_crops" not in path for path in index.table["path"])


def test_absent_clips_and_frames_are_missing(root):
    (root / "event_raw/raw/user_02/user02_2022-06-08_12-21-03.raw").unlink()
    (root / "rgb_frames/user_01/GOPR0100/frame_01.png").unlink()  # an unlisted frame must not slide in
    (root / "rgb_frames/user_01/GOPR0101/frame_04.png").unlink()  # not listed, so not needed
    shutil.rmtree(root / "rgb_frames/user_07/GOPR0736")
    assert load(root).missing == ("user_02-01",)
    assert load(root, source="rgb_frames").missing == ("user_01-00", "user_07-06")
    assert len(load(root).table) == 42


def test_two_copies_of_a_clip_are_refused(root):
    shutil.copytree(root / "event_raw/raw/user_02", root / "again/event_raw/user_02")
    with pytest.raises(UserError, match=r"user02_.* is in both .*again"):
        load(root)


def test_annotation_files_as_people_save_them(download, root):
    rows = (root / TRAIN_CSV).read_text().splitlines()
    saved = [
        "user;clip;path;label",
        *(row.replace(",", "; ").replace("Fear", "fear") for row in rows[::-1]),
        ";;;",
    ]
    (root / TRAIN_CSV).write_bytes("\r\n".join(saved).encode("utf-8-sig"))
    assert load(root).table[SHARED_COLUMNS].equals(load(download).table[SHARED_COLUMNS])


def test_broken_annotations_are_named(root):
    text = (root / TRAIN_CSV).read_text()
    for broken, message in [
        (text[:-30], r"train_event\.csv, line 56: the row is not"),
        (text.replace("Fear", ""), "line 3: the label '' is not one of"),
        (text.replace("Fear", "Anger", 1), "line 4: .* both Anger and Fear"),
        (text.replace("user_05", "user_07"), "user_07 for both training and validation"),
        ("<html></html>", "lists no clips"),
    ]:
        (root / TRAIN_CSV).write_text(broken)
        with pytest.raises(UserError, match=message):
            load(root)
    (root / TRAIN_CSV).unlink()
    with pytest.raises(UserError, match=r"No NEFER annotation file train_event\.csv under"):
        load(root)
    shutil.rmtree(root / "annotations")
    with pytest.raises(UserError, match=r"No NEFER annotations under .* or pass --root"):
        load(root)


def test_recording_crosses_the_wrap_and_holds_a_head(download):
    path = load(download).table["path"][0]
    clip = events.read(path)
    assert (len(clip), clip.width, clip.height) == (4000, 1280, 720)
    assert clip.t[0] < nefer_layout.WRAP_US < clip.t[-1] < clip.t[0] + nefer_layout.DURATION_US
    assert np.array_equal(clip.t, evt3.decode_file(path).t)
    x, y, w, h = find_head(clip)
    assert (x + w / 2, y + h / 2) == pytest.approx(nefer_layout.HEAD_CENTRE, abs=40)


@pytest.mark.parametrize(
    ("labels", "train", "test"),
    [
        ("expected", [60] * 7, [18] * 6 + [17]),
        ("reported", [38, 45, 56, 28, 66, 73, 87, 27], [14, 20, 17, 12, 18, 15, 21, 8]),
    ],
)
def test_real_annotations(real_data, tmp_path, labels, train, test):
    (tmp_path / "annotations").symlink_to(real_data / "annotations/nefer")
    (tmp_path / "rgb_frames/user_01/GOPR0762").mkdir(parents=True)
    (tmp_path / "event_raw").mkdir()
    (tmp_path / "event_raw/user01_2022-06-08_12-20-03.raw").touch()
    index, rgb = load(tmp_path, labels=labels), load(tmp_path, labels=labels, source="rgb_frames").table
    counts = Counter(zip(index.table["split"], index.table["label"], strict=True))
    assert [[counts[split, name] for name in index.classes] for split in ("train", "test")] == [train, test]
    assert index.official_counts == {"train": sum(train), "test": sum(test)}
    assert set(index.table.query("split == 'test'")["subject"]) == {
        f"user_{n:02d}" for n in (3, 7, 17, 19, 27, 28)
    }
    assert set(index.table["id"]) - set(index.missing) == {"user_01-00"}
    assert index.table[SHARED_COLUMNS].equals(rgb[SHARED_COLUMNS])
    assert set(zip(rgb["start"], rgb["end"], strict=True)) == {(0, 51)}
