"""Joins songs' segments into a bank."""

import hashlib
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from vocalflows_data.bank.reading import BANK_VERSION, MANIFEST, BankSong
from vocalflows_data.bank.segments import Segments
from vocalflows_data.files import array_bytes, read_versioned, write_bytes, write_json
from vocalflows_data.pronunciation import PHONEMES


@dataclass(frozen=True)
class BankPart:
    """One song's share: its segments, the words that they index, its vocals and their pitch track."""

    song: BankSong
    segments: Segments
    words: list[str]
    vocals: Path
    pitch: Path


def write_bank(folder: Path, parts: Iterable[BankPart], beside: Path | None = None) -> list[str]:
    """Write a bank into a new folder, less the songs' files that are `beside` already. Names all its files.

    Files are named by content, so an earlier bank stays whole until its manifest is replaced.
    """
    folder.mkdir(parents=True, exist_ok=True)
    words: dict[str, int] = {}
    songs, tables = [], []
    for number, part in enumerate(parts):
        table = part.segments.copy()
        table["song"] = number
        table["word"] = np.array([words.setdefault(word, len(words)) for word in part.words])[table["word"]]
        songs.append(part.song)
        tables.append(table)
        for source, suffix in ((part.vocals, "flac"), (part.pitch, "npy")):
            if not ((beside or folder) / (name := f"{part.song.key}.{suffix}")).exists():
                shutil.copyfile(source, folder / name)
    segments = np.concatenate(tables)
    segments = segments[np.argsort(segments["phoneme"], kind="stable")]
    content = array_bytes(segments)
    index = f"index{hashlib.sha256(content).hexdigest()[:16]}"
    write_bytes(folder / f"{index}.npy", content)
    manifest = {
        "format_version": BANK_VERSION,
        "index": index,
        "offsets": np.searchsorted(segments["phoneme"], np.arange(len(PHONEMES) + 1)).tolist(),
        "songs": [asdict(song) for song in songs],
        "words": list(words),
    }
    write_json(folder / MANIFEST, manifest)
    return bank_files(folder)


def bank_files(folder: Path) -> list[str]:
    """The names of a bank's files, by its manifest."""
    manifest = read_versioned(folder / MANIFEST, BANK_VERSION)
    songs = (f"{song['key']}.{suffix}" for song in manifest["songs"] for suffix in ("flac", "npy"))
    return [MANIFEST, f"{manifest['index']}.npy", *songs]
