"""Lyrics from plain text, LRC, subtitles and UltraStar charts, which are told apart by their content."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.io.text import read_text, without_terminal_codes
from vocalflows_data.lyrics.language import detect_language, language_code, song_language
from vocalflows_data.lyrics.lexicon import LEXICON_NAME, lexicons_among, with_lexicons
from vocalflows_data.lyrics.lines import Line, Lyrics, Token
from vocalflows_data.lyrics.lrc import is_lrc, parse_lrc
from vocalflows_data.lyrics.plain import parse_stanzas
from vocalflows_data.lyrics.subtitles import is_subtitles, parse_subtitles
from vocalflows_data.lyrics.ultrastar import code_page_of, is_ultrastar, parse_ultrastar
from vocalflows_data.pronunciation.spoken import spoken_words

__all__ = [
    "Line",
    "Lyrics",
    "Token",
    "detect_language",
    "language_code",
    "parse_lyrics",
    "parse_sections",
    "read_lyrics",
    "read_lyrics_text",
    "read_song_lyrics",
    "song_language",
    "spoken_words",
]

MAX_LYRICS_BYTES = 1_000_000
MAX_LINE_CHARACTERS = 10_000  # room for a whole song pasted with no line breaks
# QRC and YRC, MicroDVD, SBV and an SRT with broken arrows; TTML and SAMI. Their times would be read as words.
_OTHER_TIMES = re.compile(
    r"^(?:\[\d+,\d+\]|\{\d+\}\{\d+\}|\d+:\d\d:\d\d[.,]\d+ ?[-,–—→])|<(?:tt|sami)[ >]",
    re.MULTILINE | re.IGNORECASE,
)


def parse_lyrics(text: str) -> Lyrics:
    """Plain lyrics, LRC, subtitles or an UltraStar chart. A text with nothing to sing gives no lines."""
    return Lyrics(tuple(line for _, lines in parse_sections(text) for line in lines))


def parse_sections(text: str) -> list[tuple[str, list[Line]]]:
    """The lines of `parse_lyrics` by stanza, each with its name or "". Timed lyrics are one stanza."""
    rows = without_terminal_codes(text).replace("\ufeff", "").splitlines()
    for number, row in enumerate(rows, start=1):
        if len(row) > MAX_LINE_CHARACTERS:
            raise VocalFlowsError(f"Line {number} is past the limit of {MAX_LINE_CHARACTERS:,} characters.")
    text = "\n".join(rows)
    # Only entities with their semicolon: html.unescape alone finds "&not" in "me&nothing".
    text = re.sub(r"&#?\w{1,10};", lambda entity: html.unescape(entity[0]), text)
    formats = (is_ultrastar, parse_ultrastar), (is_subtitles, parse_subtitles), (is_lrc, parse_lrc)
    if parse := next((parse for is_format, parse in formats if is_format(text)), None):
        return [("", parse(text))]
    if times := _OTHER_TIMES.search(text):
        raise VocalFlowsError(f"Timed lyrics with {times[0]!r} cannot be read: convert them to SRT or LRC.")
    return parse_stanzas(text)


def read_lyrics_text(path: Path, max_bytes: int = MAX_LYRICS_BYTES) -> str:
    return read_text(path, max_bytes=max_bytes, code_page_of=code_page_of)


def read_lyrics(path: Path) -> Lyrics:
    text = read_lyrics_text(path)
    try:
        return parse_lyrics(text)
    except VocalFlowsError as error:
        raise VocalFlowsError(f"{path.name}: {error}") from error


def read_song_lyrics(path: Path, lexicons: Sequence[Path] | None = None) -> Lyrics:
    """A song's lyrics with the pronunciations of `lexicons`: by default, of the `lexicon.txt` beside them."""
    if lexicons_among([path]):
        raise VocalFlowsError(f"{LEXICON_NAME} is for pronunciations: give the lyrics another name.")
    lyrics = read_lyrics(path)
    if not lyrics.lines:
        raise VocalFlowsError(f"{path.name} holds no lyrics.")
    return with_lexicons(lyrics, lexicons_among(path.parent.iterdir()) if lexicons is None else lexicons)
