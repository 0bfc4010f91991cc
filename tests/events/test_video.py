from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from evbench.core.errors import UserError
from evbench.events import Span, movie, video
from evbench.events.video import cut_video, frame_times_us, media_of, read_video, write_video


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def encode(path, count=48, times_ms=None, codec="libx264", rotation=0, options=None, **container_options):
    """Frame k has grey level 20 + 4k, with a white patch at the top left."""
    with av.open(str(path), "w", options=container_options) as container:
        stream = container.add_stream(codec, 25, options={"g": "10", "bf": "2"} | (options or {}))
        stream.codec_context.width, stream.codec_context.height, stream.codec_context.pix_fmt = (
            64,
            48,
            "yuv420p",
        )
        if times_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for k in range(count):
            picture = np.full((48, 64, 3), 20 + 4 * k, np.uint8)
            picture[:16, :16] = 255
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts = times_ms[k] if times_ms else k
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def numbers(clip):
    return np.rint((clip.frames[:, 28:, 28:].mean(axis=(1, 2, 3)) - 19.5) / 4).astype(int).tolist()


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {}),
        ("a.mp4", "libx264", {"x264-params": "open-gop=1:scenecut=0:b-adapt=0"}),
        ("a.mkv", "libx264", {}),
        ("a.avi", "libx264", {}),
        ("a.ts", "libx264", {}),
        ("a.avi", "mpeg4", {"qmax": "2"}),
        ("é: 顔.mov", "mpeg4", {"qmax": "2"}),
    ],
)
def test_a_span_gives_its_own_frames(tmp_path, name, codec, options):
    path = encode(tmp_path / name, codec=codec, options=options)
    assert media_of(path) == "video"
    assert numbers(read_video(path)) == list(range(48))
    for start in (0, 9, 10, 19, 31, 45):
        clip = read_video(path, Span(start, start + 3, "frame"))
        assert numbers(clip) == [start, start + 1, start + 2]
        assert (clip.start_us, clip.end_us) == (start * 40_000, (start + 3) * 40_000)


def test_overlapping_spans_in_any_order(tmp_path):
    spans = [Span(44, None, "frame"), Span(30_000, 130_000), Span(None, 3, "frame")]
    clips = dict(cut_video(encode(tmp_path / "a.mp4"), spans))
    assert [numbers(clips[k]) for k in range(3)] == [[44, 45, 46, 47], [1, 2, 3], [0, 1, 2]]
    assert (clips[1].start_us, clips[1].end_us) == (30_000, 130_000)


def test_a_late_span_starts_at_its_key_frame(tmp_path, monkeypatch):
    path = encode(tmp_path / "a.mp4")
    skipped = []
    real = movie.islice
    monkeypatch.setattr(movie, "islice", lambda items, *at: skipped.append(at[0]) or real(items, *at))
    assert numbers(read_video(path, Span(46, 48, "frame"))) == [46, 47]
    assert skipped[0] > 36


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_frame_rate_keeps_true_times(tmp_path, name):
    times_ms = [0, 10, 50, 60, 300, 310, 700, 740]
    path = encode(tmp_path / name, 8, times_ms, options={"bf": "0"})
    assert frame_times_us(path).tolist() == [1000 * t for t in times_ms]
    assert numbers(read_video(path, Span(55_000, 700_000))) == [3, 4, 5]


@pytest.mark.parametrize(("degrees", "corner"), [(90, (-1, 0)), (-90, (0, -1)), (180, (-1, -1))])
def test_a_phone_video_is_upright(tmp_path, degrees, corner):
    frame = read_video(encode(tmp_path / "a.mp4", 3, rotation=degrees)).frames[0]
    assert frame.shape[:2] == ((48, 64) if degrees == 180 else (64, 48))
    assert frame[corner].min() > 240


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_cut_video_is_refused_even_for_an_early_span(tmp_path, name, options):
    path = encode(tmp_path / name, **options)
    data = path.read_bytes()
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    for length in (20, starts[20], starts[20] + 9, starts[40]):
        path.write_bytes(data[:length])
        with pytest.raises(UserError, match="cut or damaged"):
            read_video(path, Span(0, 2, "frame"))


