"""Batched work on the training device: compact arrays to floats, and augmentation."""

import math
from collections.abc import Sequence

import torch
from torch import Generator, Tensor
from torch.nn import functional

from evbench.data.augment import Augment
from evbench.data.pipeline import Values

_LUMA = (0.299, 0.587, 0.114)


def as_float(compact: Tensor, values: Values) -> Tensor:
    """What models are fed: bytes within [0, 1], counts as log(1 + n), other values as they are."""
    floats = compact.to(torch.float32, copy=True)
    if values == "byte":
        return floats.div_(255)
    return floats.log1p_() if values == "count" else floats


def augmented(clips: Tensor, augment: Augment, generator: Generator) -> Tensor:
    """Augment clips (B, T, C, H, W). The generator is on the CPU, so every device draws alike."""
    if augment.time_crop:
        clips = _crop_time(clips, augment.time_crop, generator)
    if augment.moves:
        clips = _move(clips, augment, generator)
    if augment.grey or augment.jitter:
        clips = _recolour(clips, augment, generator)
    if augment.polarity:
        swapped = torch.rand(len(clips), 1, 1, 1, 1, generator=generator).to(clips.device) < 0.5
        clips = torch.where(swapped, -clips if clips.shape[2] == 1 else clips.flip(2), clips)
    if augment.drop:
        seed = int(torch.randint(2**62, (), generator=generator))
        pixels = Generator(clips.device).manual_seed(seed)
        clips = clips * (torch.rand(clips.shape, generator=pixels, device=clips.device) >= augment.drop)
    return clips


def _crop_time(clips: Tensor, most: float, generator: Generator) -> Tensor:
    batch, frames = clips.shape[:2]
    cut, before = torch.rand(2, batch, 1, generator=generator)
    moments = most * cut * before + (1 - most * cut) * (torch.arange(frames) + 0.5) / frames
    return clips[torch.arange(batch)[:, None], (moments * frames).long().clamp(max=frames - 1)]


def _move(clips: Tensor, augment: Augment, generator: Generator) -> Tensor:
    """Nearest-neighbour sampling keeps TBR codes and counts what they are, and sparse frames sparse."""
    height, width = clips.shape[-2:]
    mirror, zoom, right, down, turn, *tilt = torch.rand(7, len(clips), generator=generator) * 2 - 1
    step, angle = 1 / (1 + augment.scale * zoom), turn * math.radians(augment.rotate_deg)
    cos, sin = step * angle.cos(), step * angle.sin()
    # It takes each output pixel to the place that it shows. Both axes span -1 to 1, whatever their lengths.
    rows = [
        [cos, -sin * height / width, 2 * augment.shift * right],
        [sin * width / height, cos, 2 * augment.shift * down],
        [augment.perspective * tilt[0], augment.perspective * tilt[1], torch.ones(len(clips))],
    ]
    matrix = torch.stack([torch.stack(row, 1) for row in rows], 1)
    matrix[(mirror < 0) & augment.flip, :, 0] *= -1
    xs, ys = ((2 * torch.arange(side, device=clips.device) + 1) / side - 1 for side in (width, height))
    by_x, by_y, constant = matrix.to(clips.device)[..., None, None].unbind(2)
    places = by_x * xs + (by_y * ys[:, None] + constant)
    grid = (places[:, :2] / places[:, 2:]).permute(0, 2, 3, 1)
    mode, padding = ("bilinear", "border") if augment.smooth else ("nearest", "zeros")
    return functional.grid_sample(clips.flatten(1, 2), grid, mode, padding, align_corners=False).view_as(
        clips
    )


def _recolour(clips: Tensor, augment: Augment, generator: Generator) -> Tensor:
    draws = torch.rand(4, len(clips), 1, 1, 1, 1, generator=generator).to(clips.device)
    brightness, contrast, saturation = 1 + augment.jitter * (2 * draws[:3] - 1)
    grey = clips
    if clips.shape[2] == len(_LUMA):
        grey = (clips * clips.new_tensor(_LUMA).view(-1, 1, 1)).sum(2, keepdim=True)
        clips = torch.lerp(grey, clips, saturation * (draws[3] >= augment.grey))
    return torch.lerp(grey.mean((1, 2, 3, 4), keepdim=True), clips, contrast).mul_(brightness).clamp_(0, 1)


def resized(clips: Tensor, size: Sequence[int]) -> Tensor:
    """Clips (B, T, C, H, W) at another height and width, bilinearly and without aliasing."""
    if tuple(size) == clips.shape[-2:]:
        return clips
    smaller = size[0] < clips.shape[-2] or size[1] < clips.shape[-1]
    frames = functional.interpolate(clips.flatten(0, 1), tuple(size), mode="bilinear", antialias=smaller)
    return torch.unflatten(frames, 0, clips.shape[:2])


def levelled(clips: Tensor) -> Tensor:
    """Each frame at the same brightness and contrast, softly held within (0, 1)."""
    standard = functional.layer_norm(clips, clips.shape[2:], eps=1e-6)
    return standard.sigmoid_()


def stacked(clips: Tensor, count: int) -> Tensor:
    """(B, T - count + 1, count * C, H, W), in which a frame's channels are followed by the next ones'."""
    return clips.unfold(1, count, 1).movedim(-1, 2).flatten(2, 3)


def mixed(clips: Tensor, targets: Tensor, concentration: float) -> tuple[Tensor, Tensor]:
    """Mixup (Zhang et al., 2018): each clip and its class shares, blended with another's in the batch."""
    shares = torch.distributions.Beta(concentration, concentration).sample((len(clips),)).to(clips.device)
    others, targets = torch.randperm(len(clips)), targets.float()
    blend = torch.lerp(clips[others], clips, shares.view(-1, 1, 1, 1, 1))
    return blend, torch.lerp(targets[others], targets, shares[:, None])


def shrunk(clips: Tensor, short_side: int) -> Tensor:
    """Clips with only the detail that this short side holds, at their own size again."""
    size = clips.shape[-2:]
    if short_side >= min(size) or not len(clips):
        return clips
    return resized(resized(clips, [round(side * short_side / min(size)) for side in size]), size)
