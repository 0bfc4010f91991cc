import shutil
import struct
import sys

import numpy as np
import pytest

from evbench import datasets
from evbench.core.errors import UserError
from evbench.events.geometry import Span
from evbench.events.readers import open_recording
from evbench.events.spans import cut
from tests.datasets.samples import random_events

LABELS = """class,startTime_usec,endTime_usec
8,80010000,80030000
8,80025000,80050000
11,80060000,80070000
"""


def write_ibm(root):
    root.mkdir()
    for split, trial in (("train", "user01_fluorescent_led"), ("test", "user24_led")):
        events = random_events(trial)
        words = np.c_[events["x"] << 17 | events["y"] << 2 | events["p"] << 1 | 1, events["t"] + 80_000_000]
        packet = struct.pack("<HHIIIIII", 1, 1, 8, 4, 0, *[len(events)] * 3) + words.astype("<u4").tobytes()
        header = b"#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: DVS128\r\n#!END-HEADER\r\n"
        (root / f"{trial}.aedat").write_bytes(header + packet)
        (root / f"{trial}_labels.csv").write_text(LABELS)
        (root / f"trials_to_{split}.txt").write_text(f"{trial}.aedat\r\n\r\n")
    return root


def write_repack(root, users=1):
    """Each clip is x, y, polarity and milliseconds. tonic takes a split of 100 files as downloaded."""
    for folder, first in (("ibmGestureTrain", 1), ("ibmGestureTest", 24)):
        for user in range(first, first + users):
            (trial := root / folder / f"user{user:02d}_led").mkdir(parents=True)
            for label in range(11):
                events = random_events((user, label), 50)
                np.save(
                    trial / f"{label}.npy", np.c_[events["x"], events["y"], events["p"], np.arange(50) * 2.5]
                )
        (root / f"{folder}.tar.gz").touch()
    return root


def test_ibm_windows_are_on_the_stored_clock_and_may_overlap(tmp_path):
    write_ibm(tmp_path / "DvsGesture")
    index = datasets.load("dvs-gesture", tmp_path)
    table = index.table
    assert table["label"].tolist() == ["arm roll", "arm roll", "other"] * 2
    assert table[["subject", "session", "split"]].drop_duplicates().values.tolist() == [
        ["user01", "fluorescent_led", "train"],
        ["user24", "led", "test"],
    ]
    spans = [Span(*row) for row in table[["start", "end", "unit"]].values[:2]]
    clips = dict(cut(open_recording(table["path"][0], index.sensor), spans))
    events = random_events("user01_fluorescent_led")
    assert clips[1].x.tolist() == events["x"][(events["t"] >= 25_000) & (events["t"] < 50_000)].tolist()


def test_the_distributions_have_their_own_names(tmp_path):
    write_ibm(tmp_path / "DvsGesture")
    write_repack(tmp_path / "DVSGesture2")
    ibm, repack = (datasets.load("dvs-gesture", tmp_path, options) for options in ({}, {"source": "tonic"}))
    assert (ibm.name, ibm.source) == ("dvs-gesture", "ibm")
    assert (repack.name, repack.source) == ("dvs-gesture-tonic", "tonic")
    row = repack.table.set_index("id").loc["user24_led/10"]
    assert (row["label"], row["split"], row["subject"]) == ("other", "test", "user24")
    assert open_recording(row["path"], repack.sensor, repack.time_unit).load().t[:2].tolist() == [0, 2500]


def test_an_incomplete_download(tmp_path):
    with pytest.raises(UserError, match="No DVS128 Gesture under"):
        datasets.load("dvs-gesture", tmp_path)
    root = write_ibm(tmp_path / "DvsGesture")
    (root / "user24_led.aedat").unlink()
    assert datasets.load("dvs-gesture", root).missing == ("user24_led-00", "user24_led-01", "user24_led-02")
    (root / "user24_led_labels.csv").write_text(LABELS.replace("11,", "12,"))
    with pytest.raises(UserError, match=r"line 4.*1 to 11"):
        datasets.load("dvs-gesture", root)
    (root / "trials_to_test.txt").unlink()
    with pytest.raises(UserError, match=r"No trials_to_test\.txt"):
        datasets.load("dvs-gesture", root)


def test_a_real_label_file(tmp_path, real_data):
    root = write_ibm(tmp_path / "DvsGesture")
    shutil.copy(
        real_data / "annotations/dvs_gesture/user01_natural_labels.csv", root / "user24_led_labels.csv"
    )
    clips = datasets.load("dvs-gesture", root).table.query("split == 'test'")
    assert len(clips) == 12
    assert clips[["label", "start"]].values[3].tolist() == ["right arm anticlockwise", 87_200_306]


@pytest.fixture
def tonic(monkeypatch):
    tonic = pytest.importorskip("tonic")

    def offline(self):
        raise OSError("no connection")

    monkeypatch.setattr(tonic.Dataset, "download", offline)
    return tonic


def test_tonic_samples_are_exported_once_and_again_when_they_change(tonic, tmp_path, monkeypatch):
    root = write_repack(tmp_path / "DVSGesture", users=10)
    np.save(root / "ibmGestureTest/user24_led/3.npy", np.array([[5, 6, 1, 1.5], [7, 8, 0, 2.0]]))
    index = datasets.load("tonic:dvsgesture", tmp_path)
    row = index.table.set_index("id").loc["ibmGestureTest/user24_led/3.npy"]
    assert (row["label"], row["split"], row["subject"]) == ("Right arm cw", "test", "user24")
    assert (index.name, index.sensor, len(index.table)) == ("tonic:DVSGesture", (128, 128), 220)
    events = open_recording(row["path"], index.sensor, index.time_unit).load()
    assert [column.tolist() for column in events.columns] == [[1500, 2000], [5, 7], [6, 8], [True, False]]

    with monkeypatch.context() as patch:
        patch.delattr(tonic.datasets.DVSGesture, "__getitem__")
        assert datasets.load("tonic:DVSGesture", root).table.equals(index.table)
    (root / "ibmGestureTest/user24_led/3.npy").write_bytes(b"cut")
    with pytest.raises(UserError, match=r"tonic cannot read .*user24_led/3\.npy"):
        datasets.load("tonic:DVSGesture", tmp_path)


def test_tonic_refusals(tonic, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="Choose from: ASLDVS"):
        datasets.load("tonic:DSEC", tmp_path)
    with pytest.raises(UserError, match=r"cannot download.*no connection"):
        datasets.load("tonic:NMNIST", tmp_path)
    with pytest.raises(UserError, match="put its archive in"):
        datasets.load("tonic:DVSLip", tmp_path)
    monkeypatch.setitem(sys.modules, "tonic", None)
    with pytest.raises(UserError, match="`tonic` extra"):
        datasets.load("tonic:NMNIST", tmp_path)


def test_a_tonic_set_without_a_split_or_a_sensor_size(tonic, tmp_path, monkeypatch):
    monkeypatch.setattr(tonic.datasets.NCALTECH101, "_check_exists", lambda self: True)
    for label, far in (("ant", 40), ("bass", 90)):
        (folder := tmp_path / "NCALTECH101" / "Caltech101" / label).mkdir(parents=True)
        (folder / "image_0001.bin").write_bytes(bytes([0, 0, 128, 0, 1, far, 100 - far, 0, 0, 9]))
    index = datasets.load("tonic:NCALTECH101", tmp_path)
    assert (index.classes, index.sensor, "split" in index.table) == (("ant", "bass"), (91, 61), False)
