"""An image backbone as a classifier of clips. With one frame it is the plain image model."""

from torch import Tensor, nn

from evbench.nn.backbones import Backbone

_TEMPORAL_WIDTH = 128


class FrameClassifier(nn.Module):
    """Each frame's features, mixed with those of its neighbours, then averaged over the clip."""

    def __init__(self, backbone: Backbone, num_classes: int, frames: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.backbone = backbone
        self.temporal = _temporal(backbone.num_features) if frames > 1 else None
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(backbone.num_features, num_classes))

    def features(self, clips: Tensor) -> Tensor:
        by_frame: Tensor = self.backbone(clips.flatten(0, 1)).unflatten(0, clips.shape[:2]).transpose(1, 2)
        if self.temporal is not None:
            by_frame = by_frame + self.temporal(by_frame)
        return by_frame.mean(2)

    def forward(self, clips: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(clips))
        return logits


def _temporal(features: int) -> nn.Module:
    """It starts by adding nothing, so a few hundred clips cannot spoil the pretrained features early on."""
    out = nn.Conv1d(_TEMPORAL_WIDTH, features, 3, padding=1, bias=False)
    nn.init.zeros_(out.weight)
    return nn.Sequential(nn.Conv1d(features, _TEMPORAL_WIDTH, 3, padding=1), nn.GELU(), out)
