"""Lays a build out as a dataset repo: one card, the four configs, and the bank of its open songs."""

import re
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
from tqdm import tqdm

from vocalflows_data.bank import write_bank
from vocalflows_data.building.outputs import bank_parts, summarise, table_path
from vocalflows_data.building.store import Build, BuiltSong
from vocalflows_data.dataset.cards import dataset_card
from vocalflows_data.dataset.schema import CONFIGS, parquet_bytes, to_table
from vocalflows_data.files import file_digest, text_digest, write_bytes, write_json
from vocalflows_data.licenses import terms_of
from vocalflows_data.publishing.rights import RESTRICTED_COLUMNS, open_song_row, public_source, restricted_row
from vocalflows_data.templates import CARDS

PUBLISHED_VERSION = 1
MARKER = "vocalflows.json"
_RESTRICTED_SONGS_TO_POOL = 10
_TABLE = re.compile(
    rf"({'|'.join(CONFIGS)})/(?:train|test)-(?P<rights>open|restricted)-(?P<id>[^/]+)\.parquet"
)
_BANK_FILE = re.compile(r"bank/(bank\.json|\w+\.(flac|npy))")


def is_open(song: BuiltSong) -> bool:
    return terms_of(song.license).open


def is_ours(name: str) -> bool:
    """Whether a repo's file is data that `publish` wrote, and so may be removed when stale."""
    return bool(_TABLE.fullmatch(name) or _BANK_FILE.fullmatch(name))


def open_ids(names: Iterable[str]) -> set[str]:
    """The songs that a repo with these files holds in full."""
    return {match["id"] for name in names if (match := _TABLE.fullmatch(name)) and match["rights"] == "open"}


def _table_bytes(source: Path, config: str, song: BuiltSong) -> bytes:
    if is_open(song) and config != "songs":
        return source.read_bytes()
    with source.open("rb") as file:
        rows = pq.read_table(
            file, columns=None if is_open(song) else list(RESTRICTED_COLUMNS[config])
        ).to_pylist()
    public = [open_song_row(row) if is_open(song) else restricted_row(config, row) for row in rows]
    return parquet_bytes(to_table(config, public))


def stage(build: Build, songs: Sequence[BuiltSong], folder: Path, title: str, *, progress: bool) -> None:
    digests = []
    for song in tqdm(songs, "Preparing", unit="song", disable=not progress):
        for config in CONFIGS:
            name = f"{config}/{song.split}-{'open' if is_open(song) else 'restricted'}-{song.id}.parquet"
            write_bytes(folder / name, _table_bytes(table_path(build, song, config), config, song))
            digests.append((name, file_digest(folder / name)))
    public = [replace(song, source=public_source(song.source) if is_open(song) else "") for song in songs]
    if shareable := list(filter(is_open, public)):
        write_bank(folder / "bank", bank_parts(build, shareable))

    summaries = [summarise(build, song) for song in public]
    # Counts of one restricted song's phonemes would be labels of a kind; a sum over several tells nothing.
    if len(songs) - len(shareable) < _RESTRICTED_SONGS_TO_POOL:
        summaries = [s if terms_of(s.license).open else replace(s, phonemes=Counter()) for s in summaries]
    files = {
        config: {song.split: [f"{config}/{song.split}-*.parquet"] for song in songs} for config in CONFIGS
    }
    write_bytes(
        folder / "README.md", dataset_card(title, files, text_digest(digests), summaries, published=True)
    )
    shutil.copyfile(CARDS / "regenerate.py", folder / "regenerate.py")
    write_json(folder / MARKER, {"format_version": PUBLISHED_VERSION})
