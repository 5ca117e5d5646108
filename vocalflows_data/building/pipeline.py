"""`build`: each song is analysed once, and kept by its content and the settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from tqdm import tqdm

from vocalflows_data.alignment.song import AlignmentSettings
from vocalflows_data.building.analysis import GIVEN_STEM, NO_SEPARATOR, analyse, read_stems
from vocalflows_data.building.outputs import finish, write_tables
from vocalflows_data.building.store import BUILD_VERSION, Build, BuiltSong, Manifest
from vocalflows_data.ctc import DEFAULT_CTC_MODEL, CtcModel, load_ctc_model
from vocalflows_data.dataset.cards import phoneme_counts
from vocalflows_data.errors import SetupError, VocalFlowsError
from vocalflows_data.files import file_digest, text_digest
from vocalflows_data.lyrics import detect_language, read_lyrics
from vocalflows_data.songs import Problem, Song, find_songs, split_of


@dataclass(frozen=True)
class BuildSettings:
    """`separator` is for songs that come without a stem; `aligner` is a CTC model's Hub id or folder."""

    separator: str | None = None
    aligner: str = DEFAULT_CTC_MODEL
    device: str | None = None


@dataclass(frozen=True)
class BuildResult:
    """`skipped` songs are not in English; `failed` ones could not be built."""

    folder: Path
    songs: tuple[BuiltSong, ...]
    skipped: tuple[Problem, ...]
    failed: tuple[Problem, ...]
    segments: int
    missing_phonemes: tuple[str, ...]


class _NotEnglishError(VocalFlowsError):
    pass


def _build_song(
    song: Song, store: Build, settings: BuildSettings, model: Callable[[], CtcModel]
) -> BuiltSong:
    lyrics = read_lyrics(song.lyrics)
    if not lyrics.lines:
        raise VocalFlowsError(f"{song.lyrics.name} holds no lyrics.")
    if (language := detect_language(lyrics)) != "en":
        raise _NotEnglishError(f"Its lyrics are not in English (language {language!r}).")
    separator = GIVEN_STEM if song.vocals else settings.separator
    if separator is None:
        raise VocalFlowsError(
            "It has no NAME.vocals.* stem: add one, or pass --separator none to use the mix."
        )
    audio = [file_digest(path) for path in (song.mix, song.vocals) if path]
    key = text_digest(BUILD_VERSION, audio, lyrics, separator, settings.aligner, AlignmentSettings())[:24]
    if not store.entry(key).folder.exists():
        store.entry(key).save(analyse(read_stems(song.mix, song.vocals), lyrics, model()))
    credits = song.id, song.artist, song.title, song.license, song.source
    built = BuiltSong(*credits, split_of(song), language, separator, song.mix.suffix[1:].lower(), key)
    write_tables(store, built, song.mix)
    return built


def build(
    songs: str | Path,
    out: str | Path,
    settings: BuildSettings = BuildSettings(),
    *,
    force: bool = False,
    progress: bool = False,
) -> BuildResult:
    """Build or update `out` from a songs folder. A bad song is reported, and the rest go on."""
    found, problems = find_songs(Path(songs))
    if not found and not problems:
        raise VocalFlowsError(f"{songs} holds no songs: each needs NAME.mp3 beside NAME.txt or NAME.lrc.")
    return build_songs(found, problems, Path(songs), Path(out), settings, force=force, progress=progress)


def build_songs(
    songs: Sequence[Song],
    problems: Sequence[Problem],
    root: Path,
    out: Path,
    settings: BuildSettings,
    *,
    force: bool,
    progress: bool,
) -> BuildResult:
    """Build `songs`, which lie under `root`. `problems` are those met in finding them."""
    if settings.separator not in (None, NO_SEPARATOR):
        raise VocalFlowsError(
            f"There is no separator {settings.separator!r}: give stems, or use {NO_SEPARATOR}."
        )
    store = Build(out)
    model = cache(partial(load_ctc_model, settings.aligner, device=settings.device))
    built, skipped, failed = [], [], list(problems)
    with store.writing(force=force):
        for song in (bar := tqdm(songs, "Building", unit="song", disable=not progress)):
            bar.set_postfix_str(song.title[:30])
            name = song.mix.relative_to(root).as_posix()
            try:
                built.append(_build_song(song, store, settings, model))
            except SetupError:
                raise
            except _NotEnglishError as error:
                skipped.append(Problem(name, str(error)))
            except VocalFlowsError as error:
                failed.append(Problem(name, str(error)))
        if not built:
            causes = "".join(f"\n  {problem.name}: {problem.cause}" for problem in failed + skipped)
            raise VocalFlowsError(f"No song could be built.{causes}")
        summaries = finish(
            store,
            Manifest(
                tuple(built),
                tuple(skipped),
                tuple(failed),
                Path(settings.aligner).name if Path(settings.aligner).is_dir() else settings.aligner,
            ),
        )
    counts = phoneme_counts(summaries)
    missing = tuple(sorted(phoneme for phoneme, count in counts.items() if not count))
    return BuildResult(out, tuple(built), tuple(skipped), tuple(failed), sum(counts.values()), missing)
