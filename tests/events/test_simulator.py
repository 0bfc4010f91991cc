import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.events import motion, simulator
from evbench.events.simulator import Simulator
from evbench.events.video import Video, read_video, write_video

IDEAL = {"threshold_spread": 0, "refractory_us": 0, "noise_hz": 0}


def clip(frames, step_us=40_000, start_us=0):
    frames = np.asarray(frames, np.uint8)[..., None]
    return Video(
        frames, start_us + step_us * np.arange(len(frames)), start_us, start_us + step_us * len(frames)
    )


def flicker(*shape):
    return clip(np.random.default_rng(1).integers(0, 256, shape), start_us=7_000_000)


def same(one, other):
    return all(np.array_equal(a, b) for a, b in zip(one.columns, other.columns, strict=True))


def naive(levels, t_us, threshold, refractory_us):
    """One pixel's (time, polarity), in double precision."""
    log = np.log(levels + 20.0)
    reference, fired = log[0], []
    for k in range(len(log) - 1):
        while abs(log[k + 1] - reference) >= threshold:
            on = log[k + 1] > reference
            reference += threshold if on else -threshold
            t = t_us[k] + (reference - log[k]) / (log[k + 1] - log[k]) * (t_us[k + 1] - t_us[k])
            if not fired or t - fired[-1][0] >= refractory_us:
                fired.append((t, on))
    return fired


@pytest.mark.parametrize("refractory_us", [0, 9_000])
def test_each_pixel_matches_a_naive_sensor(refractory_us):
    video = flicker(7, 4, 5)
    events = Simulator(**IDEAL | {"threshold": 0.23, "refractory_us": refractory_us})(video, 0)
    assert (np.diff(events.t) >= 0).all()
    assert (events.width, events.height, events.start_us, events.end_us) == (5, 4, 7_000_000, 7_280_000)
    for y, x in np.ndindex(4, 5):
        t, p = zip(*naive(video.frames[:, y, x, 0], video.t_us, 0.23, refractory_us), strict=True)
        own = events[(events.x == x) & (events.y == y)]
        assert own.t == pytest.approx(t, abs=2)
        assert own.p.tolist() == list(p)


def test_events_do_not_pile_up_at_frame_times():
    ramp = np.exp(np.linspace(np.log(40), np.log(270), 9)) - 20
    events = Simulator(threshold_spread=0.2, noise_hz=0)(clip(ramp[:, None, None] * np.ones((40, 40))), 0)
    shares = np.bincount(events.t[events.t >= 80_000] % 40_000 // 5_000) / (events.t >= 80_000).sum()
    assert shares == pytest.approx([1 / 8] * 8, abs=0.02)


def test_a_cut_in_the_scene_overflows_no_buffer():
    events = Simulator(**IDEAL, threshold=0.02)(clip([np.zeros((60, 60)), np.full((60, 60), 255)]), 0)
    assert (np.bincount(events.y * 60 + events.x) == int(np.log(275 / 20) / 0.02)).all()


def test_thresholds_spread_and_noise_has_its_rate():
    step = clip([np.zeros((80, 80)), np.full((80, 80), 255)])
    events = Simulator(**IDEAL | {"threshold": 0.04, "threshold_spread": 0.1})(step, 0)
    thresholds = np.log(275 / 20) / (np.bincount(events.y * 80 + events.x) + 0.5)
    assert (thresholds.mean(), thresholds.std()) == pytest.approx((0.04, 0.004), rel=0.05)
    noise = Simulator(noise_hz=20)(clip(np.zeros((2, 80, 80))), 0)
    assert (len(noise), noise.p.mean(), noise.t.mean()) == pytest.approx((10_240, 0.5, 40_000), rel=0.04)


def test_the_seed_decides():
    video = flicker(4, 8, 8)
    assert same(Simulator()(video, 3), Simulator()(video, 3))
    assert not same(Simulator()(video, 3), Simulator()(video, 4))


def test_a_still_fires_at_its_edges_only():
    still = np.zeros((50, 50))
    still[20:30, 20:30] = 200
    events = Simulator(noise_hz=0)(clip([still]), 0)
    assert (events.start_us, events.end_us) == (0, 300_000)
    assert np.bincount(events.t // 100_000, minlength=3).min() > 200
    assert 19 <= min(events.x.min(), events.y.min()) <= max(events.x.max(), events.y.max()) <= 32


@pytest.mark.parametrize("side", [24, 96])
def test_in_between_frames_follow_the_motion(side):
    def scene(shift):
        y, x = np.mgrid[:side, :side]
        return (128 + 60 * np.sin((x - shift) / 3.1) + 50 * np.sin(y / 4 + (x - shift) / 7)).astype(np.uint8)

    (_, first), (t_us, middle), (_, last) = motion.in_between([(0, scene(0)), (1000, scene(4))], 1)
    blend = (first / 2 + last / 2)[:, 6:-6]
    truth = scene(2)[:, 6:-6].astype(float)
    assert t_us == 500
    assert np.abs(middle[:, 6:-6] - truth).mean() < np.abs(blend - truth).mean() / 2


def test_a_file_streams_past_the_limit_of_a_clip(tmp_path, monkeypatch):
    write_video(tmp_path / "a.mkv", flicker(12, 16, 16).frames, 25)
    video, sensor = read_video(tmp_path / "a.mkv"), Simulator(in_between=1)
    whole = sensor(video, 5)
    monkeypatch.setattr(simulator, "MAX_SIMULATED_EVENTS", len(whole) // 2)
    assert np.array_equal(
        np.concatenate([block.t for block in sensor.stream(tmp_path / "a.mkv", 5)]), whole.t
    )
    with pytest.raises(UserError, match="the limit"):
        sensor(video, 5)


def test_compression_noise_does_not_drown_a_real_face(real_data):
    events = Simulator()(read_video(real_data / "face_videos" / "01-01-03_01.mp4"), 0)
    late = events[events.t > 1_200_000]  # after any fade from black
    assert ((late.x > 80) & (late.x < 300)).mean() > 0.95
