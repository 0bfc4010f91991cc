import pytest

from evbench import datasets
from evbench.core.errors import UserError
from tests.datasets.pictures import by_id, write_lines, write_pictures

NUMBERS = [*range(300, 312), *range(400, 408)]
RECORDING = "P2E_S1_C1.1"


def frame(number):
    left, right = f'<leftEye x="{number - 200}" y="50"/>', f'<rightEye y="50" x="{number - 190}" />'
    people = [("0014", left + right * (number != 305))] * (302 <= number <= 405)
    people += [("0002", left + right)] * (number >= 405) + [("Unknown", left + right)]
    inside = "".join(f'\n\t<person id="{name}">{eyes}</person>' for name, eyes in people)
    return f'<frame number="{number:08d}">{inside}</frame>'


@pytest.fixture
def root(tmp_path):
    for name in (RECORDING, "P2E_S1_C1.2"):
        path = tmp_path / f"groundtruth/groundtruth/{name}.xml"
        write_lines(path, '<dataset name="P2E_S1_C1">', *map(frame, NUMBERS), "</dataset>")
    write_pictures(
        tmp_path / "P2E_S1" / RECORDING, *(f"{number:08d}.jpg" for number in NUMBERS), "bg_img.txt"
    )
    write_pictures(tmp_path, f"faces/{RECORDING}/0014/00000302.pgm", "P2E_S5/P2E_S5_C1/00000000.jpg")
    return tmp_path


def test_a_clip_is_an_unbroken_run_of_one_person(root):
    index = datasets.load("chokepoint", root)
    assert by_id(index, "subject", "session", "path", "start", "end") == {
        f"{RECORDING}/0014/00000302": ("0014", "P2E_S1", str(root / "P2E_S1" / RECORDING), 2, 12),
        f"{RECORDING}/0014/00000400": ("0014", "P2E_S1", str(root / "P2E_S1" / RECORDING), 12, 18),
    }
    assert not index.missing
    assert "P2E_S1_C1.2" in index.caveats[0]


def test_the_box_holds_the_face_throughout(root):
    # Eyes 10 px apart give faces of 28 px, centred at y = 54 and at x = 107 to 116.
    whole, short = (datasets.load("chokepoint", root, options).table for options in ({}, {"max_frames": 1}))
    assert whole.loc[0, ["x", "y", "w", "h"]].tolist() == [93, 36, 37, 37]
    assert short.loc[0, ["start", "end", "x", "y", "w"]].tolist() == [6, 7, 97, 40, 28]


def test_absent_frames_and_damaged_annotations(root):
    (root / "P2E_S1" / RECORDING / "00000403.jpg").unlink()
    assert datasets.load("chokepoint", root).missing == (f"{RECORDING}/0014/00000400",)
    write_lines(root / f"groundtruth/groundtruth/{RECORDING}.xml", "<dataset><frame")
    with pytest.raises(UserError, match=r"C1\.1\.xml is damaged"):
        datasets.load("chokepoint", root)
    with pytest.raises(UserError, match="archives inside"):
        datasets.load("chokepoint", root / "groundtruth")
