"""Whisper in torch, for a GPU: whole windows, encoded and decoded in batches."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration, WhisperModel

from vocalflows_data.audio import SPEECH_RATE, Samples
from vocalflows_data.models.devices import fastest_dtype
from vocalflows_data.models.files import load_weights
from vocalflows_data.models.whisper import Matrix, ranks_in
from vocalflows_data.models.whisper.checkpoint import alignment_heads


class TorchRuntime:
    def __init__(self, folder: Path, device: str) -> None:
        self.precision, self._heads = fastest_dtype(device), alignment_heads(folder) or [[0, 0]]
        self._model = load_weights(WhisperForConditionalGeneration, folder, dtype=self.precision).to(device)
        self._extractor = WhisperFeatureExtractor(self._model.config.num_mel_bins)

    @torch.inference_mode()
    def encode(self, clips: Sequence[Samples]) -> list[torch.Tensor]:
        inputs = self._extractor(list(clips), sampling_rate=SPEECH_RATE, return_tensors="pt")
        features = inputs.input_features.to(self._model.device, self._model.dtype)
        return [*self._model.model.encoder(features).last_hidden_state]

    @torch.inference_mode()
    def decoder(self, encoded: Sequence[torch.Tensor]) -> "TorchDecoder":
        return TorchDecoder(self._model, torch.stack([*encoded]), self._heads)


class TorchDecoder:
    """`transformers` would copy a clip's cross-attention keys and values for every beam, at every step."""

    def __init__(self, model: Any, encoded: torch.Tensor, followed: Sequence[Sequence[int]]) -> None:
        self._decoder, self._project, self._followed = model.model.decoder, model.proj_out, followed
        self._heads, self._clips = model.config.decoder_attention_heads, np.arange(len(encoded))
        self._audio = [self._keys_and_values(layer.encoder_attn, encoded) for layer in self._decoder.layers]
        self._past = [[part[:, :, :0] for part in keys_and_values] for keys_and_values in self._audio]

    def _split(self, states: torch.Tensor) -> torch.Tensor:
        return states.unflatten(-1, (self._heads, -1)).transpose(1, 2)  # (rows, heads, positions, size)

    def _keys_and_values(self, attention: Any, states: torch.Tensor) -> list[torch.Tensor]:
        return [self._split(project(states)).contiguous() for project in (attention.k_proj, attention.v_proj)]

    def _attend(
        self, attention: Any, states: torch.Tensor, memory: list[torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        keys, values = memory
        shares = (self._split(attention.q_proj(states)) * attention.scaling @ keys.mT).softmax(-1)
        return attention.out_proj((shares @ values).transpose(1, 2).reshape(states.shape)), shares

    @torch.inference_mode()
    def step(self, parents: Sequence[int], tokens: Sequence[int]) -> tuple[Matrix, Matrix]:
        self._clips, embed = self._clips[[*parents]], self._decoder.embed_tokens
        ranks = ranks_in(self._clips)
        grid = np.zeros((len(self._audio[0][0]), ranks.max() + 1), int)
        grid[self._clips, ranks] = np.arange(len(tokens))
        rows, ids, cells, clips, beams = (
            torch.as_tensor(each, device=embed.weight.device)
            for each in (parents, tokens, grid, self._clips, ranks)
        )
        states = embed(ids[:, None]) + self._decoder.embed_positions.weight[self._past[0][0].shape[2]]
        shares = []
        for layer, past, audio in zip(self._decoder.layers, self._past, self._audio, strict=True):
            normed = layer.self_attn_layer_norm(states)
            new = self._keys_and_values(layer.self_attn, normed)
            past[:] = [torch.cat([old[rows], own], dim=2) for old, own in zip(past, new, strict=True)]
            states = states + self._attend(layer.self_attn, normed, past)[0]
            by_clip = layer.encoder_attn_layer_norm(states)[:, 0][cells]
            attended, own_shares = self._attend(layer.encoder_attn, by_clip, audio)
            shares.append(own_shares)
            states = states + attended[clips, beams, None]
            states = states + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(states))))
        logits = self._project(self._decoder.layer_norm(states))[:, 0]
        attention = torch.stack([shares[layer][clips, head, beams] for layer, head in self._followed])
        return logits.float().cpu().numpy(), attention.float().mean(0).cpu().numpy()


def torch_encoder(folder: Path, device: str) -> Callable[[Samples], Matrix]:
    """For the aligner: the clip is not padded, and the last normalisation is left out."""
    model = load_weights(WhisperModel, folder, dtype="float32").encoder.to(device)
    extractor, gelu = WhisperFeatureExtractor(model.config.num_mel_bins), torch.nn.functional.gelu

    def encode(clip: Samples) -> Matrix:
        inputs = extractor(clip, sampling_rate=SPEECH_RATE, padding="longest", return_tensors="pt")
        with torch.inference_mode():
            x = gelu(model.conv2(gelu(model.conv1(inputs.input_features.to(device))))).mT
            x = x + model.embed_positions.weight[: x.shape[1]]
            for layer in model.layers:
                x = layer(x, None)
            return np.asarray(x[0].cpu().numpy())

    return encode