def test_a_transport_stream_that_ends_inside_a_packet_is_refused(tmp_path):
    path = encode(tmp_path / "a.ts")
    data, frames = path.read_bytes(), len(read_video(path))
    assert frames == len(read_video(encode(tmp_path / "a.mp4")))
    for length in range(len(data) // 376 * 188 + 1, len(data), 188):
        path.write_bytes(data[:length])
        if length % 192 and length % 204:
            with pytest.raises(UserError, match="cut or damaged"):
                read_video(path, Span(0, 2, "frame"))


@pytest.mark.parametrize(
    "span", [Span(48, 50, "frame"), Span(2 * 10**6, None), Span(5, 9), Span(0, 5, "event")]
)
def test_a_span_without_frames_is_refused(tmp_path, span):
    with pytest.raises(UserError, match=r"a\.mp4"):
        read_video(encode(tmp_path / "a.mp4"), span)


def test_threads_read_the_same_frames(tmp_path):
    path = encode(tmp_path / "a.mp4")
    with ThreadPoolExecutor(4) as pool:
        clips = list(pool.map(read_video, [path] * 8))
    assert all(np.array_equal(clip.frames, clips[0].frames) for clip in clips)


@pytest.mark.parametrize("channels", [1, 3])
def test_mkv_is_lossless_and_reproducible(tmp_path, channels):
    frames = noise(5, 17, 23, channels)
    for name in ("a.mkv", "b.mkv"):
        write_video(tmp_path / name, frames, 25)
    assert (tmp_path / "a.mkv").read_bytes() == (tmp_path / "b.mkv").read_bytes()
    clip = read_video(tmp_path / "a.mkv")
    assert np.array_equal(clip.frames, frames)
    assert (clip.t_us[1], clip.end_us) == (40_000, 200_000)


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_videos_for_viewing_keep_levels_and_times(tmp_path, name):
    levels = np.array([20, 60, 100], np.uint8)
    write_video(tmp_path / name, levels[:, None, None, None] * np.ones((33, 35, 3), np.uint8), 10)
    clip = read_video(tmp_path / name)
    assert clip.frames.mean(axis=(1, 2, 3)) == pytest.approx(levels, abs=2)
    assert clip.t_us.tolist() == [0, 100_000, 200_000]


def test_stills_of_every_kind(tmp_path):
    grey, colour = noise(6, 8), noise(6, 8, 3)
    alpha = np.where(grey > 128, 255, 0).astype(np.uint8)
    palette = Image.fromarray(colour).quantize(48)
    cases = {
        "grey é顔.png": (Image.fromarray(grey), grey),
        "a.pgm": (Image.fromarray(grey), grey),
        "deep.png": (Image.fromarray(grey.astype(np.uint16) * 257), grey),
        "deep.pgm": (Image.fromarray(grey.astype(np.uint16) * 257), grey),
        "bits.png": (Image.fromarray(alpha > 0), alpha),
        "a.bmp": (Image.fromarray(colour), colour),
        "a.tif": (Image.fromarray(colour), colour),
        "palette.png": (palette, np.reshape(palette.getpalette(), (-1, 3))[np.asarray(palette)]),
        "alpha.png": (Image.fromarray(np.dstack([colour, alpha])), colour * (alpha[..., None] > 0)),
    }
    for name, (image, expected) in cases.items():
        image.save(tmp_path / name)
        assert media_of(tmp_path / name) == "image"
        assert np.array_equal(read_video(tmp_path / name).frames, np.atleast_3d(expected)[None]), name


def test_a_photo_is_turned_by_its_exif(tmp_path):
    picture, exif = np.zeros((16, 32), np.uint8), Image.Exif()
    picture[:8, :8], exif[0x0112] = 255, 6
    Image.fromarray(picture).save(tmp_path / "a.jpg", exif=exif)
    assert read_video(tmp_path / "a.jpg").frames[0, ..., 0] == pytest.approx(np.rot90(picture, -1), abs=3)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.pgm"])
def test_a_cut_image_is_refused(tmp_path, name):
    path = tmp_path / name
    Image.fromarray(noise(64, 64)).save(path)
    for length in (path.stat().st_size // 2, 12, 0):
        path.write_bytes(path.read_bytes()[:length])
        with pytest.raises(UserError, match=name):
            read_video(path)


@pytest.fixture
def folder(tmp_path):
    for k in range(12):
        Image.new("RGB" if k == 5 else "L", (8, 6), f"rgb({k},{k},{k})").save(tmp_path / f"f{k}.PNG")
    for stray in ("._f1.png", ".DS_Store", "Thumbs.db", "notes.txt"):
        (tmp_path / stray).write_text("x")
    return tmp_path


def test_a_folder_is_read_in_natural_order(folder):
    clip = read_video(folder, fps=50)
    assert clip.frames[:, 0, 0].tolist() == [[k] * 3 for k in range(12)]
    assert (clip.t_us[1], clip.end_us) == (20_000, 240_000)
    assert read_video(folder, Span(0, 5, "frame")).frames.shape == (5, 6, 8, 1)


def test_frames_of_unequal_size_are_refused(folder):
    Image.new("L", (9, 6)).save(folder / "f7.PNG")
    with pytest.raises(UserError, match=r"f0\.PNG is 8x6 and f7\.PNG is 9x6"):
        read_video(folder)


def test_too_long_a_clip_is_refused_at_its_first_frame(folder, monkeypatch):
    monkeypatch.setattr(video, "MAX_VIDEO_BYTES", 500)
    (folder / "f1.PNG").write_bytes(b"never reached")
    with pytest.raises(UserError, match="over the limit"):
        read_video(folder)


def test_a_real_video_equals_a_plain_decode(real_data):
    path = real_data / "face_videos" / "01-01-02_01.mp4"
    with av.open(str(path)) as container:
        plain = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    assert np.array_equal(read_video(path, Span(56, 92, "frame")).frames, plain[56:92])
