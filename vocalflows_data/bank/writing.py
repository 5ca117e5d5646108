"""Joins songs' segments into a bank."""

import hashlib
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from vocalflows_data.bank.reading import BANK_VERSION, MANIFEST, BankSong
from vocalflows_data.bank.segments import Segments
from vocalflows_data.files import array_bytes, keep_only, staged, write_bytes, write_json
from vocalflows_data.pronunciation import PHONEMES

DATA_FILE = r"(index[0-9a-f]{16}|[0-9a-f]{24})\.(flac|npy)"


@dataclass(frozen=True)
class BankPart:
    """One song's share: its segments, the words that they index, its vocals and their pitch track."""

    song: BankSong
    segments: Segments
    words: list[str]
    vocals: Path
    pitch: Path


def write_bank(folder: Path, parts: Iterable[BankPart]) -> None:
    """Files are named by content and the manifest goes last, so an earlier bank stays whole until then."""
    words: dict[str, int] = {}
    songs, tables = [], []
    for number, part in enumerate(parts):
        table = part.segments.copy()
        table["song"] = number
        table["word"] = np.array([words.setdefault(word, len(words)) for word in part.words])[table["word"]]
        songs.append(part.song)
        tables.append(table)
        for source, suffix in ((part.vocals, "flac"), (part.pitch, "npy")):
            if not (target := folder / f"{part.song.key}.{suffix}").exists():
                with staged(target) as draft:
                    shutil.copyfile(source, draft)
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
    names = [MANIFEST, f"{index}.npy", *(f"{song.key}.{kind}" for song in songs for kind in ("flac", "npy"))]
    keep_only(folder, {folder / name for name in names}, DATA_FILE)
