from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from evbench import datasets, events
from evbench.datasets.toy_gestures import GESTURES, ToyGestures
from evbench.events.video import read_video


@pytest.fixture(scope="module")
def index():
    return datasets.load("toy-gestures", options={"people": 3, "labels": "gestures"})


def test_emotions_are_sgeds_and_relabel_the_same_clips(index, tmp_path):
    emotions = ToyGestures(people=3).index(tmp_path)
    assert emotions.classes == ("neutral", "negative", "positive")
    assert (index.kind, index.simulated, len(index.classes)) == ("synthetic", True, 9)
    assert index.table["label"].groupby(emotions.table["label"]).agg(set).to_dict() == {
        "neutral": {"ok", "hello"},
        "negative": {"no", "kill"},
        "positive": {"victory", "good", "yes", "love", "fighting"},
    }
    for column in "path", "video":
        for first, second in zip(index.table[column], emotions.table[column], strict=True):
            assert Path(first).read_bytes() == Path(second).read_bytes()


def test_only_pose_and_stroke_together_decide():
    def best_score(cue):
        emotions = defaultdict(list)
        for emotion, *cues in GESTURES.values():
            emotions[tuple(cues[cue])].append(emotion)
        return sum(max(map(group.count, group)) for group in emotions.values())

    assert [best_score(cue) for cue in (slice(0, 1), slice(1, 2), slice(0, 2))] == [7, 7, 9]
    assert len({tuple(cues) for _, *cues in GESTURES.values()}) == 9


def test_frames_miss_the_stroke_and_events_miss_the_pose(index):
    lengths = set()
    for row in index.table.itertuples():
        video, clip = read_video(Path(row.video)), events.read(row.path)
        lengths.add(len(video))
        assert (video.frames == video.frames[0]).all()
        assert (clip.width, clip.height) == (64, 64)
        assert clip.t[-1] == pytest.approx(video.t_us[-1], abs=5000)
        assert np.mean(clip.x < 28) < 0.1  # only noise fires where the pose is held
    assert len(lengths) > 3


def test_strokes_run_in_their_direction(index):
    def spreads(name):
        clip = events.read(index.table.set_index("id").path[name])
        return [np.ptp(np.percentile(axis[clip.x > 32], [5, 95])) for axis in (clip.x, clip.y)]

    (shake_x, shake_y), (nod_x, nod_y) = spreads("p000-no"), spreads("p000-yes")
    assert shake_x > 1.3 * shake_y and nod_y > 1.3 * nod_x
