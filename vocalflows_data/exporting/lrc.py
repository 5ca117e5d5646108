"""Word-timed ("enhanced") LRC, for karaoke players."""

from collections.abc import Iterator
from itertools import zip_longest

from vocalflows_data.alignment.records import Alignment, SungLine
from vocalflows_data.audio import Seconds

# Readers take words in brackets for a tag, and drop them.
_PARENTHESES = str.maketrans("[]{}", "()()")


def _time(seconds: Seconds) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes:02}:{hundredths / 100:05.2f}"


def _stamped_text(line: SungLine) -> str:
    """The line as written. What is not sung, such as a lone dash, has no stamp."""
    parts = []
    words = list(line.words)
    for written in line.text.split():
        is_sung = words and written == words[0].text
        parts.append(f"<{_time(words.pop(0).start)}>{written}" if is_sung else written)
    return " ".join(parts).translate(_PARENTHESES)


def lrc_rows(alignment: Alignment, artist: str, title: str) -> Iterator[str]:
    for tag, text in (("ar", artist), ("ti", title)):
        if text:
            yield f"[{tag}:{' '.join(text.translate(_PARENTHESES).split())}]"
    sung = [line for line in alignment.lines if line.end > line.start]
    for line, following in zip_longest(sung, sung[1:]):
        yield f"[{_time(line.start)}]{_stamped_text(line)} <{_time(line.end)}>"
        # A row with no words clears the screen, and is the only way that plain LRC gives an end.
        if following is None or _time(following.start) != _time(line.end):
            yield f"[{_time(line.end)}]"
