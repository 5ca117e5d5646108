"""What our CTC models share: samples in, a log-mel spectrogram inside, logits out.

Frames are (clips, time, channels). Batch norm uses fixed statistics once trained, and padding is zeroed
before each layer that looks sideways, so a clip's logits are the same alone and in a padded batch.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.audio_utils import mel_filter_bank
from transformers.modeling_outputs import CausalLMOutput

from vocalflows_data.audio import SPEECH_RATE

_WINDOW, _FFT = 400, 512
_FLOOR = (
    1e-2  # some 50 dB below a vowel of a clip scaled to unit variance: what is quieter is a stem's residue
)


class MelCtcConfig(PreTrainedConfig):
    """`conv_stride` is the samples between spectra, then the spectra in a frame."""

    vocab_size: int = 29
    pad_token_id: int = 0
    conv_stride: tuple[int, int] = (160, 3)
    mel_bins: int = 80
    dropout: float = 0.1


class LogMel(nn.Module):
    def __init__(self, bins: int, hop: int) -> None:
        super().__init__()
        self.hop = hop
        filters = mel_filter_bank(_FFT // 2 + 1, bins, 0, SPEECH_RATE / 2, SPEECH_RATE, mel_scale="slaney")
        self.register_buffer("filters", torch.from_numpy(filters).float().contiguous())

    def forward(self, samples: Tensor) -> Tensor:
        with torch.autocast(samples.device.type, enabled=False):
            window = torch.hann_window(_WINDOW, device=samples.device)
            spectra = torch.stft(
                samples, _FFT, self.hop, _WINDOW, window, pad_mode="constant", return_complex=True
            ).mT
            power = spectra.real.square() + spectra.imag.square()
            return torch.log(power @ self.filters + _FLOOR)


class FrameNorm(nn.BatchNorm1d):
    """Batch norm of each channel. It takes away what all frames share, which CTC is slow to see past."""

    def forward(self, frames: Tensor) -> Tensor:
        return super().forward(frames.flatten(0, 1)).view_as(frames)


def _inside(lengths: Tensor, count: int) -> Tensor:
    return (torch.arange(count, device=lengths.device) < lengths[:, None])[..., None]


class MelCtcModel(PreTrainedModel):
    main_input_name = "input_values"

    def __init__(self, config: MelCtcConfig, width: int) -> None:
        super().__init__(config)
        self.mel = LogMel(config.mel_bins, config.conv_stride[0])
        self.mel_norm = FrameNorm(config.mel_bins)
        self.lm_head = nn.Linear(width, config.vocab_size)

    def _init_weights(self, module: nn.Module) -> None:
        """Each layer keeps the values that it was made with."""

    def _get_feat_extract_output_lengths(self, input_lengths: Tensor) -> Tensor:
        """The frames of clips of so many samples, under the name that wav2vec2 has for them."""
        return input_lengths // math.prod(self.config.conv_stride) + 1

    def encode(self, mel: Tensor, inside: Tensor) -> Tensor:
        """Spectra to frames. `inside` (clips, frames, 1) is false on padding."""
        raise NotImplementedError

    def forward(self, input_values: Tensor, attention_mask: Tensor | None = None, **_: Any) -> CausalLMOutput:
        if attention_mask is None:
            attention_mask = torch.ones_like(input_values, dtype=torch.bool)
        lengths = attention_mask.sum(-1)
        mel = self.mel_norm(self.mel(input_values * attention_mask))
        mel = mel * _inside(lengths // self.mel.hop + 1, mel.shape[1])
        frames = math.ceil(mel.shape[1] / self.config.conv_stride[1])
        inside = _inside(self._get_feat_extract_output_lengths(lengths), frames)
        return CausalLMOutput(logits=self.lm_head(self.encode(mel, inside)))
