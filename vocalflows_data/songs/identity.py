"""A song's id. It comes from that song alone, so adding other songs never changes it."""

import hashlib
import re
import unicodedata

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation.script import fold

_MAX_SLUG = 60
_SUFFIX_DIGITS = 6
# Ids become file names, also where letter case is not told apart.
_SAFE_ID = re.compile("[a-z0-9][a-z0-9_-]{0,79}")


def song_id(artist: str, title: str, place: str) -> str:
    """A slug such as "ann-lee-blue-5f1c2a". `place` is its path in the songs folder, less the extension."""
    words = re.findall("[a-z0-9]+", fold(f"{artist} {title}").replace("'", ""))
    slug = "-".join(words)[:_MAX_SLUG].rstrip("-") or "song"
    # macOS hands back accented file names decomposed, and other systems composed.
    return f"{slug}-{name_digest(unicodedata.normalize('NFC', place))[:_SUFFIX_DIGITS]}"


def require_safe_id(id: str, where: str) -> None:
    if not _SAFE_ID.fullmatch(id):
        raise VocalFlowsError(
            f"{where} has the id {id!r}: an id is up to 80 lower-case letters, digits, hyphens and "
            "underscores, and starts with a letter or digit."
        )


def name_digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
