"""Fits the melody model to public-domain scores, and writes it into the package.

python -m scripts.melody.fit SCORES

SCORES holds `lead-sheets/` (OpenEWLD) and `lieder/` (OpenScore Lieder), as compressed MusicXML with English
lyrics. A quarter of them are left out, for `benchmarks/melodies.py`. A tenth of the others check the fit.
"""

import argparse
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch.nn import functional

import vocalflows_ga.music
from scripts.melody.scores import Song, is_held_out, read_scores
from vocalflows_ga.music import Chord, notes_of, tune_of
from vocalflows_ga.music.cost import choices_in, slots_of
from vocalflows_ga.music.features import Context, Sung, TuneSoFar, start_choice
from vocalflows_ga.music.form import kin_of
from vocalflows_ga.music.grid import STRAIGHT, grid_of
from vocalflows_ga.music.layout import start_offsets
from vocalflows_ga.music.model import MODEL_FILE, VALUES, Choice
from vocalflows_ga.music.prosody import syllables_of

HIDDEN = {"start": 16, "rhythm": 40, "pitch": 40}
EPOCHS = {"start": 30, "rhythm": 8, "pitch": 8}
BATCH, RATE, DECAY, DROPOUT = 256, 0.006, 0.08, 0.1
ART_SONG_WEIGHT = 0.5
_MOST_CANDIDATES = 25

# The rows of the shared and of the own features, which candidates there are, the one taken, and its weight.
Example = tuple[np.ndarray, np.ndarray, np.ndarray, int, float]


