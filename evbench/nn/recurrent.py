"""The frame branch of the SGED paper (Wang et al., 2023)."""

import torch
from torch import Tensor, nn


class FrameLSTM(nn.Module):
    """An LSTM over per-frame features; its last valid state feeds two linear layers."""

    def __init__(self, num_classes: int, feature_size: int, hidden: int = 128, dropout: float = 0.5) -> None:
        super().__init__()
        self.lstm = nn.LSTM(feature_size, hidden, batch_first=True)
        self.neck = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU())
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(hidden, num_classes))

    def features(self, frames: Tensor, lengths: Tensor | None = None) -> Tensor:
        """From `(B, N, F)`, of which the first `lengths[b]` frames count. No frames give a state of zeros."""
        limit = frames.shape[1]
        lengths = torch.full((len(frames),), limit) if lengths is None else lengths.clamp(max=limit)
        steps = max(1, int(lengths.max()))
        remaining = lengths.to(frames.device)[:, None] - torch.arange(steps, device=frames.device)
        # A state never depends on later frames, but NaN among them would reach the gradient.
        states, _ = self.lstm(frames[:, :steps].masked_fill((remaining < 1)[..., None], 0))
        is_last = remaining == 1
        features: Tensor = self.neck((states * is_last[..., None]).sum(1))
        return features

    def forward(self, frames: Tensor, lengths: Tensor | None = None) -> Tensor:
        logits: Tensor = self.head(self.features(frames, lengths))
        return logits
