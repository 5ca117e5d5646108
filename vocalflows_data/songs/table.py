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
    rows = []
    for line, row in read_rows(path, _COLUMNS, required="file"):
        credits = {column: " ".join(cell.split()) for column, cell in row.items() if column != "file"}
        rows.append((line, row["file"].replace("\\", "/"), Credits(**credits)))
    return rows
