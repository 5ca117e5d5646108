"""Pairs the audio files of one directory with their lyrics and stems."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import read_lyrics_text
from vocalflows_data.lyrics.lexicon import LEXICON_NAME
from vocalflows_data.lyrics.ultrastar import chart_headers, is_ultrastar
from vocalflows_data.songs.song import SongDetails

# Where a song comes in several formats, the earliest here is used: lossless, then lossy, then video.
AUDIO_EXTENSIONS = (
    *(".flac", ".wav", ".aiff", ".aif", ".wv", ".ape", ".caf"),
    *(".m4a", ".opus", ".ogg", ".oga", ".mp3", ".aac", ".wma", ".mka"),
    *(".webm", ".mp4"),
)
LYRICS_EXTENSIONS = (".lrc", ".txt", ".srt", ".vtt", ".ass")
# Downloaders and players name subtitles by their language: NAME.en.vtt, NAME.pt-BR.srt.
_LANGUAGE_SUBTITLES = re.compile(r"(.+)\.[a-z]{2,3}(?:[-_]\w+)?\.(?:srt|vtt|ass)")
_VIDEO_EXTENSIONS = (".webm", ".mp4")
_STEM = ".vocals"
# What separators leave beside a stem.
_BACKING = (".accompaniment", ".instrumental", ".no_vocals", ".drums", ".bass", ".other")


@dataclass(frozen=True)
class Pair:
    """A song's files. `name` is their shared name with no extension; `details` come from a chart."""

    name: str
    mix: Path
    vocals: Path | None
    lyrics: Path
    details: SongDetails = SongDetails()


@dataclass(frozen=True)
class Unpaired:
    path: Path
    cause: str


def stem_beside(mix: Path) -> Path | None:
    """The `NAME.vocals.*` of a song's file."""
    files = [path for path in sorted(mix.parent.iterdir()) if path.is_file()]
    return _by_name(files, AUDIO_EXTENSIONS).get(match_key(mix.stem + _STEM))


def mixes_among(files: Sequence[Path]) -> list[Path]:
    """A file for each song of one directory, with or without lyrics. A stem counts only if it is alone."""
    audio = _by_name(files, AUDIO_EXTENSIONS)
    stems = {name + _STEM for name in audio}
    return sorted(path for name, path in audio.items() if name not in stems and not name.endswith(_BACKING))


def pair_files(files: Sequence[Path]) -> Iterator[Pair | Unpaired]:
    """The songs that the files of one directory make, and the files that ought to make one but do not."""
    files = [path for path in files if path.name.lower() != LEXICON_NAME]
    audio, texts = _by_name(files, AUDIO_EXTENSIONS), _by_name(files, LYRICS_EXTENSIONS)
    charts = {path: headers for path in files if (headers := _headers(path))}
    by_file_name = {match_key(path.name): path for path in files}
    for path in (path for path in files if path.suffix.lower() in AUDIO_EXTENSIONS):
        if (twin := audio[match_key(path.stem)]).stem != path.stem:
            cause = f"Its name is too like {twin.name!r} to tell their lyrics apart: rename one."
            yield Unpaired(path, cause)
    taken: set[str] = set()
    # A duet chart often sits beside the solo one, for the same recording. The plainer name goes first.
    for chart, headers in sorted(charts.items(), key=lambda item: (len(item[0].name), item[0].name)):
        named = {
            key: by_file_name.get(match_key(PureWindowsPath(name).name)) for key, name in headers.items()
        }
        mix = (
            named.get("AUDIO") or named.get("MP3") or audio.get(match_key(chart.stem)) or named.get("VOCALS")
        )
        if mix is None:
            wanted = headers.get("AUDIO") or headers.get("MP3")
            fault = f"names {wanted!r}, which is not beside it" if wanted else "has no #AUDIO or #MP3 header"
            yield Unpaired(chart, f"The UltraStar chart {fault}.")
        elif (name := match_key(mix.stem)) not in taken:
            lyrics = texts[name] if name in texts and texts[name].suffix.lower() == ".lrc" else chart
            vocals = named.get("VOCALS") or audio.get(name + _STEM)
            details = SongDetails(headers.get("ARTIST", ""), headers.get("TITLE", ""))
            yield Pair(mix.stem, mix, vocals, lyrics, details)
        used = (mix, *(named.get(key) for key in ("MP3", "VOCALS", "INSTRUMENTAL", "VIDEO")))
        taken.update(match_key(path.stem) for path in used if path)
    yield from _pair_by_name(audio, texts, taken)


def match_key(name: str) -> str:
    """What two spellings of one file name have in common, across file systems and spreadsheets."""
    return unicodedata.normalize("NFC", name).casefold().replace("’", "'")


def _pair_by_name(
    audio: dict[str, Path], texts: dict[str, Path], taken: set[str]
) -> Iterator[Pair | Unpaired]:
    subtitles = defaultdict(list)
    for path in texts.values():
        if named := _LANGUAGE_SUBTITLES.fullmatch(match_key(path.name)):
            subtitles[named[1]].append(path)
    for name in sorted({name.removesuffix(_STEM) for name in audio if name not in taken} - taken):
        vocals = audio.get(name + _STEM)
        mix = audio.get(name) or audio[name + _STEM]
        shared_name = mix.stem[: -len(_STEM)] if mix == vocals else mix.stem
        if lyrics := texts.get(name) or texts.get(name + _STEM):
            yield Pair(shared_name, mix, vocals, lyrics)
        elif len(subtitles[name]) == 1:
            yield Pair(shared_name, mix, vocals, subtitles[name][0])
        elif subtitles[name]:
            remedy = f"rename the one that is sung to {shared_name}{subtitles[name][0].suffix}"
            yield Unpaired(mix, f"It has subtitles in several languages: {remedy}.")
        elif not name.endswith(_BACKING) and not (taken and mix.suffix.lower() in _VIDEO_EXTENSIONS):
            remedy = f"put {shared_name}.txt or {shared_name}.lrc beside it"
            if f"{name}.txt" == LEXICON_NAME:
                remedy = f"{LEXICON_NAME} is for pronunciations, so give the song's files another name"
            yield Unpaired(mix, f"It has no lyrics: {remedy}.")
    for name, path in texts.items():
        # A lone .txt may be a licence or a note, but an .lrc is always some song's.
        if path.suffix.lower() == ".lrc" and name not in audio and name + _STEM not in audio:
            yield Unpaired(path, "There is no audio file of the same name beside it.")


def _by_name(files: Sequence[Path], extensions: tuple[str, ...]) -> dict[str, Path]:
    """For each name, its file with the most preferred extension."""
    found: dict[str, Path] = {}
    for extension in extensions:
        for path in files:
            if path.suffix.lower() == extension:
                found.setdefault(match_key(path.stem), path)
    return found


def _headers(path: Path) -> dict[str, str]:
    """A chart's headers; none for any other file."""
    if path.suffix.lower() != ".txt":
        return {}
    try:
        text = read_lyrics_text(path)
    except VocalFlowsError:
        return {}  # if it is a song's lyrics, reading them will report it
    return chart_headers(text) if is_ultrastar(text) else {}
