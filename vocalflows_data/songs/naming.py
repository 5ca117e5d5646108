"""Names a song from its audio file: by its tags, or else by the file's name."""

import os
import re
import unicodedata
from pathlib import Path

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.songs.records import Credits


def credits_from_tags(audio: Path) -> Credits:
    from vocalflows_data.audio import read_tags

    try:
        tags = read_tags(audio)
    except VocalFlowsError:
        return Credits()  # decoding will report the file, and with a better cause
    return Credits(tags.get("artist") or tags.get("album_artist", ""), tags.get("title", ""))


def credits_from_name(name: str) -> Credits:
    """Reads "Artist - Title", with or without a track number in front."""
    # A file name may hold bytes that are not UTF-8, which no dataset could store.
    name = unicodedata.normalize("NFC", os.fsencode(name).decode("utf-8", "replace")).replace("_", " ")
    name = re.sub(r"^(?:\d{1,2}(?:\.| -) |0\d )(?=\S)", "", " ".join(name.split()))
    *artist, title = re.split(r" [-–—] ", name, maxsplit=1)
    return Credits("".join(artist), title)
