"""Whisper's decoder, a step at a time, for several beams of several clips.

`transformers` copies a clip's attention to the audio for every beam. Reading it is most of a step's time on
a CPU, so here the beams of a clip share one copy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch


@dataclass(frozen=True)
class Listening:
    """Where to look for a token's sound: in the attention of these `heads`, each a layer and a head of it,
    to any `width` frames in a row of those that `is_heard`, of shape (clips, frames), marks."""

    heads: Sequence[Sequence[int]]
    is_heard: torch.Tensor
    width: int


class SteppedDecoder:
    """Rows are ordered by clip, and every clip has as many as the others."""

    def __init__(self, model: Any, encoded: torch.Tensor, listening: Listening) -> None:
        self._decoder, self._project = model.model.decoder, model.proj_out
        self._heads = model.config.decoder_attention_heads
        self._audio = [self._keys_and_values(layer.encoder_attn, encoded) for layer in self._decoder.layers]
        self._past = [[part[:, :, :0] for part in keys_and_values] for keys_and_values in self._audio]
        self._listening, self._is_heard = listening, listening.is_heard
        self._attention: list[torch.Tensor] = []  # by layer: (clips, heads, beams, frames)

    def _split(self, states: torch.Tensor) -> torch.Tensor:
        return states.unflatten(-1, (self._heads, -1)).transpose(1, 2)  # (rows, heads, positions, width)

    def _keys_and_values(self, attention: Any, states: torch.Tensor) -> list[torch.Tensor]:
        return [self._split(project(states)).contiguous() for project in (attention.k_proj, attention.v_proj)]

    def _attend(
        self, attention: Any, states: torch.Tensor, memory: list[torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        queries = self._split(attention.q_proj(states).view(len(memory[0]), -1, states.shape[-1]))
        keys, values = memory
        # For so few queries, torch's fused attention takes five times as long in bfloat16.
        weights = (queries * attention.scaling @ keys.mT).softmax(-1)
        return attention.out_proj((weights @ values).transpose(1, 2).reshape(states.shape)), weights

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        """The logits that follow each row's next token."""
        position = self._decoder.embed_positions.weight[self._past[0][0].shape[2]]
        states = self._decoder.embed_tokens(tokens[:, None]) + position
        self._attention = []
        for layer, past, audio in zip(self._decoder.layers, self._past, self._audio, strict=True):
            normed = layer.self_attn_layer_norm(states)
            new = self._keys_and_values(layer.self_attn, normed)
            past[:] = [torch.cat(pair, dim=2) for pair in zip(past, new, strict=True)]
            states = states + self._attend(layer.self_attn, normed, past)[0]
            heard, weights = self._attend(layer.encoder_attn, layer.encoder_attn_layer_norm(states), audio)
            self._attention.append(weights)
            states = states + heard
            states = states + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(states))))
        return self._project(self._decoder.layer_norm(states))[:, 0].float()

    def focus(self) -> list[float]:
        """For each row, the largest share of the last step's attention that lay on one moment of its clip."""
        if not (heads := [self._attention[layer][:, head] for layer, head in self._listening.heads]):
            return [0.0] * len(self._past[0][0])
        shares = torch.stack(heads).float().mean(0) * self._is_heard[:, None]
        moments = shares.unfold(-1, self._listening.width, 1).sum(-1)
        return moments.amax(-1).flatten().tolist()

    def keep(self, rows: list[int], clips: list[int]) -> None:
        """Go on with these rows, which may repeat, and which belong to these clips."""
        if rows != list(range(len(self._past[0][0]))):
            self._past = [[part[rows] for part in past] for past in self._past]
        if len(clips) < len(self._audio[0][0]):
            self._audio = [[part[clips] for part in audio] for audio in self._audio]
            self._is_heard = self._is_heard[clips]
