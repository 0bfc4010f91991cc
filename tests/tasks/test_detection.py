"""`evbench score` on files of boxes and of landmarks."""

import pytest

BOXES = """id,subject,x,y,w,h,score_1,x_1,y_1,w_1,h_1,score_2,x_2,y_2,w_2,h_2
a,ann,0,0,10,10,0.9,0,0,10,10,0.6,0,0,10,9
b,ann,,,,,0.8,5,5,10,10,,,,,
c,bob,20,20,10,10,0.7,20,20,10,6.5,,,,,
d,bob,20,20,10,10,,,,,,,,,,
"""
NAMES = [f"{axis}_{number}" for number in range(1, 6) for axis in "xy"]
POINTS = f"""id,subject,{",".join(NAMES)},{",".join(f"predicted_{name}" for name in NAMES)}
a,ann,0,0,50,0,25,20,5,40,45,40,3,4,53,4,28,24,8,44,48,44
b,bob,0,0,25,0,10,10,5,20,20,20,3,4,28,4,13,14,8,24,23,24
"""


def score(cli, tmp_path, task, text, *more):
    (tmp_path / "p.csv").write_text(text)
    return cli("score", "--task", task, "p.csv", "--json", *more)


def as_excel_saves_it(text):
    header, rows = text.split("\n", 1)
    return f"\ufeffMy model\n{header.upper().replace('_', ' ')}\n{rows}".replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "saved", [str, as_excel_saves_it, lambda text: text.replace("_1", "1").replace(",,", ",NaN,")]
)
def test_metrics_by_hand(cli, tmp_path, saved):
    boxes = score(cli, tmp_path, "detection", saved(BOXES)).json["metrics"]
    assert [boxes[name]["value"] for name in ("ap50", "ap75")] == pytest.approx([1 / 3 + 2 / 9, 1 / 3])
    assert boxes["ap50"]["low"] < boxes["ap50"]["value"] < boxes["ap50"]["high"]
    points = score(cli, tmp_path, "landmarks", saved(POINTS)).json["metrics"]
    assert [points[name]["value"] for name in ("nme", "aligned_nme")] == pytest.approx([0.15, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("task", "text", "message"),
    [
        ("detection", BOXES.replace("0.8,", ","), "line 3: score_1 is empty"),
        ("detection", BOXES.replace("d,bob", "a,bob"), "line 5: this id is on an earlier line"),
        ("detection", BOXES.replace("10,6.5", "10,-1"), "line 4: h_1 is not above 0"),
        ("detection", BOXES.replace("10,6.5", "10,inf"), "line 4: h_1 is far from any picture"),
        ("detection", BOXES.replace("score_2", "sure"), "lacks the column score_2"),
        ("detection", "id,x,y,w,h\na,0,0,5,5\n", "lacks the column score_1"),
        ("detection", "\n".join(BOXES.splitlines()[0:3:2]), "has a face"),
        ("landmarks", POINTS.replace(",48,44", ",48,"), "line 2: predicted_y_5 is empty"),
        ("landmarks", POINTS + "c,bob\n", "line 4: the points are empty"),
        ("landmarks", "id,x_1,y_1\na,0,0\n", "Give 5 or 68"),
    ],
)
def test_bad_files_are_refused(cli, tmp_path, task, text, message):
    assert message in score(cli, tmp_path, task, text).error
