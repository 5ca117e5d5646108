"""Writes analysed songs to the datasets, the bank and `report.html`. Unchanged files are not rewritten."""

from collections.abc import Callable, Sequence

import pyarrow as pa

from vocalflows_data.audio import VOICE_RATE
from vocalflows_data.audio.codec import read_audio
from vocalflows_data.bank import write_bank
from vocalflows_data.bank.store import MANIFEST
from vocalflows_data.building.report import SongOverview, report_page
from vocalflows_data.building.store import (
    ANALYSES,
    BANK,
    CARDS,
    REPORT,
    Build,
    Manifest,
    StoredAnalysis,
    manifest_bytes,
    song_files,
)
from vocalflows_data.dataset.card import dataset_card
from vocalflows_data.dataset.rows import BuiltSong, clip_rows, phoneme_rows, song_row
from vocalflows_data.dataset.schema import CONFIGS, DATASETS, Row, to_table, write_parquet
from vocalflows_data.io.files import files_in, text_digest
from vocalflows_data.output import OutputFolder
from vocalflows_data.songs.folder import BUILD_MANIFEST


def write_tables(
    out: OutputFolder, song: BuiltSong, stored: StoredAnalysis, mix: Callable[[], bytes]
) -> None:
    """Write a song's file in each config, with one table in memory at a time. No card lists them yet."""
    if all(out.has(song.table(config)) for config in CONFIGS):
        return

    def write(config: str, table: pa.Table) -> None:
        if not out.has(song.table(config)):
            with out.new_file(song.table(config)).open("wb") as file:
                write_parquet(table, file)

    def whole_song() -> Row:
        rest = stored.accompaniment.read_bytes() if stored.accompaniment.exists() else None
        return song_row(song, alignment, mix(), stored.vocals.read_bytes(), rest)

    alignment = stored.alignment()
    write("songs", to_table("songs", [whole_song()]))
    pa.default_memory_pool().release_unused()
    vocals = read_audio(stored.vocals, VOICE_RATE)
    for config in ("lines", "words"):
        write(config, to_table(config, clip_rows(config, song, alignment, vocals)))
    guessed = {index for index, word in enumerate(alignment.words()) if word.guessed}
    rows = phoneme_rows(song, stored.segments(), stored.record.words, vocals, guessed)
    write("phonemes", to_table("phonemes", rows))
    out.add()


def finish(out: OutputFolder, manifest: Manifest, overviews: Sequence[SongOverview]) -> None:
    """Make the manifest's songs the current ones. Until a card is replaced, its earlier files stay."""
    songs, summaries = manifest.songs, [each.summary for each in overviews]
    out.write(REPORT, report_page(manifest, overviews))
    parts = [each.bank_part for each in overviews if each.summary.segments]
    bank = write_bank(out.draft / BANK, parts, out.path / BANK) if parts else []
    out.write(BUILD_MANIFEST, manifest_bytes(manifest))
    for card, configs in zip(CARDS, DATASETS.values(), strict=True):
        files = {
            config: {
                split: [song.table(config).partition("/")[2] for song in songs if song.split == split]
                for split in Build(out.path).splits(songs, config)
            }
            for config in configs
        }
        text = dataset_card(None, files, text_digest(songs), summaries, published=False)
        out.write_card(card, text, needed=["configs"])
    wanted = {*files_in(out.draft), *(f"{BANK}/{name}" for name in bank)}
    wanted.update(*map(song_files, songs))
    if manifest.failed:  # a failure may be temporary, and its song should not need analysing again
        wanted.update(name for name in out.written if name.startswith(f"{ANALYSES}/"))
    out.add(last=[f"{BANK}/{MANIFEST}", BUILD_MANIFEST, *CARDS])
    out.keep_only(wanted)
