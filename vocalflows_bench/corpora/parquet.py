"""A corpus from Parquet tables: those of a build or a published repo, or any dataset of clips."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from vocalflows_bench.corpora.corpus import (
    AUDIO_KINDS,
    BY_ALIGNER,
    Corpus,
    CorpusSong,
    Item,
    chosen_languages,
)
from vocalflows_bench.corpora.dataset_files import chosen_splits, digest_of, unsplit_notice
from vocalflows_bench.corpora.hub_dataset import clips_corpus, parquet_clips
from vocalflows_data.building.store import Manifest
from vocalflows_data.dataset.reader import NO_SPLIT, DatasetFiles
from vocalflows_data.dataset.schema import Row, Table
from vocalflows_data.dataset.upgrade import doubts_of, language_of
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics.language import ENGLISH

_SONG_COLUMNS = ("id", "artist", "title", "license", "separator", "lyrics", "lines", "words")
_CLIPS_NOTICE = (
    "These clips are cut from the vocals, and lack what the build doubted. The config songs has them all."
)


def parquet_corpus(
    name: str,
    dataset: DatasetFiles,
    splits: Mapping[str, str],
    split: str,
    language: str | None,
    manifest: Manifest,
) -> Corpus:
    """`splits` has each table's split. `manifest` is of the build that holds `dataset`, or is empty."""
    present = set(splits.values())
    # Tables of no split may still have a column that gives one.
    chosen = present if present == {NO_SPLIT} else chosen_splits(name, present, split)
    files = [file for file, own in splits.items() if own in chosen]
    tables = dict(zip(files, map(Table, dataset.fetch(files)), strict=True))
    columns = _common_columns(tables)
    is_ours = all(table.is_of_a_build() for table in tables.values()) and bool({"lyrics", "text"} & columns)
    notices: tuple[str, ...] = ()
    if is_ours:
        tables, notices = _in_language(f"{name} {split}", tables, columns, language)
        files = list(tables)
        _require_unrestricted(tables.values(), columns)
    if is_ours and "lyrics" in columns:
        chosen_splits(name, present, split)
        recordings = (dataset.marker or manifest).recordings or {}
        songs = tuple(song for file in files for song in _songs(tables[file], splits[file], recordings))
        return Corpus(f"{name} {split}", songs, BY_ALIGNER, ("song", "line", "word"), AUDIO_KINDS, notices)
    rows = [row for file in files for row in parquet_clips(tables[file], file, splits[file])]
    corpus = clips_corpus(name, dataset, rows, split, language)
    if is_ours:
        corpus = _as_vocal_clips(corpus, {song.id: song.title for song in manifest.songs})
    return corpus.with_notices(*notices, *unsplit_notice(splits.items(), chosen))


def _common_columns(tables: Mapping[str, Table]) -> frozenset[str]:
    """Tables with different columns belong to different datasets."""
    kinds = {frozenset(table.schema().names): name for name, table in tables.items()}
    if len(kinds) > 1:
        first, second, *_ = kinds.values()
        raise VocalFlowsError(f"{first} and {second} have different columns: give the folder of one dataset.")
    return next(iter(kinds))


def _in_language(
    name: str, tables: dict[str, Table], columns: frozenset[str], language: str | None
) -> tuple[dict[str, Table], tuple[str, ...]]:
    """A table is of one song. Those of the first releases are English, and do not say so."""
    stated = {
        file: language_of(table.rows(["language"])[0]) if "language" in columns else ENGLISH
        for file, table in tables.items()
        if table.has_rows()
    }
    codes, notices = chosen_languages(name, stated.values(), language)
    return {file: tables[file] for file, code in stated.items() if code in codes}, tuple(notices)


def _require_unrestricted(tables: Iterable[Table], columns: frozenset[str]) -> None:
    """`publish` leaves a restricted song's rows without text and audio."""
    id, text = ("id", "lyrics") if "lyrics" in columns else ("song_id", "text")
    if withheld := [row[id] for table in tables for row in table.rows([id, text]) if row[text] is None]:
        raise VocalFlowsError(
            f"The audio and lyrics of {', '.join(dict.fromkeys(withheld))} are restricted, and were not "
            "published: restore them with `vocalflows regenerate`, and give the build that it makes."
        )


def _as_vocal_clips(corpus: Corpus, titles: Mapping[str, str]) -> Corpus:
    """A build's config `lines` or `words`. With the `titles` of its songs, a model's record can name them."""
    songs = tuple(
        replace(song, title=titles.get(song.group, ""), mix=None, vocals=song.mix) for song in corpus.songs
    )
    return replace(corpus, songs=songs, times=BY_ALIGNER, audio_kinds=("vocals",)).with_notices(_CLIPS_NOTICE)


def _songs(table: Table, split: str, recordings: Mapping[str, str]) -> Iterator[CorpusSong]:
    rows = table.rows([*_SONG_COLUMNS, *{"language"} & set(table.schema().names)])
    for row, mix, vocals in zip(rows, table.audio("mix"), table.audio("vocals"), strict=True):
        yield CorpusSong(
            id=row["id"],
            group=row["id"],
            recording=recordings.get(row["id"]) or digest_of(row["id"], mix),
            lyrics=row["lyrics"],
            artist=row["artist"],
            title=row["title"],
            license=row["license"],
            split=split or "test",
            separator=row["separator"],
            language=language_of(row),
            lines=_items(f"{row['id']}-l", row["lines"], [bool(line["flag"]) for line in row["lines"]]),
            words=_items(f"{row['id']}-w", row["words"], doubts_of(row)),
            mix=mix,
            vocals=vocals,
        )


def _items(prefix: str, spans: list[Row], doubts: list[bool]) -> tuple[Item, ...]:
    return tuple(
        Item(f"{prefix}{number:04d}", span["text"], span["start"], span["end"], trusted=not doubtful)
        for number, (span, doubtful) in enumerate(zip(spans, doubts, strict=True))
    )
