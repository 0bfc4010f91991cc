"""Corrected annotation files, read back through a manifest's `boxes` column."""

import numpy as np
import pytest

from evbench import datasets
from evbench.core.errors import UserError
from evbench.datasets.annotations import read_boxes
from evbench.events.video import write_video
from tests.datasets.samples import random_events

CSV = "frame,x,y,w,h\n0,10,20,30,40\n1,,,,\n2,1,1,5,5\n2,100.5,20,30,40\n"
IMAGES = """<annotations><version>1.1</version>
<image id="0" name="a"><box label="face" xtl="10" ytl="20" xbr="40" ybr="60"/></image>
<image id="1" name="b"><box label="hand" xtl="0" ytl="0" xbr="99" ybr="99"/></image>
<image id="2" name="c"><box label="Face" xtl="100.5" ytl="20" xbr="130.5" ybr="60"/></image>
</annotations>"""
TRACKS = """<annotations><version>1.1</version><track id="7" label="head">
<box frame="0" outside="0" keyframe="1" xtl="10" ytl="20" xbr="40" ybr="60"/>
<box frame="1" outside="1" keyframe="1" xtl="10" ytl="20" xbr="40" ybr="60"/>
<box frame="2" outside="0" keyframe="1" xtl="100.5" ytl="20" xbr="130.5" ybr="60"/>
</track></annotations>"""


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", CSV.encode()),
        ("a.csv", CSV.upper().replace(",", ";").replace(".", ",").encode("utf-16")),
        ("a.xml", IMAGES.encode("utf-8-sig")),
        ("a.XML", TRACKS.encode("utf-16")),
    ],
)
def test_every_form_gives_the_same_boxes(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    frames, boxes = read_boxes(tmp_path / name)
    assert frames.tolist() == [0, 2]
    assert boxes.tolist() == [[10, 20, 30, 40], [100.5, 20, 30, 40]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]>' + IMAGES, "DOCTYPE"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY x SYSTEM "beside.txt">]>' + IMAGES, "DOCTYPE"),
        ("a.xml", IMAGES[:-20], "not valid XML"),
        ("a.xml", "<annotation><object/></annotation>", "not CVAT's XML"),
        ("a.xml", "<annotations><meta><project/></meta></annotations>", "whole project"),
        ("a.xml", IMAGES.replace('"10"', '"ten"'), "line 2: a box needs"),
        ("a.xml", IMAGES.replace("ace", "oot"), "none of them face"),
        ("a.xml", "<annotations/>", "holds no box"),
        ("a.zip", "PK", "Unpack it"),
        ("a.csv", CSV + "3,1,1,,9\n", "line 6: a value is missing"),
        ("a.csv", CSV + "3,0.1,0.1,0.5,0.5\n", "line 6: the box is under 2 pixels"),
        ("a.csv", CSV + "3.5,1,1,9,9\n", "line 6: the frame is not a whole number"),
    ],
)
def test_bad_files_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=message):
        read_boxes(tmp_path / name)


@pytest.mark.parametrize(
    ("path", "spans"),
    [
        ("a.npy", [",0.03,s", "70,,ms", "0.04,0.045,s"]),
        ("a.npy", ["0,60,event", "140,,event", "80,90,event"]),
        ("a.mkv", ["0,3,frame", "7,,frame", "4,5,frame"]),
    ],
)
def test_each_span_gets_the_crop_of_its_own_time(tmp_path, path, spans):
    events = random_events(0)
    events["t"] += 5_000_000
    np.save(tmp_path / "a.npy", events)
    write_video(tmp_path / "a.mkv", np.zeros((10, 8, 8, 1), np.uint8), 100)
    (tmp_path / "a.xml").write_text(TRACKS)
    rows = [f"{path},class {number},a.xml,{span}" for number, span in enumerate(spans)]
    (tmp_path / "manifest.csv").write_text("\n".join(["path,label,boxes,start,end,unit", *rows]))
    index = datasets.load("manifest", tmp_path, {"time_unit": "us"})
    assert index.table[["x", "y", "w", "h"]].to_numpy().tolist() == [
        [1, 16, 48, 48],
        [92, 16, 48, 48],
        [1, 16, 48, 48],
    ]
    assert index.defaults["crop"] == "box"
    assert "1 of 3 samples have no box" in index.caveats[-1]
