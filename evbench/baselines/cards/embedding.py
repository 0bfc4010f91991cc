"""Face embeddings for verification."""

from pydantic import Field

from evbench.baselines.card import ModelCard
from evbench.baselines.cards.images import BackboneOptions

FACENET = "facenet"


class EmbeddingOptions(BackboneOptions):
    backbone: str = "resnet18.tv_in1k"  # a timm network, or `facenet`
    margin: float = Field(0.2, ge=0, le=1)  # how much closer, in cosine, a face must be to its own person
    train_frames: int = Field(1, ge=1)  # of each clip in a training step, drawn at random


_PICTURES = {"augment.smooth": True, "augment.rotate_deg": 10, "augment.jitter": 0.2}
_NO_DOWNLOAD = {
    "model.backbone": "resnet10t",
    "model.weights": "none",
    "representation.frames": 2,
    "lr": 2e-3,
    "epochs": 20,
}

EMBEDDING = ModelCard(
    "evbench.baselines.embedding:Embedding",
    EmbeddingOptions,
    {"representation": "reconstruction", "epochs": 8, "lr": 5e-4, "batch_size": 32, "weight_decay": 1e-4}
    | {"augment.flip": True, "augment.shift": 0.06, "augment.scale": 0.1}
    | {f"{name}:{key}": value for name in ("rgb", "reconstruction") for key, value in _PICTURES.items()}
    | {f"toy-faces:{key}": value for key, value in _NO_DOWNLOAD.items()},
    tasks=("verification",),
)
