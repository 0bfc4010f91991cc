import numpy as np
import pytest
import torch
from PIL import Image

from evbench.data.augment import Augment
from evbench.data.transforms import augmented, shrunk
from evbench.events import Events
from evbench.representations import make


def drawn(picture, **options):
    """200 draws of a clip that shows `picture` (C, H, W) twice."""
    clips = augmented(
        picture.expand(200, 2, *picture.shape), Augment(**options), torch.Generator().manual_seed(0)
    )
    assert torch.equal(clips[:, 0], clips[:, 1])
    return clips[:, 0]


def places(height, width):
    """A picture whose two channels hold each pixel's y and x from the centre."""
    return torch.stack(
        torch.meshgrid(*(torch.arange(n) - (n - 1) / 2 for n in (height, width)), indexing="ij")
    )


def test_rotation_keeps_distances_in_an_oblong_picture_and_stays_within_its_angle():
    y, x = drawn(places(21, 41), rotate_deg=20, smooth=True)[:, :, 10, 26].T
    torch.testing.assert_close(torch.hypot(x, y), torch.full((200,), 6.0))
    angles = torch.atan2(y, x).rad2deg()
    assert -20 <= angles.min() < -18
    assert 18 < angles.max() <= 20


def test_perspective_keeps_the_centre_and_straight_lines_but_not_midpoints():
    seen = drawn(places(41, 41), perspective=0.2, smooth=True)
    assert seen[:, :, 20, 20].abs().max() < 1e-4
    left, middle, right = (seen[:, :, 12, x] for x in (10, 20, 30))
    (a, b), (c, d) = (middle - left).T, (right - left).T
    assert (a * d - b * c).abs().max() < 1e-2
    assert (middle - (left + right) / 2).abs().max() > 0.5


def test_smooth_moves_continue_the_border_and_plain_ones_add_nothing_but_zero():
    picture = torch.full((1, 8, 8), 0.5)
    torch.testing.assert_close(drawn(picture, shift=0.3, smooth=True), picture.expand(200, 1, 8, 8))
    assert drawn(picture, shift=0.3, rotate_deg=30, perspective=0.2).unique().tolist() == [0, 0.5]


def test_grey_is_pillows_and_comes_with_its_chance():
    pixels = np.random.default_rng(0).integers(0, 256, (6, 6, 3), np.uint8)
    picture = torch.tensor(pixels).permute(2, 0, 1) / 255
    grey = torch.tensor(np.array(Image.fromarray(pixels).convert("L"))) / 255
    seen = drawn(picture, grey=0.25)
    greyed = (seen - grey).abs().amax((1, 2, 3)) < 1 / 255
    assert 35 < greyed.sum() < 65
    assert (seen[~greyed] - picture).abs().max() < 1e-6


def test_jitter_scales_brightness_and_contrast_within_its_bounds():
    dark, light = drawn(torch.tensor([[[0.3, 0.5]]]), jitter=0.2)[:, 0, 0].T
    brightness = (dark + light) / 0.8
    for factor in (brightness, (light - dark) / 0.2 / brightness):
        assert 0.8 <= factor.min() < 0.82
        assert 1.18 < factor.max() <= 1.2
    assert drawn(torch.eye(3)[:, None], jitter=0.9).aminmax() == (0, 1)


@pytest.mark.parametrize(("side", "small"), [(8, (12, 8)), (12, (18, 12)), (32, (48, 32)), (128, (48, 32))])
def test_shrinking_is_pillows_bilinear_there_and_back(side, small):
    pixels = np.random.default_rng(0).random((32, 48), np.float32)
    expected = Image.fromarray(pixels).resize(small, Image.BILINEAR).resize((48, 32), Image.BILINEAR)
    np.testing.assert_allclose(
        shrunk(torch.tensor(pixels)[None, None, None], side)[0, 0, 0], expected, atol=1e-5
    )


@pytest.mark.parametrize("name", ["voxel", "counts", "spike-planes", "time-surface"])
def test_swapping_polarity_gives_what_the_opposite_events_would(name):
    rng = np.random.default_rng(0)
    t, (x, y), p = np.arange(300), rng.integers(0, 8, (2, 300)), rng.random(300) < 0.7
    options = {"standardise": True} if name == "voxel" else {}
    plain, opposite = (
        torch.tensor(make(name, frames=3, **options)(Events.from_arrays(t, x, y, signs)).astype(np.float32))
        for signs in (p, ~p)
    )
    clips = augmented(
        plain.expand(60, *plain.shape), Augment(polarity=True), torch.Generator().manual_seed(0)
    )
    swapped = [torch.allclose(clip, opposite, atol=1e-5) for clip in clips]
    assert all(was or torch.equal(clip, plain) for was, clip in zip(swapped, clips, strict=True))
    assert 20 <= sum(swapped) <= 40
