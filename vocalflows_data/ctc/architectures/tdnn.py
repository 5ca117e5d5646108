"""Factorised time-delay networks: TDNN-F (Povey et al. 2018), and MSTRE-Net's multistream form of it.

They are CTC models in the style of the Kaldi systems, with no lattice-free MMI, lexicon or language model.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu

from vocalflows_data.ctc.architectures.base import FrameNorm, MelCtcConfig, MelCtcModel

_BYPASS = 0.66


class TdnnfConfig(MelCtcConfig):
    """`streams` holds each stream's dilation, in frames, and its number of layers."""

    model_type = "vocalflows-tdnnf"

    hidden_size: int = 1024
    bottleneck_size: int = 128
    shared_layers: int = 3
    streams: tuple[tuple[int, int], ...] = ((1, 10),)


class MstreConfig(TdnnfConfig):
    model_type = "vocalflows-mstre"

    hidden_size: int = 768
    streams: tuple[tuple[int, int], ...] = ((1, 8), (2, 4), (3, 3))


class SemiOrthogonal(nn.Linear):
    """A projection whose rows `constrain` keeps orthogonal and of one length, which is free to drift."""

    def __init__(self, width: int, rows: int) -> None:
        super().__init__(width, rows, bias=False)
        nn.init.orthogonal_(self.weight)

    @torch.no_grad()
    def constrain(self) -> None:
        products = self.weight @ self.weight.T
        squared_length = products.square().sum() / products.trace()
        # The full step converges quadratically when near, and can diverge from afar.
        is_near = squared_length * len(products) < 1.1 * products.trace()
        step = torch.where(is_near, 0.5, 0.125)
        self.weight -= step * (products @ self.weight / squared_length - self.weight)


def _beside(frames: Tensor, offset: int) -> Tensor:
    """Each frame joined to the one `offset` later, which is zero beyond the ends."""
    padded = pad(frames, (0, 0, max(0, -offset), max(0, offset)))
    return torch.cat([frames, padded.narrow(1, max(0, offset), frames.shape[1])], -1)


class _FactorisedLayer(nn.Module):
    def __init__(self, config: TdnnfConfig, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.narrow = SemiOrthogonal(2 * config.hidden_size, config.bottleneck_size)
        self.widen = nn.Linear(2 * config.bottleneck_size, config.hidden_size)
        self.norm = FrameNorm(config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, frames: Tensor, inside: Tensor) -> Tensor:
        narrow = self.narrow(_beside(frames * inside, -self.dilation))
        wide = self.widen(_beside(narrow * inside, self.dilation))
        return _BYPASS * frames + self.dropout(self.norm(relu(wide)))


class _Stream(nn.ModuleList):
    def __init__(self, config: TdnnfConfig, dilation: int, layers: int) -> None:
        super().__init__(_FactorisedLayer(config, dilation) for _ in range(layers))

    def forward(self, frames: Tensor, inside: Tensor) -> Tensor:
        for layer in self:
            frames = layer(frames, inside)
        return frames


class TdnnfForCTC(MelCtcModel):
    config: TdnnfConfig

    def __init__(self, config: TdnnfConfig) -> None:
        hidden, stride = config.hidden_size, config.conv_stride[1]
        super().__init__(config, hidden)
        self.entry = nn.Conv1d(config.mel_bins, hidden, 2 * stride - 1, stride, stride - 1)
        self.norm = FrameNorm(hidden)
        self.shared = _Stream(config, 1, config.shared_layers)
        self.streams = nn.ModuleList(_Stream(config, *stream) for stream in config.streams)
        self.merge = nn.Sequential(
            nn.Linear(hidden * len(config.streams), hidden), nn.ReLU(), FrameNorm(hidden)
        )
        self.post_init()

    def encode(self, mel: Tensor, inside: Tensor) -> Tensor:
        frames = self.shared(self.norm(relu(self.entry(mel.mT).mT)), inside)
        return self.merge(torch.cat([stream(frames, inside) for stream in self.streams], -1))


class MstreForCTC(TdnnfForCTC):
    """Streams of several dilations hear the same frames at several time scales."""

    config: MstreConfig
