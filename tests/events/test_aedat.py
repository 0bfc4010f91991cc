import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.events import Span, cut, open_recording, read
from evbench.events.readers import aedat2 as aedat2_module
from evbench.events.video import cut_video, media_of, read_video
from tests.events.aedat_files import aedat2, aedat3, aedat4


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "recording.bin").write_bytes(data)
        return tmp_path / "recording.bin"

    return save


def rows(events):
    return np.stack(events.columns, axis=1).tolist()


@pytest.mark.parametrize("chip", ["ch.unizh.ini.jaer.chip.retina.DVS128", None])
def test_dvs128_addresses(saved, chip):
    events = read(saved(aedat2([5 << 8 | 3 << 1, 0x8000, 127 << 8 | 127 << 1 | 1], [10, 11, 12], chip)))
    assert (events.width, events.height) == (128, 128)
    assert rows(events) == [[10, 124, 122, 1], [12, 0, 0, 0]]


def test_davis_addresses_even_when_the_first_looks_like_a_comment(saved):
    looks_like_comment = 140 << 22 | 160 << 12
    assert looks_like_comment.to_bytes(4).startswith(b"#\n")
    words = [looks_like_comment, 1 << 31 | 77, 1 << 10, 345 << 12 | 1 << 11]
    events = read(saved(aedat2(words, [1, 2, 3, 4])))
    assert (events.width, events.height) == (346, 260)
    assert rows(events) == [[1, 160, 119, 0], [4, 345, 259, 1]]


def test_an_unnamed_or_foreign_chip_is_not_guessed(saved):
    path = saved(aedat2([9 << 22], [1], None))
    with pytest.raises(UserError, match="sensor size"):
        read(path)
    assert read(path, sensor=(240, 180)).y.tolist() == [170]
    with pytest.raises(UserError, match="CochleaAMS1c"):
        read(saved(aedat2([1], [1], "ch.unizh.CochleaAMS1c")))


@pytest.mark.parametrize("wrap", [2**31, 2**32])
def test_aedat2_time_goes_on_past_its_wrap(saved, monkeypatch, wrap):
    monkeypatch.setattr(aedat2_module, "_BLOCK_BYTES", 32)
    t = wrap + np.arange(-6, 14) * 1000
    assert read(saved(aedat2([0] * 20, t % wrap))).t.tolist() == t.tolist()


def test_aedat3_keeps_valid_polarity_events(saved):
    packets = [
        (1, 0, [(5, 1, 2, 1, 1), (6, 9, 9, 1, 0)]),
        (0, 0, [(7, 3, 3, 0, 1)]),
        (1, 1, [(8, 127, 100, 0, 1)]),
    ]
    events = read(saved(aedat3(packets)))
    assert (events.width, events.height) == (128, 128)
    assert rows(events) == [[5, 1, 2, 1], [2**31 + 8, 127, 100, 0]]


def test_aedat4_frames_are_rgb_and_share_the_clock_of_the_events(saved):
    blue = np.full((6, 8, 3), [255, 0, 0], np.uint8)
    frames = [(90, blue, 0, 0), (200, blue[:2, :3], 4, 1), (300, blue, 0, 0)]
    path = saved(aedat4([(100, 1, 2, True), (250, 7, 5, False), (400, 0, 0, True)], frames))
    assert media_of(path) == "events+video"
    assert rows(read(path)) == [[100, 1, 2, 1], [250, 7, 5, 0], [400, 0, 0, 1]]
    video = read_video(path)
    assert video.frames[0, 0, 0].tolist() == [0, 0, 255]
    assert np.argwhere(video.frames[1, ..., 2])[[0, -1]].tolist() == [[1, 4], [2, 6]]
    spans = [Span(1, 2, "frame"), Span(0, 150), Span(1, 3, "event")]
    videos, clips = dict(cut_video(path, spans)), dict(cut(open_recording(path), spans))
    assert [videos[k].t_us.tolist() for k in range(3)] == [[200], [90, 200], [300]]
    assert all((videos[k].start_us, videos[k].end_us) == (clips[k].start_us, clips[k].end_us) for k in clips)


def test_aedat4_without_frames(saved):
    path = saved(aedat4([(100, 1, 2, True)]))
    assert media_of(path) == "events"
    with pytest.raises(UserError, match="no frames"):
        read_video(path)


@pytest.mark.parametrize(
    "data",
    [aedat2([0, 0], [1, 2]), aedat3([(1, 0, [(5, 1, 2, 1, 1)])]), aedat4([(1, 1, 1, True)] * 2)],
    ids=["2", "3", "4"],
)
def test_a_cut_file_is_refused(saved, data):
    for length in (len(data) - 3, 20):
        with pytest.raises(UserError, match="cut or damaged"):
            read(saved(data[:length]))


def test_a_real_aedat4_cut_between_packets_is_refused(saved, real_data):
    data = (real_data / "formats" / "road_davis346.aedat4").read_bytes()
    first = 18 + int.from_bytes(data[14:18], "little")
    second = first + 8 + int.from_bytes(data[first + 4 : first + 8], "little")
    with pytest.raises(UserError, match="cut or damaged"):
        read(saved(data[:second]))


def test_a_real_davis240_picture_is_upright(real_data):
    events = read(real_data / "formats" / "boxes_davis240.aedat")
    left = events[:25_000]
    left = left[(left.x > 30) & (left.x < 45)]  # only the lower box of the stack reaches this far
    assert np.median(left.y) > 120


def test_a_real_dvs128_header_decides_the_layout(saved, real_data):
    header = (real_data / "formats" / "header_dvs128.aedat").read_bytes().partition(b"$")[0]
    assert rows(read(saved(header + bytes([0, 0, 5, 6, 0, 0, 0, 9])))) == [[9, 124, 122, 1]]
