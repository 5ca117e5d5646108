"""Writes a file for each song of a build."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from vocalflows_data.alignment.records import Alignment
from vocalflows_data.building.store import Build, BuiltSong
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.exporting.lab import lab_rows
from vocalflows_data.exporting.lrc import lrc_rows
from vocalflows_data.exporting.textgrid import textgrid_rows
from vocalflows_data.output import Kind, OutputFolder


@dataclass(frozen=True)
class Format:
    suffix: str
    rows: Callable[[Alignment, BuiltSong], Iterator[str]]


FORMATS = {
    "textgrid": Format(".TextGrid", lambda alignment, _: textgrid_rows(alignment)),
    "lrc": Format(".lrc", lambda alignment, song: lrc_rows(alignment, song.artist, song.title)),
    "lab": Format(".lab", lambda alignment, _: lab_rows(alignment)),
}


def export(data: str | Path, format: str, out: str | Path, *, force: bool = False) -> list[Path]:
    """Write each song of the build `data` to `out`, named by its id, as "textgrid", "lrc" or "lab"."""
    if format not in FORMATS:
        raise VocalFlowsError(f"There is no format {format!r}: choose from {', '.join(FORMATS)}.")
    build = Build(Path(data))
    songs = build.manifest().songs
    if not songs:
        raise VocalFlowsError(f"The build {data} holds no songs.")
    folder, chosen = OutputFolder(out, Kind("export"), force=force), FORMATS[format]
    for song in songs:
        if not build.entry(song.key).folder.is_dir():
            raise VocalFlowsError(f"{build.folder} lacks the alignment of {song.id}: build it again.")
    with folder.writing():
        for song in songs:
            rows = chosen.rows(build.entry(song.key).alignment(), song)
            folder.write(song.id + chosen.suffix, "".join(f"{row}\n" for row in rows).encode())
        folder.add()  # several builds may share a folder
    return [folder.path / (song.id + chosen.suffix) for song in songs]
