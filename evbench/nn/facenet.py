"""FaceNet as facenet-pytorch builds it (Inception-ResNet v1), used like any other backbone."""

from collections.abc import Mapping

from torch import Tensor, nn
from torch.nn import functional

from evbench.core.errors import UserError

SIDE = 160


class FaceNet(nn.Module):
    """From grey or colour faces (N, C, H, W) within [0, 1] to features (N, 512)."""

    num_features = 512

    def __init__(self, published: Mapping[str, Tensor] | None = None) -> None:
        super().__init__()
        try:
            from facenet_pytorch import InceptionResnetV1
        except ImportError as error:
            raise UserError("FaceNet needs evbench's `faces` extra. Install it.") from error
        self.model: nn.Module = InceptionResnetV1()
        if published is not None:  # its classifier is of VGGFace2's people
            self.model.load_state_dict({k: v for k, v in published.items() if not k.startswith("logits.")})

    def forward(self, images: Tensor) -> Tensor:
        if images.shape[1] != 3:
            images = images.mean(1, keepdim=True).expand(-1, 3, -1, -1)
        if images.shape[2:] != (SIDE, SIDE):
            images = functional.interpolate(images, (SIDE, SIDE), mode="bilinear", antialias=True)
        features: Tensor = self.model((images * 255 - 127.5) / 128)
        return features
