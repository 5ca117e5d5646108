"""Names a song from its audio file: by its tags, or else by the file's name."""

import os
import re
import unicodedata
from pathlib import Path

from vocalflows_data.songs.records import Credits


def credits_from_tags(audio: Path) -> Credits:
    import av

    try:
        with audio.open("rb") as file, av.open(file, mode="r", metadata_errors="replace") as container:
            # Ogg keeps its tags on the stream. In MP4 a stream's title names the track, not the song.
            holders = [*container.streams.audio[:1]] if container.format.name == "ogg" else []
            tags = {
                key.lower(): " ".join(value.split())
                for metadata in (container.metadata, *(stream.metadata for stream in holders))
                for key, value in metadata.items()
            }
    except (av.FFmpegError, OSError):
        return Credits()  # decoding will report the file, and with a better cause
    return Credits(tags.get("artist") or tags.get("album_artist", ""), tags.get("title", ""))


def credits_from_name(name: str) -> Credits:
    """Reads "Artist - Title", with or without a track number in front."""
    # A file name may hold bytes that are not UTF-8, which no dataset could store.
    name = unicodedata.normalize("NFC", os.fsencode(name).decode("utf-8", "replace")).replace("_", " ")
    name = re.sub(r"^(?:\d{1,2}(?:\.| -) |0\d )(?=\S)", "", " ".join(name.split()))
    *artist, title = re.split(r" [-–—] ", name, maxsplit=1)
    return Credits("".join(artist), title)
