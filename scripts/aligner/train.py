"""Trains the aligner's head on a frozen Whisper encoder. Its only data are synthetic songs.

python -m scripts.aligner.train WORK [--model openai/whisper-base]

It needs `pip install wordfreq`, and Debian's espeak-ng, fluidsynth and fluid-soundfont-gm. WORK keeps the
songs and their features. The head is written into the package.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from scripts.aligner.songs import song
from scripts.aligner.speech import LANGUAGES
from vocalflows_data.alignment.aligner import DILATIONS, FEATURE_LIMIT, HEADS
from vocalflows_data.alignment.letters import FRAME_SECONDS, HOLD, HOP, LETTERS, ONSET, REST, plain_letters
from vocalflows_data.models.files import model_folder
from vocalflows_data.models.whisper.checkpoint import StoredWeights
from vocalflows_data.models.whisper.encoder import Encoder, int8_encoder

_WIDTH = 192
_BATCH, _CROP_FRAMES = 12, 250
_NOISE, _DROPOUT, _NO_LANGUAGE = 0.3, 0.2, 0.15
_LEARNING_RATE, _WEIGHT_DECAY = 2.5e-3, 0.1
_ONSET_SHAPE = (0.3, 0.7, 1, 0.7, 0.3)
_NEVER = -30.0
Timed = tuple[list[int], int, int]  # a word's letters, and its first and last frame, the last excluded


@dataclass(frozen=True)
class Example:
    features: torch.Tensor
    language: int
    words: list[Timed]


class Head(nn.Module):
    """`head_probabilities` is the same network in NumPy. The last language stands for any other."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs, _WIDTH), nn.Linear(_WIDTH, ONSET + 1)
        self.language = nn.Embedding.from_pretrained(torch.zeros(len(LANGUAGES) + 1, _WIDTH), freeze=False)
        self.norms = nn.ModuleList(nn.LayerNorm(_WIDTH) for _ in range(len(DILATIONS) + 1))
        self.layers = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in DILATIONS)

    def forward(self, features: torch.Tensor, languages: torch.Tensor) -> torch.Tensor:
        x = self.first(features) + self.language(languages)[:, None]
        for norm, layer, step in zip(self.norms, self.layers, DILATIONS, strict=False):
            padded = functional.pad(norm(x), (0, 0, step, step))
            views = [padded[:, at : at + x.shape[1]] for at in (0, step, 2 * step)]
            x = x + functional.gelu(layer(torch.cat(views, -1)))
        return self.last(self.norms[-1](x))


def example(seed: int, work: Path, model: str, encode: Encoder) -> Example:
    sound, labels, features = (work / f"{seed}.{end}" for end in ("npy", "json", f"{Path(model).name}.npy"))
    if not labels.is_file():
        made = song(seed)
        np.save(sound, made.samples.astype(np.float16))
        labels.write_text(json.dumps([made.language, made.words]))
    if not features.is_file():
        samples = np.load(sound).astype(np.float32)
        # Every fifth song is cut up, since the aligner also gets short recordings.
        count = 1 if seed % 5 else int(np.ceil(30 / np.random.default_rng(seed).uniform(3, 20)))
        clips = np.array_split(samples.reshape(-1, HOP), count)
        np.save(features, np.concatenate([encode(clip.ravel()) for clip in clips]).astype(np.float16))
    language, words = json.loads(labels.read_text())
    timed = [
        ([*map(LETTERS.index, plain_letters(text))], round(start / FRAME_SECONDS), round(end / FRAME_SECONDS))
        for text, start, end in words
    ]
    return Example(torch.from_numpy(np.load(features)), [*LANGUAGES].index(language), timed)


