"""Reads `songs.csv`, which gives the files their credits."""

from pathlib import Path

from vocalflows_data.songs.records import Credits
from vocalflows_data.spreadsheets import read_rows

_COLUMNS = {
    "file": ("file", "filename", "path", "audio"),
    "artist": ("artist", "artists", "artistname"),
    "title": ("title", "songtitle", "tracktitle", "trackname"),
    "license": ("license", "licence"),
    "source": ("source", "url", "sourceurl"),
}


def read_table(path: Path) -> list[tuple[int, str, Credits]]:
    """Each row's line number, its file with forward slashes, and its credits."""
    return [
        (
            line,
            row["file"].replace("\\", "/"),
            Credits(row["artist"], row["title"], row["license"], row["source"]),
        )
        for line, row in read_rows(path, _COLUMNS, required="file")
    ]
