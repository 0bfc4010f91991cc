import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from evbench import datasets
from evbench.datasets.base import Index
from evbench.protocols.audit import audit, shortcut_accuracy
from evbench.protocols.audit_checks import quick_checks
from evbench.report.audit_plots import per_class
from tests.datasets.samples import random_events, write_samples


def write_manifest(root, header, rows):
    (root / "manifest.csv").write_text("\n".join([header, *rows]))
    return root


def test_a_sound_dataset_has_no_problems(cli, tmp_path):
    names = [f"{label}/s{subject}.npy" for label in ("$a$", "[b]") for subject in range(6)]
    root = write_samples(tmp_path / "data", *names, "[b]/s0_again.npy")
    command = ("audit", "--dataset", "folder", "--root", root, "--set", r"subject_pattern=s\d")
    report = cli(*command, "--json", "--out", "out").json
    assert (report["samples"], report["subjects"], report["problems"]) == (13, 6, [])
    assert (report["classes"], report["majority_rate"]) == ({"$a$": 6, "[b]": 7}, 7 / 13)
    assert json.loads((tmp_path / "out/audit.json").read_text()) == report
    on_events = pd.read_csv(tmp_path / "out/audit.csv", index_col="id")["on_events"]
    assert on_events[names].tolist() == [random_events(name)["p"].sum() for name in names]
    assert np.asarray(Image.open(tmp_path / "out/audit.png").convert("L")).std() > 10
    assert {"[b]", "53.8", "found."} <= set(cli(*command).out.split())


def test_every_planted_fault_is_found(cli, tmp_path):
    write_samples(tmp_path, "a.npy", "b.npy", "cut.npy")
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-50])
    (tmp_path / "blank.npy").touch()
    np.savetxt(
        tmp_path / "copy.txt", np.array(random_events("a.npy").tolist()) + np.array([5000, 0, 0, 0]), "%d"
    )
    hot = random_events("hot", 400)
    hot["x"][::2] = hot["y"][::2] = 7
    np.save(tmp_path / "hot.npy", hot)
    rows = [f"{name}.npy,x,s1,train,,," for name in ("a", "cut", "blank", "gone", "hot")]
    rows += ["copy.txt,y,s2,test,,,", "b.npy,x,s1,test,0,100,event", "b.npy,x,s1,test,10,20,us"]
    write_manifest(tmp_path, "path,label,subject,split,start,end,unit", rows)
    report = cli("audit", "--dataset", "manifest", "--root", tmp_path, "--json").json
    assert (report["missing"], list(report["unreadable"])) == (["gone.npy"], ["cut.npy"])
    assert report["empty"] == ["blank.npy", "b.npy@10-20us"]
    assert report["hot_pixels"] == pytest.approx(
        {"samples": 1, "most_in_a_sample": 1, "event_share": 200 / 900}, 0.02
    )
    expected = [
        "1 sample is missing",
        "1 sample is unreadable: cut.npy",
        "2 samples are empty",
        "Hot pixels",
        "no training samples: y",
        "more than one split, which leaks: s1",
        "1 test sample is identical to a training sample, such as copy.txt and a.npy",
        "another subject",
        "another label",
    ]
    assert all(part in problem for part, problem in zip(expected, report["problems"], strict=True))


def test_pictures_are_compared_by_their_pixels(tmp_path):
    write_samples(tmp_path, "train/a/1.png", "train/b/1.png", "test/a/1.bmp", "test/b/1.png")
    Image.open(tmp_path / "train/a/1.png").save(tmp_path / "test/a/1.bmp")
    assert audit(datasets.load("folder", tmp_path)).summary["problems"] == [
        "1 test sample is identical to a training sample, such as test/a/1.bmp and train/a/1.png."
    ]


def test_two_boxes_in_one_picture_are_not_copies(tmp_path):
    write_samples(tmp_path, "a.png", "bad.jpg")
    write_manifest(
        tmp_path, "path,label,x,y,w,h", ["a.png,x,0,0,4,4", "a.png,y,4,0,4,4", "bad.jpg,y,0,0,4,4"]
    )
    [problem] = audit(datasets.load("manifest", tmp_path)).summary["problems"]
    assert problem.startswith("1 sample is unreadable: bad.jpg")


