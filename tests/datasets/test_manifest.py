import shutil
import unicodedata

import numpy as np
import pandas as pd
import pytest

from evbench import datasets
from evbench.core.errors import UserError
from evbench.events.geometry import Span
from evbench.events.readers import open_recording
from evbench.events.spans import cut
from tests.datasets.samples import write_samples


@pytest.fixture
def load(tmp_path):
    write_samples(
        tmp_path, "a.npy", "b.npy", "c.png", "frames/1.png", unicodedata.normalize("NFD", "Zoé/é.npy")
    )

    def load(text, name="manifest", **options):
        (tmp_path / "Clips.CSV").write_text(text.replace("|", "\n"), encoding="utf-8")
        return datasets.load(name, tmp_path, options)

    return load


def test_every_column(load, tmp_path):
    index = load(
        "path,label,subject,session,split,fold,start,end,unit,video,x,y,w,h,notes|"
        "a.npy,None,007,NA,Train,1,0.04,0.0615,Seconds,frames,-2,3,10,12.0,x|"
        "a.npy,NA,007,NA,train,1,3,,frames,frames,0,0,8,8,|"
        "b.npy,NA,8,NA,VAL,2,,,,frames,0,0,8,8,"
    )
    assert index.table.drop(columns=["path", "video", "order"]).astype(object).values.tolist() == [
        ["a.npy@40000-61500us", "None", "007", "NA", "train", 1, 40_000, 61_500, "us", -2, 3, 10, 12],
        ["a.npy@3-frame", "NA", "007", "NA", "train", 1, 3, pd.NA, "frame", 0, 0, 8, 8],
        ["b.npy", "NA", "8", "NA", "validation", 2, pd.NA, pd.NA, "us", 0, 0, 8, 8],
    ]
    assert set(index.table["video"]) == {str(tmp_path / "frames")}
    assert (index.media, index.defaults, index.classes) == ("events+video", {"crop": "box"}, ("NA", "None"))


def test_paths_and_ids_do_not_depend_on_the_system(load, tmp_path, tmp_path_factory):
    clean = load("path,label,start,end,unit|Zoé/é.npy,x,0.5,1,s|a.npy,y,,,")
    typed = load(f"Path;Label;Start;End;Unit;Subject|.\\zoé\\É.NPY;x;500;1000;ms;|{tmp_path}/a.npy;y;;;;")
    pd.testing.assert_frame_equal(clean.table, typed.table)
    assert (clean.table["id"].tolist(), clean.missing) == (["Zoé/é.npy@500000-1000000us", "a.npy"], ())
    elsewhere = tmp_path_factory.mktemp("lists") / "list.csv"
    elsewhere.write_text(f"path,label\n{tmp_path}/a.npy,x\n{tmp_path}/b.npy,y\n")
    assert datasets.load("manifest", elsewhere).table["id"].tolist() == ["a.npy", "b.npy"]


def test_spellings_are_one_class_and_one_person(load):
    index = load("path,label,subject|a.npy,big smile,S 1|b.npy,Big  Smile,s1|c.npy,big smile,s1|d.npy,sad,s2")
    assert index.classes == ("big smile", "sad")
    assert index.table["subject"].tolist() == ["s1", "s1", "s1", "s2"]
    assert len(index.caveats) == 2
    assert index.missing == ("c.npy", "d.npy")