def choices_of(song: Song, *, is_art_song: bool, closes: bool) -> Iterator[tuple[Choice, int]]:
    grid, bar, count = grid_of(STRAIGHT, song.meter), song.meter.bar_ticks, len(song.lines)
    centre = round(fmean(note.midi for melody in song.melodies for note in notes_of(melody)))
    onsets = [melody[0][0].onset for melody in song.melodies]
    downbeats = [(onset + bar // 2) // bar * bar for onset in onsets]
    downbeats.append(-(-song.melodies[-1][-1][-1].end // bar) * bar)
    starts = [onset - downbeat for onset, downbeat in zip(onsets, downbeats, strict=False)]
    paces = np.diff(downbeats) / [len(melody) for melody in song.melodies]

    def chord_at(tick: int) -> Chord | None:
        at = bisect_right(song.chords, tick, key=lambda change: change[0])
        return song.chords[at - 1][1] if at else None

    earlier: list[Sung] = []
    for line, (words, melody, kin) in enumerate(
        zip(song.lines, song.melodies, kin_of(song.lines), strict=True)
    ):
        context = Context(
            syllables_of(words), song.meter, kin, earlier, closes and line + 1 == count, is_art_song
        )
        if starts[line] in (offsets := start_offsets(song.meter)) and len(offsets) <= _MOST_CANDIDATES:
            own_paces = [paces[line], line and paces[line - 1]]
            yield (
                start_choice(context, starts[:line], own_paces, offsets),
                int(offsets.searchsorted(starts[line])),
            )
        tune = TuneSoFar(context, slots_of(melody, grid, song.meter, chord_at), song.key, centre)
        yield from choices_in(melody, context, grid, [*onsets, downbeats[-1]][line + 1], tune)
        earlier.append(Sung(tuple(notes[0].onset for notes in melody), tune_of(melody)))


def views_of(song: Song, *, is_art_song: bool, rng: np.random.Generator) -> Iterator[tuple[Song, bool]]:
    """Users bring whole songs and a few lines, with chords and without. Each comes with whether it closes."""
    with_chords = rng.random() < 0.5
    yield song if with_chords else replace(song, chords=()), True
    start = 0
    while start < len(song.lines) and not is_art_song:
        part = slice(start, start := start + int(rng.choice([1, 2, 4, 8])))
        chords = () if with_chords else song.chords
        yield (
            replace(song, lines=song.lines[part], melodies=song.melodies[part], chords=chords),
            start >= len(song.lines),
        )


def examples_of(
    songs: Sequence[tuple[Song, bool]], rng: np.random.Generator
) -> dict[str, list[torch.Tensor]]:
    examples: dict[str, list[Example]] = defaultdict(list)
    for song, is_art_song in songs:
        for view, closes in views_of(song, is_art_song=is_art_song, rng=rng):
            for choice, taken in choices_of(view, is_art_song=is_art_song, closes=closes):
                shared, own = choice.rows()
                padded = np.zeros((_MOST_CANDIDATES, len(own)), np.int16)
                padded[: own.shape[1]] = own.T
                is_real = np.arange(_MOST_CANDIDATES) < own.shape[1]
                examples[choice.kind].append(
                    (shared, padded, is_real, taken, ART_SONG_WEIGHT if is_art_song else 1.0)
                )
    return {
        kind: [torch.from_numpy(np.array(column)) for column in zip(*own, strict=True)]
        for kind, own in examples.items()
    }


def loss_of(
    vectors: torch.Tensor, output: torch.Tensor, batch: Sequence[torch.Tensor], dropout: float
) -> torch.Tensor:
    shared, own, is_real, taken, weights = batch
    hidden = functional.embedding_bag(own.flatten(0, 1).long(), vectors, mode="sum").unflatten(
        0, own.shape[:2]
    )
    hidden = (hidden + functional.embedding_bag(shared, vectors, mode="sum")[:, None]).relu()
    costs = (hidden @ functional.dropout(output.expand(len(taken), -1), dropout)[:, :, None])[:, :, 0]
    losses = functional.cross_entropy(-costs.masked_fill(~is_real, torch.inf), taken, reduction="none")
    return (losses * weights).sum() / weights.sum()


def fit(kind: str, train: Sequence[torch.Tensor], check: Sequence[torch.Tensor]) -> dict[str, np.ndarray]:
    rows = VALUES * (train[0].shape[-1] + train[1].shape[-1])
    is_used = torch.zeros(rows, 1)
    is_used[train[0].unique()] = is_used[train[1].unique().long()] = 1
    vectors = (0.05 * torch.randn(rows, HIDDEN[kind]) * is_used).requires_grad_()
    output = (0.3 * torch.randn(HIDDEN[kind])).requires_grad_()
    optimizer = torch.optim.AdamW([vectors, output], weight_decay=DECAY)
    batches = -(-len(train[0]) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, total_steps=EPOCHS[kind] * batches)
    for _ in range(EPOCHS[kind]):
        for chosen in torch.randperm(len(train[0])).split(BATCH):
            optimizer.zero_grad()
            loss_of(vectors, output, [column[chosen] for column in train], DROPOUT).backward()
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        own, other = (loss_of(vectors, output, [c[:20_000] for c in data], 0) for data in (train, check))
    weights = (int(is_used.sum()) + 1) * HIDDEN[kind]
    print(f"{kind}: {weights:,} weights, {len(train[0]):,} choices; {own:.3f} nats, {other:.3f} on others")
    return {
        f"{kind}_{name}": part.detach().half().numpy()
        for name, part in (("vectors", vectors), ("output", output))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scores", type=Path)
    folder = parser.parse_args().scores
    songs = [
        (song, name == "lieder")
        for name in ("lead-sheets", "lieder")
        for song in read_scores(folder / name)
        if not is_held_out(song.name)
    ]
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    is_check = [zlib.adler32(song.name.encode()) % 10 == 0 for song, _ in songs]
    train, check = (
        examples_of([song for song, own in zip(songs, is_check, strict=True) if own == wanted], rng)
        for wanted in (False, True)
    )
    weights = {name: array for kind in HIDDEN for name, array in fit(kind, train[kind], check[kind]).items()}
    np.savez_compressed(Path(vocalflows_ga.music.__file__).with_name(MODEL_FILE), **weights)


if __name__ == "__main__":
    main()
