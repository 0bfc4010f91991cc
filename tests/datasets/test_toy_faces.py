from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from evbench import datasets
from evbench.datasets import toy_faces
from evbench.datasets.drawing.cast import cast_table
from evbench.datasets.drawing.face import Person, perform
from evbench.datasets.drawing.face_shape import ACTIONS, EXPRESSIONS, FaceShape
from evbench.datasets.toy_faces import ToyFaces
from evbench.events.video import read_video


@pytest.fixture(scope="module")
def index():
    return datasets.load("toy-faces", options={"people": 3})


def contents(index):
    return [Path(path).read_bytes() for path in index.table["path"]]


def test_full_cast_is_split_by_person_with_every_expression():
    table = cast_table(ToyFaces().people, toy_faces.CLASSES)
    assert table.groupby("split")["subject"].nunique().to_dict() == {"train": 24, "validation": 6, "test": 12}
    assert set(table.groupby("subject")["split"].nunique()) == {1}
    assert set(table.groupby("subject")["label"].nunique()) == {7}
    assert tuple(EXPRESSIONS) == toy_faces.CLASSES


def test_clips_are_distinct_lossless_videos(index):
    assert (index.kind, index.media, len(set(contents(index)))) == ("synthetic", "video", 21)
    video = read_video(Path(index.table.set_index("id").path["p002-contempt"]))
    person = Person.random(np.random.default_rng([2, 0]))
    assert np.array_equal(
        video.frames, perform(person, "contempt", np.random.default_rng([2, 1, 1]), 16, 64)[0]
    )
    assert video.end_us - video.start_us == 640_000


def test_interrupted_and_concurrent_runs_draw_each_clip_once(index, tmp_path, monkeypatch):
    draw, drawn = toy_faces._draw, []

    def interrupted_once(person, act, path):
        drawn.append(path)
        if len(drawn) == 5:
            raise KeyboardInterrupt
        draw(person, act, path)

    monkeypatch.setattr(toy_faces, "_draw", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        ToyFaces(people=3).index(tmp_path)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(ToyFaces(people=3).index, [tmp_path] * 2)
    assert len(drawn) == 21 + 1
    assert contents(first) == contents(second) == contents(index)


def test_landmarks_are_in_ibug_order():
    rest = FaceShape.random(np.random.default_rng(0)).landmarks(np.zeros((1, len(ACTIONS))))[0]
    mirrored = [*range(16, -1, -1), *range(26, 16, -1), *range(27, 31), *range(35, 30, -1)]
    mirrored += [45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40, *range(54, 47, -1), *range(59, 54, -1)]
    mirrored += [*range(64, 59, -1), 67, 66, 65]
    assert rest[mirrored] * [-1, 1] == pytest.approx(rest, abs=1e-6)
    assert (np.diff(rest[[0, 36, 39, 27, 42, 45, 16], 0]) > 0).all()
    assert (np.diff(rest[[19, 37, 41, 30, 33, 51, 62, 57, 8], 1]) > 0).all()


def test_expression_unfolds_under_its_landmarks():
    rng = np.random.default_rng(1)
    person = Person.random(rng)
    pictures, landmarks = perform(person, "surprise", rng, 16, 128)
    gap = landmarks[:, 66, 1] - landmarks[:, 62, 1]
    assert gap[0] == pytest.approx(0) and gap[-1] > 5 and (np.diff(gap) > -0.01).all()
    x, y = (0.2 * landmarks[-1, 62] + 0.8 * landmarks[-1, 66]).astype(int)
    assert pictures[-1, y, x].tolist() == [72, 24, 32]  # the inside of the mouth