def test_frames_after_the_last_event_belong_to_a_whole_clip(tmp_path):
    write_samples(tmp_path, "a.npy", "b.npy", *(f"v/{number}.png" for number in range(9)))
    write_manifest(tmp_path, "path,video,label", ["a.npy,v,x", "b.npy,v,y"])
    assert audit(datasets.load("manifest", tmp_path)).samples["frames"].tolist() == [9, 9]


def test_length_and_order_that_give_the_label_away(tmp_path):
    write_samples(tmp_path, *(f"{subject}.npy" for subject in range(12)))
    clips = (("a", 0, 10), ("b", 10, 30), ("c", 30, 60))
    rows = [f"{s}.npy,{label},{s},{start},{end},ms" for s in range(12) for label, start, end in clips]
    found = audit(
        datasets.load("manifest", write_manifest(tmp_path, "path,label,subject,start,end,unit", rows))
    )
    assert found.summary["shortcuts"] == {"length": 1.0, "order": 1.0}
    assert [problem[:15] for problem in found.summary["problems"]] == ["Clip length alo", "Recording order"]
    panels = per_class(found)
    assert panels["Seconds"]["seconds"].tolist() == pytest.approx([0.12, 0.24, 0.36])
    assert panels["Events"].sum(axis="columns").tolist() == [12 * 20, 12 * 40, 12 * 60]


def test_a_shortcut_must_hold_for_new_people():
    subject = np.repeat(np.arange(20), 10)
    table = pd.DataFrame(
        {"subject": subject.astype(str), "label": (subject % 2).astype(str), "seconds": subject}
    )
    assert shortcut_accuracy(table, "seconds") <= 0.5


def test_frames_of_a_separate_video_count_the_span(tmp_path):
    write_samples(tmp_path, "a.npy", *(f"v/{number}.png" for number in range(5)))
    write_manifest(
        tmp_path, "path,video,label,start,end,unit", ["a.npy,v,x,1,3,frame", "a.npy,v,y,60,100,ms"]
    )
    samples = audit(datasets.load("manifest", tmp_path, {"fps": 50})).samples
    assert samples[["frames", "seconds"]].values.tolist() == [[2, 0.04], [2, 0.04]]
    assert (samples["on_events"] + samples["off_events"]).tolist() == [80, 80]


@pytest.mark.parametrize(
    ("columns", "counts", "expected"),
    [
        ({}, {"all": 2, "test": 1}, []),
        ({}, {"train": 420}, ["There are 1 train samples, but the official dataset has 420."]),
        ({"subject": ["s01", "S_1"]}, {}, ["look like one: S_1 and s01."]),
        ({"subject": ["s10", "s100"]}, {}, []),
        ({"path": ["/a", "/a"], "start": [0, 4], "end": [5, None]}, {}, ["another split, which leaks: b."]),
        ({"path": ["/a", "/a"], "start": [0, 5], "end": [5, 9]}, {}, ["which may leak: a, b."]),
    ],
)
def test_quick_checks(columns, counts, expected):
    plain = {"id": ["a", "b"], "path": ["/a", "/b"], "label": "x", "split": ["train", "test"]}
    notes = quick_checks(Index(pd.DataFrame(plain | columns), ("x",), "events", "d", official_counts=counts))
    assert all(map(str.endswith, notes, expected))
    assert len(notes) == len(expected)


def test_real_recordings_from_two_cameras(real_data, tmp_path):
    for label, name in (("a", "lab_davis346"), ("b", "face_dvxplorer")):
        (tmp_path / label).mkdir()
        shutil.copy(real_data / "formats" / f"{name}.aedat4", tmp_path / label)
    found = audit(datasets.load("folder", tmp_path))
    assert found.samples["on_events"].tolist() == [72_363, 55_023]
    assert "different sizes: 346x260" in found.summary["problems"][0]


def test_the_order_of_nefer_gives_its_labels_away(real_data):
    files = (real_data / "annotations" / "nefer").rglob("*_event.csv")
    rows = pd.concat(pd.read_csv(file, names=["subject", "clip", "path", "label"]) for file in files)
    clips = rows.drop_duplicates("clip").sort_values("clip", ignore_index=True)
    assert len(clips) == 545
    assert shortcut_accuracy(clips.assign(order=clips.groupby("subject").cumcount()), "order") == 1.0


def test_fer2013_has_288_test_images_in_training(cli, real_data):
    report = cli("audit", "--dataset", "folder", "--root", real_data / "fer2013", "--json").json
    assert report["samples"] == 35_887
    assert any(
        p.startswith("288 test samples are identical to a training sample") for p in report["problems"]
    )