def test_two_boxes_in_one_picture_are_two_samples(load):
    index = load("path,label,x,y,w,h|c.png,x,0,0,4,4|c.png,y,4,0,4,4")
    assert index.table["id"].tolist() == ["c.png@4x4+0+0", "c.png@4x4+4+0"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label", "lists no samples"),
        ("path,label|a.npy,x|b.npy,X", "only the class"),
        ("path,label|a.npy,x|b.npy,", "line 3: label is missing"),
        ("path,label|a.npy,x|./a.npy,y", "line 3: a.npy is already on line 2"),
        ("id,path,label|1,a.npy,x|1,b.npy,y", "line 3: 1 is already on line 2"),
        ("path,label|d/a.npy,x|d/b.npy,y", "line 2.*does not exist.*relative"),
        ("path,label|a.npy,x|c.png,y", "one kind"),
        ("path,label,video|a.npy,x,c.png|b.npy,y,c.png", "video holds image"),
        ("path,label,subject|a.npy,x,s|b.npy,y,", "line 3: subject is missing"),
        ("path,label,Subject ID|a.npy,x,s|b.npy,y,t", "Rename it to subject"),
        ("path,label,start_s|a.npy,x,1|b.npy,y,2", "Rename it to start"),
        ("path,label,split|a.npy,x,train|b.npy,y,tset", "line 3: split is 'tset'"),
        ("path,label,fold|a.npy,x,1.5|b.npy,y,2", "line 2: fold is '1.5'"),
        ("path,label,start,end|a.npy,x,0,5|b.npy,y,0,5", "line 2: unit is missing"),
        ("path,label,start,end,unit|a.npy,x,0.5,2,us", "line 2: start is '0.5'.*whole"),
        ("path,label,start,end,unit|a.npy,x,5,5,s", "line 2: end is '5'"),
        ("path,label,start,end,unit|a.npy,x,-1,5,s", "line 2: start is '-1'"),
        ("path,label,start,end,unit|a.npy,x,0,1e15,s", "too large"),
        ("path,label,x,y|a.npy,x,1,1", "w is missing"),
        ("path,label,x,y,w,h|a.npy,x,0.1,0.1,0.5,0.5", "in pixels"),
    ],
)
def test_a_doubtful_manifest_is_refused(load, text, message):
    with pytest.raises(UserError, match=message):
        load(text)


def test_several_tables_need_a_choice(load, tmp_path):
    (tmp_path / "other.csv").touch()
    with pytest.raises(UserError, match="several tables"):
        load("path,label|a.npy,x|b.npy,y")
    (tmp_path / "Clips.CSV").rename(tmp_path / "manifest.csv")
    assert len(datasets.load("manifest", tmp_path).table) == 2


def test_the_real_face_videos(real_data):
    index = datasets.load("manifest", real_data / "face_videos")
    table = index.table
    assert (index.media, len(table), table["subject"].nunique(), len(index.classes)) == ("video", 240, 10, 6)
    assert set(table["end"] - table["start"]) == {36}


GESTURES = "path,label,subject|a.npy,OK,s|b.npy,kill,t|c.npy,Other,|Zoé/é.npy,love,t"


def test_sged_has_two_label_sets_and_drops_other(load):
    emotions, gestures = load(GESTURES, "sged"), load(GESTURES, "sged", labels="gestures")
    assert emotions.table["label"].tolist() == ["neutral", "negative", "positive"]
    assert gestures.table["label"].tolist() == ["ok", "kill", "love"]
    assert (emotions.labels, gestures.labels, emotions.missing) == ("emotions", "gestures", ())
    assert {score.labels for score in datasets.make("sged").reported} == {emotions.labels}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label|a.npy,ok", "lacks subject"),
        ("path,label,subject|a.npy,ok,|b.npy,no,", "names no subjects"),
        ("path,label,subject,features|a.npy,ok,s,f.npy|b.npy,no,t,f.npy", "line 3: another clip"),
        ("path,label,subject|a.npy,wave,s", "line 2: label is 'wave'.*hello"),
        ("path,label,subject,features|a.npy,ok,s,f.npy|b.npy,no,t,", "line 3: features is missing"),
        ("path,label,subject,features|a.npy,ok,s,f.npy|b.npy,no,t,a.npy", "a.npy holds.*N x 2 x 1000"),
        ("path,label,subject,features|a.npy,ok,s,f.npy|b.npy,no,t,pickle.npy", "not a whole .npy array"),
    ],
)
def test_sged_refusals(load, tmp_path, text, message):
    np.save(tmp_path / "f.npy", np.zeros((3, 2, 1000), np.float32))
    np.save(tmp_path / "pickle.npy", {"idx": 1})
    with pytest.raises(UserError, match=message):
        load(text, "sged")


def test_sged_on_a_real_davis346_recording(load, real_data, tmp_path):
    shutil.copy(real_data / "formats" / "lab_davis346.aedat4", tmp_path / "r.aedat4")
    index = load(
        "path,label,subject,start,end,unit|r.aedat4,ok,s,0,500,event|r.aedat4,no,s,1,2,frame", "sged"
    )
    recording = open_recording(index.table["path"][0])
    clips = dict(cut(recording, [Span(*row) for row in index.table[["start", "end", "unit"]].values]))
    assert (index.media, len(clips[0])) == ("events+video", 500)
    assert [clips[1].start_us, clips[1].end_us] == recording.frame_times_us[1:3]
