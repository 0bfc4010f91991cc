from dataclasses import replace

import numpy as np
import pytest

from evbench.core.errors import UserError
from evbench.data.frame_features import FrameFeatures
from evbench.data.pipeline import Pipeline
from evbench.data.samples import Sample
from evbench.data.source import Source
from evbench.events.perturb import Perturbation
from evbench.events.video import write_video
from evbench.learned.features import Extractor
from evbench.representations.rgb import RGB
from tests.learned.tiny_extractor import BACKBONE, save_weights

PIPELINE = Pipeline(Source("video"), RGB())


def only(source, sample):
    ((_, array),) = source.arrays([sample])
    return array


@pytest.mark.parametrize(
    ("max_frames", "seen", "kept"), [(100, 1, 30), (11, 1, 11), (100, 0.1, 3), (9, 0.01, 1)]
)
def test_the_leading_frames_get_timms_features(tmp_path, max_frames, seen, kept):
    frames = np.random.default_rng(0).integers(256, size=(30, 32, 40, 3), dtype=np.uint8)
    write_video(tmp_path / "clip.mkv", frames, 30)
    oracle = save_weights(tmp_path / "tiny.pt")
    pipeline = replace(PIPELINE, perturbation=Perturbation(seen=seen))
    source = FrameFeatures(pipeline, Extractor(BACKBONE, tmp_path / "tiny.pt"), max_frames)
    found = only(source, Sample("", tmp_path / "clip.mkv"))
    np.testing.assert_allclose(found, oracle(frames[:kept]), atol=1e-4)


def test_whatever_changes_the_features_misses_the_cache_and_nothing_else(tmp_path):
    weights = tmp_path / "tiny.pt"
    weights.write_bytes(b"first")
    source = FrameFeatures(replace(PIPELINE, crop="head"), Extractor(BACKBONE, weights), 100)
    before = source.describe()

    def through(**changes):
        return replace(source, pipeline=replace(source.pipeline, **changes)).describe()

    assert through(perturbation=Perturbation(drop=0.5, noise=1)) == before
    others = [
        through(perturbation=Perturbation(seen=0.5)),
        through(representation=RGB(size=64)),
        through(crop="none"),
        replace(source, max_frames=50).describe(),
        replace(source, extractor=None).describe(),
        replace(source, extractor=Extractor(BACKBONE)).describe(),
    ]
    weights.write_bytes(b"other")
    assert len(set(map(str, [before, *others, source.describe()]))) == len(others) + 2


def test_released_features_are_read_side_by_side_and_must_be_finite(tmp_path):
    released = np.random.default_rng(0).normal(size=(120, 2, 1000))
    np.save(tmp_path / "clip.npy", released)
    source, sample = FrameFeatures(PIPELINE, None, 100), Sample("", tmp_path, features=tmp_path / "clip.npy")
    np.testing.assert_allclose(only(source, sample), np.hstack([released[:100, 0], released[:100, 1]]), 1e-6)
    np.save(tmp_path / "clip.npy", released * np.nan)
    with pytest.raises(UserError, match=r"clip\.npy holds values that are not finite"):
        only(source, sample)


def test_an_absent_device_is_named(tmp_path):
    save_weights(tmp_path / "tiny.pt")
    with pytest.raises(UserError, match="extractor_device=cuda:99"):
        Extractor(BACKBONE, tmp_path / "tiny.pt", "cuda:99")(np.zeros((1, 3, 32, 32), np.uint8))
