"""Word-timed ("enhanced") LRC, for karaoke players."""

from collections.abc import Iterator
from itertools import zip_longest

from vocalflows_data.alignment.records import Alignment, SungLine
from vocalflows_data.audio import Seconds


def lrc_text(text: str) -> str:
    """Readers take words in brackets for a tag, and drop them."""
    return " ".join(text.translate(str.maketrans("[]{}", "()()")).split())


def lrc_time(seconds: Seconds) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes:02}:{hundredths / 100:05.2f}"


def _stamped_text(line: SungLine) -> str:
    """The line as written. What is not sung, such as a lone dash, has no stamp."""
    parts = []
    words = list(line.words)
    for written in line.text.split():
        is_sung = words and written == words[0].text
        parts.append(f"<{lrc_time(words.pop(0).start)}>{written}" if is_sung else written)
    return lrc_text(" ".join(parts))


def lrc_rows(alignment: Alignment, artist: str, title: str) -> Iterator[str]:
    for tag, text in (("ar", artist), ("ti", title)):
        if text:
            yield f"[{tag}:{lrc_text(text)}]"
    sung = [line for line in alignment.lines if line.end > line.start]
    for line, following in zip_longest(sung, sung[1:]):
        yield f"[{lrc_time(line.start)}]{_stamped_text(line)} <{lrc_time(line.end)}>"
        # A row with no words clears the screen, and is the only way that plain LRC gives an end.
        if following is None or lrc_time(following.start) != lrc_time(line.end):
            yield f"[{lrc_time(line.end)}]"