def _targets(log_probs: torch.Tensor, crops: list[list[Timed]]) -> tuple[torch.Tensor, torch.Tensor]:
    """Each frame's sounds and onset. Inside a word, CTC shares the frames out among its letters.

    So a word's first letter is learnt where the word begins. A word that its crop cuts has no target.
    """
    sounds, onsets, words = torch.zeros_like(log_probs), torch.zeros(len(log_probs)), []
    sounds[:, REST] = 1
    for at, crop in zip(range(0, len(log_probs), _CROP_FRAMES), crops, strict=True):
        for letters, first, last in crop:
            sounds[at + max(first, 0) : at + min(last, _CROP_FRAMES)] = 0
            if first >= 0:
                onsets[at + first] = 1
            if first >= 0 and first + len(letters) <= last <= _CROP_FRAMES:
                words.append((letters, at + first, last - first))
    spellings, firsts, lengths = zip(*words, strict=True)
    steps = torch.arange(max(lengths))[:, None]
    frames, is_inside = torch.tensor(firsts) + steps, steps < torch.tensor(lengths)
    own = log_probs[frames.clamp(max=len(log_probs) - 1)]
    own[..., REST] = own[0, :, HOLD] = _NEVER
    own = own.log_softmax(-1).requires_grad_()
    labels, sizes = torch.tensor([letter for each in spellings for letter in each]), [*map(len, spellings)]
    functional.ctc_loss(own, labels, lengths, sizes, HOLD, "sum", zero_infinity=True).backward()
    sounds[frames[is_inside]] = (own.exp() - own.grad).detach().clamp(0, 1)[is_inside]  # CTC's posteriors
    spread = functional.conv1d(onsets[None, None], torch.tensor([[_ONSET_SHAPE]]), padding="same")
    return sounds, spread.flatten().clamp(max=1)


def train(examples: list[Example], epochs: float, rng: np.random.Generator) -> dict[str, torch.Tensor]:
    sample = torch.cat([each.features[::20] for each in examples]).float()
    mean, deviation, (frames, width) = sample.mean(0), sample.std(0), examples[0].features.shape
    for each in examples:
        each.features[:] = ((each.features - mean) / deviation).clamp(-FEATURE_LIMIT, FEATURE_LIMIT)
    head, steps = Head(width), int(epochs * len(examples) * frames / _BATCH / _CROP_FRAMES)
    optimizer = torch.optim.AdamW(head.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, steps, pct_start=0.1)
    noises = _NOISE * torch.randn(160, _CROP_FRAMES, width)  # drawing it anew would be most of a step
    for _ in tqdm(range(steps), "Training", mininterval=10):
        batch = [examples[index] for index in rng.integers(len(examples), size=_BATCH)]
        starts = rng.integers(-60, frames - _CROP_FRAMES + 60, _BATCH).clip(0, frames - _CROP_FRAMES).tolist()
        x = torch.stack(
            [each.features[at : at + _CROP_FRAMES] for each, at in zip(batch, starts, strict=True)]
        )
        x = x + noises[rng.integers(len(noises), size=_BATCH)] + _NOISE * torch.randn(_BATCH, 1, width)
        languages = [each.language if rng.random() > _NO_LANGUAGE else len(LANGUAGES) for each in batch]
        logits = head(functional.dropout1d(x.mT, _DROPOUT).mT, torch.tensor(languages)).flatten(0, 1)
        log_probs = logits[:, :ONSET].log_softmax(-1)
        crops = [
            [(letters, a - at, b - at) for letters, a, b in each.words if b > at and a < at + _CROP_FRAMES]
            for each, at in zip(batch, starts, strict=True)
        ]
        sounds, onsets = _targets(log_probs.detach(), crops)
        loss = functional.binary_cross_entropy_with_logits(logits[:, ONSET], onsets)
        optimizer.zero_grad()
        (loss - (sounds * log_probs).sum() / sounds.sum()).backward()
        nn.utils.clip_grad_norm_(head.parameters(), 1)
        optimizer.step()
        schedule.step()
    return {"mean": mean, "deviation": deviation} | {k: v.half() for k, v in head.state_dict().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default="openai/whisper-base")
    parser.add_argument("--songs", type=int, default=640)
    parser.add_argument("--epochs", type=float, default=9)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    encode = int8_encoder(folder := model_folder(options.model))
    examples = [
        example(seed, options.work, options.model, encode)
        for seed in tqdm(range(options.songs), "Songs", mininterval=10)
    ]
    torch.manual_seed(0)
    arrays = {
        name: value.numpy()
        for name, value in train(examples, options.epochs, np.random.default_rng(0)).items()
    }
    mark = StoredWeights(folder, "encoder")["conv1.bias"]
    np.savez(HEADS / f"{Path(options.model).name}.npz", languages=[*LANGUAGES], encoder_mark=mark, **arrays)


if __name__ == "__main__":
    main()
