"""The thesis's ALT model, after Deep Speech 2: residual CNNs, then bidirectional GRUs.

The thesis gives no layer sizes, so those here are assumed.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from vocalflows_data.ctc.architectures.base import FrameNorm, MelCtcConfig, MelCtcModel


class DeepSpeech2Config(MelCtcConfig):
    model_type = "vocalflows-deepspeech2"

    conv_stride: tuple[int, int] = (160, 2)
    mel_bins: int = 128
    channels: int = 32
    residual_layers: int = 3
    hidden_size: int = 512
    recurrent_layers: int = 5


class _ResidualCnn(nn.Module):
    def __init__(self, channels: int, bins: int, dropout: float) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(bins) for _ in range(2))
        self.convolutions = nn.ModuleList(nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        self.dropout = nn.Dropout(dropout)

    def forward(self, maps: Tensor, inside: Tensor) -> Tensor:
        """`maps` is (clips, channels, time, bins)."""
        change = maps
        for norm, convolution in zip(self.norms, self.convolutions, strict=True):
            change = convolution(self.dropout(gelu(norm(change))) * inside[:, None])
        return maps + change


def _reversed(frames: Tensor, inside: Tensor) -> Tensor:
    """Each clip backwards, with its padding still at the end."""
    count = frames.shape[1]
    places = (inside.sum(1) - 1 - torch.arange(count, device=frames.device)) % count
    return frames.gather(1, places[..., None].expand_as(frames))


class _BidirectionalGru(nn.Module):
    """Two GRUs: a bidirectional one would start in the padding, and packed sequences are slow on a CPU."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.norm = FrameNorm(width)
        self.forwards = nn.GRU(width, hidden, batch_first=True)
        self.backwards = nn.GRU(width, hidden, batch_first=True)
        self.dropout = nn.Dropout(dropout)

    def forward(self, frames: Tensor, inside: Tensor) -> Tensor:
        frames = gelu(self.norm(frames))
        with torch.autocast("cpu", enabled=False):  # a CPU does a step's small products faster in float32
            frames = frames.to(self.norm.weight.dtype)
            from_the_end = _reversed(self.backwards(_reversed(frames, inside))[0], inside)
            return self.dropout(torch.cat([self.forwards(frames)[0], from_the_end], -1))


class DeepSpeech2ForCTC(MelCtcModel):
    config: DeepSpeech2Config

    def __init__(self, config: DeepSpeech2Config) -> None:
        hidden, bins, stride = config.hidden_size, (config.mel_bins + 1) // 2, config.conv_stride[1]
        super().__init__(config, hidden)
        self.entry = nn.Conv2d(1, config.channels, (2 * stride - 1, 3), (stride, 2), (stride - 1, 1))
        self.residual = nn.ModuleList(
            _ResidualCnn(config.channels, bins, config.dropout) for _ in range(config.residual_layers)
        )
        self.projection = nn.Linear(config.channels * bins, hidden)
        self.recurrent = nn.ModuleList(
            _BidirectionalGru(2 * hidden if layer else hidden, hidden, config.dropout)
            for layer in range(config.recurrent_layers)
        )
        self.classifier = nn.Sequential(
            FrameNorm(2 * hidden), nn.Linear(2 * hidden, hidden), nn.GELU(), nn.Dropout(config.dropout)
        )
        self.post_init()

    def encode(self, mel: Tensor, inside: Tensor) -> Tensor:
        maps = self.entry(mel[:, None])
        for layer in self.residual:
            maps = layer(maps, inside)
        frames = self.projection(maps.transpose(1, 2).flatten(2))
        for layer in self.recurrent:
            frames = layer(frames, inside)
        return self.classifier(frames)
