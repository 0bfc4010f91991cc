"""A model of one's own: evbench run --model examples/tiny_net.py:TinyNet --set model.width=32"""

from torch import nn


class TinyNet(nn.Module):
    def __init__(self, num_classes, input_shape, width=16):
        super().__init__()
        frames, channels, _height, _width = input_shape
        self.body = nn.Sequential(
            *(nn.Conv2d(frames * channels, width, 5, stride=2, padding=2), nn.BatchNorm2d(width), nn.ReLU()),
            *(nn.Conv2d(width, width, 3, stride=2, padding=1), nn.ReLU(), nn.AdaptiveMaxPool2d(4)),
        )
        self.head = nn.Linear(width * 16, num_classes)

    def features(self, clips):  # optional: enables retrieval and verification
        return self.body(clips.flatten(1, 2)).flatten(1)

    def forward(self, clips):  # float32 (B, T, C, H, W) to logits
        return self.head(self.features(clips))
