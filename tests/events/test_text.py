import re
from decimal import Decimal

import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.events.readers import is_event_file, open_recording, text
from evbench.events.readers.text_layout import find_layout

_random = np.random.default_rng(0)
T = np.sort(_random.integers(0, 3_000_000, 300)).tolist()
X, Y, P = (_random.integers(0, high, 300).tolist() for high in (346, 260, 2))


def rows(pattern):
    return "".join(
        pattern.format(
            s=f"{t / 1e6:.6f}", ms=f"{t / 1e3:.3f}", us=t, x=x, y=y, p=p, on=bool(p), sign=2 * p - 1
        )
        + "\n"
        for t, x, y, p in zip(T, X, Y, P, strict=True)
    )


SAVED = {
    "seconds": rows("{s} {x} {y} {p}"),
    "microseconds": rows("{us},{x},{y},{sign}"),
    "metavision order": rows("{x},{y},{p},{us}"),
    "tonic order": rows("{x}\t{y}\t{us}\t{p}"),
    "aligned": rows("  {s:>12} {x:>5} {y:>5} {p}  "),
    "header order": "Polarity,Y,note,X,Timestamp\n" + rows("{on},{y},é,{x},{us}"),
    "a note with spaces": "t,x,note,y,p\n" + rows("{us},{x},a b c,{y},{p}"),
    "rows and columns": "t,row,col,p\n" + rows("{us},{y},{x},{p}"),
    "addresses": "t,y_addr,x_addr,p\n" + rows("{us},{y},{x},{p}"),
    "unit in header": "t [ms] x y p\n" + rows("{ms} {x} {y} {p}"),
    "numpy header": "# t x y p\n" + rows("{s},{x}.0,{y}.0,{p}.0"),
    "decimal commas": "sep=;\nt;x;y;p;;\n" + rows("{s};{x};{y};{p};;").replace(".", ","),
    "decimal commas and spaces": rows("{s} {x} {y} {p}").replace(".", ","),
    "quoted": rows('"{s}","{x}","{y}","{p}"').replace(".", ","),
    "title and comments": "Müller's run 3\n\n" + rows("{s} {x} {y} {p}\n\n# pause"),
    "words": "t,x,y,p\n" + rows("{us},{x},{y},{on}").replace("True", "ON").replace("False", "OFF"),
    "bom": rows("{s} {x} {y} {p}\r").encode("utf-8-sig"),
    "utf-16": rows("{s}\t{x}\t{y}\t{p}\r").encode("utf-16"),
    "cp1252": ("t (µs),x,y,p\n" + rows("{us},{x},{y},{p}")).encode("cp1252"),
    "cr": rows("{s} {x} {y} {p}").replace("\n", "\r"),
}


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 3000)

    def save(content):
        (tmp_path / "events.txt").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "events.txt"

    return save


@pytest.mark.parametrize("how", SAVED)
def test_events_read_the_same_however_they_were_saved(save, how):
    events = open_recording(save(SAVED[how])).load()
    assert [column.tolist() for column in events.columns] == [T, X, Y, P]


@pytest.mark.parametrize("how", sorted(SAVED.keys() - {"title and comments", "quoted"}))
def test_plain_rows_need_no_careful_parser(save, how, monkeypatch):
    monkeypatch.delattr(text.TextFile, "_parse_carefully")
    assert len(open_recording(save(SAVED[how])).load()) == len(T)


def parsed(cell, field=0):
    row = ["1", "2", "3", "1"]
    row[field] = cell
    found = text._parse_quickly(",".join(row), find_layout(["t,x,y,p", "0.5,1,1,1"]))
    return found and found[0][field][0].item()


def test_the_kernel_reads_numbers_as_python_does():
    rng = np.random.default_rng(1)
    for value in rng.standard_normal(300) * 10.0 ** rng.integers(-9, 12, 300):
        for cell in (f"{value:.18e}", f"{value:+.3E}", f"{value:.9f}", repr(float(value))):
            assert parsed(cell) == pytest.approx(float(cell), rel=5e-16, abs=0), cell
    for cell in ("0", "-7", "+012", "1605537493718345123", "9223372036854775799"):
        assert parsed(cell) == int(cell)


