"""A tiny EfficientNet with weights of its own, so that no test downloads any."""

import timm
import torch

BACKBONE = "test_efficientnet"


def save_weights(path, seed=0):
    """Returns a function from uint8 frames (N, H, W, 3) to features that uses timm alone."""
    torch.manual_seed(seed)
    network = timm.create_model(BACKBONE, num_classes=0)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    network(torch.randn(8, 3, 32, 32))  # without statistics, every frame's features are nearly zero
    torch.save(network.state_dict(), path)
    mean, spread = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))

    @torch.no_grad()
    def features(frames):
        return network.eval()(((torch.tensor(frames) / 255 - mean) / spread).permute(0, 3, 1, 2)).numpy()

    return features
