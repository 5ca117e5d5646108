"""A bank on disk. The index is memory-mapped and audio is read a segment at a time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vocalflows_data.audio import VOICE_RATE, Samples, Seconds, read_span
from vocalflows_data.bank.segments import SEGMENT, Segments
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import read_versioned
from vocalflows_data.hub import dataset_folder
from vocalflows_data.pronunciation import PHONEMES

BANK_VERSION = 1
MANIFEST = "bank.json"
STARTER = "starter"
STARTER_FOLDER = Path(__file__).parents[1] / "starter" / "bank"


@dataclass(frozen=True)
class BankSong:
    """`key` names the song's files. `pitch` is the median MIDI pitch of its vowels."""

    id: str
    artist: str
    title: str
    license: str
    source: str
    split: str
    key: str
    pitch: float
    segments: int


@dataclass(frozen=True, eq=False)
class Bank:
    """`segments` is sorted by phoneme, then by song and time. A segment is known by its row."""

    name: str
    folder: Path
    songs: tuple[BankSong, ...]
    words: dict[str, int]
    segments: Segments
    offsets: tuple[int, ...]

    def rows_of(self, phoneme: str) -> slice:
        code = PHONEMES.index(phoneme)
        return slice(self.offsets[code], self.offsets[code + 1])

    def song_of(self, row: int) -> BankSong:
        return self.songs[int(self.segments[row]["song"])]

    def times(self, row: int) -> tuple[Seconds, Seconds]:
        segment = self.segments[row]
        return round(float(segment["start"]), 3), round(float(segment["end"]), 3)

    def audio(self, row: int, margin: Seconds = 0.0) -> Samples:
        """A segment at `VOICE_RATE`, with `margin` of the song on each side."""
        start, end = self.times(row)
        first, last = round((start - margin) * VOICE_RATE), round((end + margin) * VOICE_RATE)
        return read_span(self.folder / f"{self.song_of(row).key}.flac", first, last - first)

    def pitch_track(self, row: int) -> Samples:
        """The `track_pitch` of the segment's whole song."""
        track: Samples = np.load(self.folder / f"{self.song_of(row).key}.npy", mmap_mode="r")
        return track


def open_bank(source: str | Path = STARTER) -> Bank:
    """The starter bank, or the bank of a build's folder or of a Hub dataset."""
    if source == STARTER:
        name, folder = STARTER, STARTER_FOLDER
    else:
        root = dataset_folder(source, ["bank/*"])
        name = str(root.resolve() if Path(source).is_dir() else source)
        folder = root if (root / MANIFEST).is_file() else root / "bank"
    if not (folder / MANIFEST).is_file():
        raise VocalFlowsError(f"{source} holds no bank: make one with `vocalflows build` or `regenerate`.")
    manifest = read_versioned(folder / MANIFEST, BANK_VERSION)
    try:
        songs = tuple(BankSong(**song) for song in manifest["songs"])
        if not all(key.isalnum() for key in (manifest["index"], *(song.key for song in songs))):
            raise ValueError("it names files outside its folder")
        segments = np.asarray(np.load(folder / f"{manifest['index']}.npy", mmap_mode="r"))
        if segments.dtype != SEGMENT or len(segments) != manifest["offsets"][-1]:
            raise ValueError("its index does not match")
        words = {word: index for index, word in enumerate(manifest["words"])}
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise VocalFlowsError(f"The bank in {folder} is damaged ({error}): build it again.") from error
    return Bank(name, folder, songs, words, segments, tuple(manifest["offsets"]))