def test_the_kernel_takes_nothing_that_python_would_not():
    rng = np.random.default_rng(2)
    cells = {"".join(rng.choice(list('0159.+-e "on'), rng.integers(0, 6))) for _ in range(4000)}
    for cell in [*sorted(cells), "9223372036854775808", "1e999", "1" * 30, "1\0", "truer"]:
        for field in (0, 3):
            if (value := parsed(cell, field)) is not None:
                bare = re.sub(r'^"(.*)"$', r"\1", cell.strip())
                assert value == pytest.approx(1 if (bare, field) == ("on", 3) else float(bare)), cell


@pytest.mark.parametrize("line", ["346 260", "%geometry:346,260"])
def test_a_line_with_the_sensor_size(save, line):
    assert open_recording(save(f"{line}\n0.000010 1 2 1\n")).sensor == (346, 260)


@pytest.mark.parametrize("time", ["1605537493.718345", "1605537493718345", "1605537493718345123"])
@pytest.mark.parametrize("comment", ["", "# read cell by cell\n"])
def test_times_since_1970_keep_their_microseconds(save, time, comment):
    assert open_recording(save(f"{time} 1 2 1\n{comment}")).load().t.tolist() == [1605537493718345]


def test_an_open_unit_is_asked_for(save):
    path = save("10.5 1 2 1\n250.25 3 4 0\n")
    with pytest.raises(UserError, match="time_unit"):
        open_recording(path).load()
    assert open_recording(path, time_unit="ms").load().t.tolist() == [10_500, 250_250]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAVED["seconds"] + "3.1 5", "line 301.*expected 4 cells but found 2"),
        (SAVED["seconds"] + "3.1 5 6 1 9\n", "line 301.*found 5"),
        (SAVED["seconds"] + "3.1 5 6 1\0\0\n", "line 301.*not a number"),
        ("0.1 5 n/a 1\n" + SAVED["seconds"], "line 1: y is 'n/a'"),
        ("#DIV/0!,5,6,1\n" + SAVED["microseconds"], "line 1: t is '#DIV/0!'"),
        ("t,x,y,p\n0,5,1,2,1\n", "line 2.*found 5"),
        ("t;x;y;p\n1.234;1;2;1\n", "line 2.*1234 or 1.234"),
        ("t,Zeile,Spalte,p\n" + SAVED["microseconds"], "which columns are t, x, y and p"),
        ("t,x,y\n" + rows("{us},{x},{y}"), "It needs all four"),
        (rows("1.70000E+15,{x},{y},{p}"), "lost their last digits"),
        ("t,x,y,p\ninf,1,2,1\n", "line 2: t is 'inf'"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_row_is_named(save, content, message):
    with pytest.raises(UserError, match=message):
        open_recording(save(content)).load()


@pytest.mark.parametrize(
    "content",
    [
        "Recorded on 2 May\n",
        "path,label,x,y\na,b,1,2\n",
        "10,20,64,64\n",
        "t,y,x,sign\n5,2,3,1\n",
        "0.1\n0.2\n",
    ],
)
def test_other_text_is_no_event_file(save, content):
    assert not is_event_file(save(content))


def test_a_real_file_in_seconds(real_data):
    path = real_data / "formats" / "slider_depth.txt"
    cells = [line.split() for line in path.read_text().splitlines()]
    events = open_recording(path).load()
    assert np.abs(events.t - [float(Decimal(row[0]) * 10**6) for row in cells]).max() <= 0.5
    assert np.c_[events.x, events.y, events.p].tolist() == [list(map(int, row[1:])) for row in cells]
    assert (len(events), events.width, events.height) == (50_000, 240, 180)
