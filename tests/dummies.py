"""Small songs cut from the starter bank's synthetic singing, and recognizers that need no model."""

from functools import cache
from pathlib import Path

import numpy as np

from vocalflows_data.audio import VOICE_RATE
from vocalflows_data.audio.activity import runs
from vocalflows_data.audio.codec import encode_audio, read_audio
from vocalflows_data.bank import open_bank
from vocalflows_data.bank.store import STARTER_FOLDER
from vocalflows_data.models.files import model_folder

RELEASED = Path(__file__).with_name("released")
LINES = [line for line in (STARTER_FOLDER.parent / "lyrics.txt").read_text().splitlines() if line]


def silence(seconds):
    return np.zeros(round(seconds * VOICE_RATE), np.float32)


@cache
def sung_lines():
    """The audio of the first 24 `LINES`, which digital silence keeps apart."""
    song = next(song for song in open_bank().songs if song.title == "Starter 1")
    samples = read_audio(STARTER_FOLDER / f"{song.key}.flac", VOICE_RATE)
    rests = [(start, end) for start, end in runs(samples == 0) if end - start >= VOICE_RATE // 2]
    ends = [start for start, _ in rests[1:]] + [len(samples)]
    clips = [samples[first:last] for (_, first), last in zip(rests, ends, strict=True)]
    assert len(clips) == 24
    return clips


def vocals_of(numbers):
    return np.concatenate(
        [part for n in numbers for part in (silence(0.6), sung_lines()[n])] + [silence(0.6)]
    )


def lyrics_of(numbers):
    return "\n".join(LINES[n] for n in numbers)


def band(count, seed):
    """Quiet plucked notes that never repeat."""
    rng, time = np.random.default_rng(seed), np.arange(VOICE_RATE // 4) / VOICE_RATE
    notes = [
        sum(np.sin(2 * np.pi * k * hz * time) / k for k in range(1, 9)) * np.exp(-8 * time)
        for hz in rng.uniform(110, 440, count // len(time) + 1)
    ]
    return (0.02 * np.concatenate(notes)[:count]).astype(np.float32)


def write_song(folder, name, numbers, *, stem=True):
    vocals = vocals_of(numbers)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.flac").write_bytes(encode_audio(vocals + band(len(vocals), list(numbers)), VOICE_RATE))
    (folder / f"{name}.txt").write_text(lyrics_of(numbers), "utf-8")
    if stem:
        (folder / f"{name}.vocals.flac").write_bytes(encode_audio(vocals, VOICE_RATE))


def files_of(folder):
    """Every file's content, by its path inside the folder, less the lock and the record of what is ours."""
    paths = (
        path
        for path in folder.rglob("*")
        if path.is_file() and ".vocalflows" not in path.relative_to(folder).parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


class ScriptedRecognizer:
    """Answers every clip with the same text, and counts the clips."""

    name = "scripted"

    def __init__(self, answer):
        self.answer, self.clips = answer, 0

    def transcribe(self, clips):
        self.clips += len(clips)
        return [self.answer] * len(clips)


def changed_model(name, folder, changes):
    """The model with some files rewritten, or with None taken away."""
    folder.mkdir()
    for file in model_folder(name).iterdir():
        if file.name not in changes:
            (folder / file.name).symlink_to(file.resolve())
    for file, text in changes.items():
        if text is not None:
            (folder / file).write_text(text)
    return folder
