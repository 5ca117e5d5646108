"""From analysed songs to the datasets and the bank. Only what changed is written."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from vocalflows_data.audio import VOICE_RATE, read_audio
from vocalflows_data.bank import BankSong, write_bank
from vocalflows_data.bank.writing import BankPart
from vocalflows_data.building.report import report_page
from vocalflows_data.building.store import Build, BuiltSong, Manifest
from vocalflows_data.dataset.cards import SongSummary, dataset_card
from vocalflows_data.dataset.rows import clip_rows, phoneme_rows, song_row
from vocalflows_data.dataset.schema import CONFIGS, DATASET_VERSION, DATASETS, parquet_bytes, to_table
from vocalflows_data.files import keep_only, text_digest, write_bytes
from vocalflows_data.pronunciation import PHONEMES

_TABLE_FILE = r".+-[0-9a-f]{16}\.parquet"


def table_path(build: Build, song: BuiltSong, config: str) -> Path:
    dataset = next(name for name, configs in DATASETS.items() if config in configs)
    digest = text_digest(astuple(song), DATASET_VERSION)[:16]
    return build.folder / dataset / config / f"{song.id}-{digest}.parquet"


def write_tables(build: Build, song: BuiltSong, mix: Callable[[], bytes]) -> None:
    """A Parquet file in each config for one song. No card lists them yet."""
    if all(table_path(build, song, config).exists() for config in CONFIGS):
        return
    entry = build.entry(song.key)
    alignment, vocals = entry.alignment(), read_audio(entry.vocals, VOICE_RATE)
    rest = entry.accompaniment.read_bytes() if entry.accompaniment.exists() else None
    rows = {
        "songs": [song_row(song, alignment, mix(), entry.vocals.read_bytes(), rest)],
        "lines": clip_rows("lines", song, alignment, vocals),
        "words": clip_rows("words", song, alignment, vocals),
        "phonemes": phoneme_rows(song.id, song.license, *entry.segments(), vocals),
    }
    for config in CONFIGS:
        write_bytes(table_path(build, song, config), parquet_bytes(to_table(config, rows[config])))


def summarise(build: Build, song: BuiltSong) -> SongSummary:
    entry = build.entry(song.key)
    alignment, (segments, _) = entry.alignment(), entry.segments()
    phonemes = Counter(PHONEMES[code] for code in segments["phoneme"])
    words = sum(len(line.words) for line in alignment.lines)
    credits = song.artist, song.title, song.license, song.source, song.separator, song.built_with
    return SongSummary(*credits, song.split, alignment.duration, words, len(segments), phonemes)


def bank_parts(build: Build, songs: Sequence[BuiltSong]) -> Iterator[BankPart]:
    for song in songs:
        entry = build.entry(song.key)
        segments, words = entry.segments()
        pitches = segments["pitch"][(segments["stress"] >= 0) & (segments["pitch"] > 0)]
        pitch = round(float(np.median(pitches)), 2) if len(pitches) else 0.0
        credits = song.id, song.artist, song.title, song.license, song.source
        yield BankPart(
            BankSong(*credits, song.split, song.key, pitch, len(segments)),
            segments,
            words,
            entry.vocals,
            entry.pitch,
        )


def finish(build: Build, manifest: Manifest) -> list[SongSummary]:
    """Make the manifest's songs the current ones. Until a card is replaced, its earlier files stay."""
    songs = manifest.songs
    summaries = [summarise(build, song) for song in songs]
    write_bank(build.folder / "bank", bank_parts(build, songs))
    write_bytes(build.folder / "report.html", report_page(build, manifest, summaries))
    build.write_manifest(manifest)
    for dataset, configs in DATASETS.items():
        folder = build.folder / dataset
        files: dict[str, dict[str, list[str]]] = {config: {} for config in configs}
        for config in configs:
            for song in songs:
                name = table_path(build, song, config).relative_to(folder).as_posix()
                files[config].setdefault(song.split, []).append(name)
        write_bytes(
            folder / "README.md",
            dataset_card(f"VocalFlows {dataset}", files, text_digest(songs), summaries, published=False),
        )
        keep_only(folder)
        for config in configs:
            keep_only(folder / config, {table_path(build, song, config) for song in songs}, _TABLE_FILE)
    if not manifest.failed:  # a fault may pass, and then its song need not be analysed again
        build.keep_entries(songs)
    return summaries
