"""A one-class detector after YOLOv2 (Redmon and Farhadi, 2017): anchors on a grid, and a passthrough."""

import torch
from torch import Tensor, nn
from torch.nn import functional

ANCHORS = 3
_NEAR_MISS_IOU = 0.5  # a box this good is not taught that it holds no face
_PLACE_WEIGHT = 5.0


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1, inplace=True))


class Yolo(nn.Module):
    """From pictures (N, C, H, W) to raw outputs (N, rows, columns, anchors, 5): x, y, w, h and a logit.

    Boxes are corners (..., 4) as shares of the picture. Strides take the place of Darknet's poolings.
    """

    anchors: Tensor

    def __init__(self, channels: int, width: int = 16) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            _conv(channels, width, stride=2),
            _conv(width, 2 * width, stride=2),
            _conv(2 * width, 4 * width, stride=2),
            _conv(4 * width, 4 * width),
        )
        self.coarse = nn.Sequential(_conv(4 * width, 8 * width, stride=2), _conv(8 * width, 8 * width))
        self.passthrough = nn.Sequential(_conv(4 * width, width, 1), nn.PixelUnshuffle(2))
        last = nn.Conv2d(8 * width, ANCHORS * 5, 1)
        self.head = nn.Sequential(_conv(12 * width, 8 * width), last)
        last.bias = nn.Parameter(torch.tensor([0.0, 0, 0, 0, -5]).repeat(ANCHORS))  # most cells hold no face
        self.register_buffer("anchors", torch.full((ANCHORS, 2), 0.3))
        self.to(memory_format=torch.channels_last)

    def fit_anchors(self, boxes: Tensor) -> None:
        """Faces differ in size and hardly in shape, so quantiles serve where YOLOv2 clusters."""
        shares = (torch.arange(ANCHORS) + 0.5) / ANCHORS
        self.anchors.copy_((boxes[:, 2:] - boxes[:, :2]).quantile(shares, dim=0))

    def forward(self, pictures: Tensor) -> Tensor:
        fine = self.fine(pictures.contiguous(memory_format=torch.channels_last))
        raw: Tensor = self.head(torch.cat([self.passthrough(fine), self.coarse(fine)], 1))
        return torch.unflatten(raw.permute(0, 2, 3, 1), 3, (ANCHORS, 5)).float()

    def boxes(self, raw: Tensor) -> Tensor:
        rows, columns = raw.shape[1:3]
        cells = torch.meshgrid(*(torch.arange(n, device=raw.device) for n in (columns, rows)), indexing="xy")
        centres = (torch.stack(cells, -1)[:, :, None] + raw[..., :2].sigmoid()) / raw.new_tensor(
            [columns, rows]
        )
        half = self.anchors * raw[..., 2:4].clamp(-4, 4).exp() / 2
        return torch.cat([centres - half, centres + half], -1)

    def loss(self, raw: Tensor, truth: Tensor, has_face: Tensor) -> Tensor:
        """The cell of a face's centre learns its box; that cell's closest anchor learns its own overlap."""
        grid = raw.new_tensor([raw.shape[2], raw.shape[1]])
        overlaps = iou(self.boxes(raw.detach()), truth[:, None, None, None]) * has_face[:, None, None, None]
        pictures, faces = has_face.nonzero()[:, 0], truth[has_face]
        centres, sizes = (faces[:, :2] + faces[:, 2:]) / 2 * grid, faces[:, 2:] - faces[:, :2]
        cells = centres.floor().clamp(torch.zeros_like(grid), grid - 1)
        at = pictures, cells[:, 1].long(), cells[:, 0].long()
        stretch = (sizes[:, None] / self.anchors).log()
        place = (raw[at][..., :2].sigmoid() - (centres - cells)[:, None]).abs().sum(2) / 3
        place = place + (raw[at][..., 2:4] - stretch).abs().sum(2)

        chosen = (*at, stretch.square().sum(2).argmin(1))
        wanted, counted = torch.zeros_like(overlaps), (overlaps < _NEAR_MISS_IOU).float()
        wanted[chosen], counted[chosen] = overlaps[chosen], 1
        presence = functional.binary_cross_entropy_with_logits(raw[..., 4], wanted, counted, reduction="sum")
        return (_PLACE_WEIGHT * place.mean(1).sum() + presence) / len(raw)

    def detect(self, raw: Tensor, most: int, same_iou: float = 0.3) -> tuple[Tensor, Tensor]:
        """Each picture's best boxes (N, most, 4) that do not overlap, and their scores; 0 means none."""
        boxes, scores = self.boxes(raw).flatten(1, 3), raw[..., 4].sigmoid().flatten(1)
        pictures, kept = torch.arange(len(raw), device=raw.device), []
        for _ in range(most):
            score, best = scores.max(1)
            kept.append((boxes[pictures, best], score))
            scores = scores * (iou(boxes, kept[-1][0][:, None]) < same_iou)
        return torch.stack([box for box, _ in kept], 1), torch.stack([score for _, score in kept], 1)


def iou(a: Tensor, b: Tensor) -> Tensor:
    shared = (
        (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0).prod(-1)
    )
    return shared / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared)
