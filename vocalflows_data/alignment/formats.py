"""An alignment as the text of a file: JSON, LRC, SRT, ASS, CSV, a Praat TextGrid or HTK labels."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from vocalflows_data.alignment.corrections import JSON_FORMAT
from vocalflows_data.alignment.result import Alignment, SungLine, SungPhoneme, SungWord
from vocalflows_data.alignment.textgrid import DOUBT_TIER
from vocalflows_data.audio import Seconds
from vocalflows_data.errors import require_one_of
from vocalflows_data.licenses import SongInfo
from vocalflows_data.lyrics.lrc import lrc_text, lrc_time
from vocalflows_data.songs.table import unmarked

_LAB_UNITS_A_SECOND = 10_000_000
# Where a subtitle's text would be read as an escape, a tag or a cue's times.
_SUBTITLE_MARKUP = re.compile(r"(?<=[\\<])|(?<=--)(?=>)|(?<=\d:)(?=\d+[.,]\d)")
_WORD_JOINER = "\u2060"  # invisible
# A word is white until it is sung (the secondary colour), and then yellow.
_ASS_HEADER = """\
ScriptType: v4.00+
PlayResX: 1280
PlayResY: 720
WrapStyle: 0
ScaledBorderAndShadow: yes

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, \
Bold, Italic, Underline, StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, \
Alignment, MarginL, MarginR, MarginV, Encoding
Style: Default,Arial,52,&H0000D7FF,&H00FFFFFF,&H00000000,&H80000000,-1,0,0,0,100,100,0,0,1,3,1,2,60,60,50,1

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text"""


class Interval(NamedTuple):
    """A gap's label is empty."""

    start: Seconds
    end: Seconds
    label: str


def _covering(labelled: Iterable[Interval], duration: Seconds) -> list[Interval]:
    """The intervals with gaps between them filled, so that they cover the whole song."""
    intervals = []
    reached = 0.0
    for start, end, label in labelled:
        # The aligner's last frame may end just past the audio.
        start, end = max(start, reached), min(end, duration)
        if end <= start:  # unsung
            continue
        if start > reached:
            intervals.append(Interval(reached, start, ""))
        intervals.append(Interval(start, end, label))
        reached = end
    if reached < duration:
        intervals.append(Interval(reached, duration, ""))
    return intervals


def phoneme_label(sung: SungPhoneme) -> str:
    """In ARPAbet, with a vowel's stress as a digit."""
    return sung.phoneme + ("" if sung.stress is None else str(sung.stress))


def _phonemes(word: SungWord) -> list[Interval]:
    return [Interval(sung.start, sung.end, phoneme_label(sung)) for sung in word.phonemes]


def _sung_lines(alignment: Alignment) -> list[SungLine]:
    return [line for line in alignment.lines if line.end > line.start]


def written_words(line: SungLine) -> Iterator[tuple[str, SungWord | None]]:
    """The line's text, split at its spaces. What is not sung, such as a lone dash, has no `SungWord`."""
    words = list(reversed(line.words))
    for written in line.text.split():
        yield written, words.pop() if words and written == words[-1].text else None


def _fields(sung: SungLine | SungWord, *more: str) -> dict[str, Any]:
    return {name: getattr(sung, name) for name in ("text", "start", "end", "confidence", *more)}


def _json_rows(alignment: Alignment, _: SongInfo) -> Iterator[str]:
    """With a row for each line and word, so that it is easy to correct."""

    def spelled(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"    {spelled(item)}" for item in value) + "\n  ]"
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    record = {
        "language": alignment.language,
        "duration": alignment.duration,
        "lines": [_fields(line, "flag") | {"word_count": len(line.words)} for line in alignment.lines],
        "words": [_fields(word, "doubtful") for word in alignment.words()],
        "doubtful_starts": [word.start for word in alignment.words() if word.doubtful],
    }
    entries = (f'  "{key}": {spelled(value)}' for key, value in JSON_FORMAT.to_dict(record).items())
    yield from ("{", ",\n".join(entries), "}")


def _csv_rows(alignment: Alignment, _: SongInfo) -> Iterator[str]:
    table = io.StringIO()
    # The text is quoted and comes first, so a spreadsheet that splits at semicolons finds no formula in it.
    writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for number, line in enumerate(alignment.lines, start=1):
        for word in line.words:
            marked = f"'{word.text}"  # the apostrophe stays only before a formula, as in songs.csv
            text = marked if unmarked(marked) == word.text else word.text
            writer.writerow([text, word.start, word.end, word.confidence, int(word.doubtful), number])
    yield "text,start,end,confidence,doubtful,line"
    yield from table.getvalue().splitlines()


def _stamped_text(line: SungLine) -> str:
    parts = (f"<{lrc_time(word.start)}>{text}" if word else text for text, word in written_words(line))
    return lrc_text(" ".join(parts))


def _lrc_rows(alignment: Alignment, song: SongInfo) -> Iterator[str]:
    for tag, text in (("ar", song.artist), ("ti", song.title)):
        if text:
            yield f"[{tag}:{lrc_text(text)}]"
    sung = _sung_lines(alignment)
    for line, following in zip_longest(sung, sung[1:]):
        yield f"[{lrc_time(line.start)}]{_stamped_text(line)} <{lrc_time(line.end)}>"
        # A row with no words clears the screen, and is the only way that plain LRC gives an end.
        if following is None or lrc_time(following.start) != lrc_time(line.end):
            yield f"[{lrc_time(line.end)}]"


def _subtitle_text(text: str) -> str:
    """Neither SRT nor ASS has escapes that all players read, and both take braces for tags."""
    return _SUBTITLE_MARKUP.sub(_WORD_JOINER, " ".join(text.replace("{", "(").replace("}", ")").split()))


def _clock(time: Seconds, decimals: int) -> str:
    """As H:MM:SS.FF."""
    seconds, fraction = divmod(round(time * 10**decimals), 10**decimals)
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:0{decimals}}"


def srt_rows(lines: Iterable[tuple[Seconds, Seconds, str]]) -> Iterator[str]:
    """Of each line's start, end and text."""
    for number, (*times, text) in enumerate(lines, start=1):
        start, end = (_clock(time, 3).replace(".", ",").zfill(12) for time in times)
        yield from (str(number), f"{start} --> {end}", _subtitle_text(text), "")


def _srt_rows(alignment: Alignment, _: SongInfo) -> Iterator[str]:
    return srt_rows((line.start, line.end, line.text) for line in _sung_lines(alignment))


def _karaoke_text(line: SungLine) -> str:
    """A tag gives a length in centiseconds. Times are rounded, not lengths, so that errors do not add up."""
    parts = []
    reached = round(line.start * 100)
    for text, word in written_words(line):
        tags = ""
        if word:
            start = max(reached, round(word.start * 100))
            end = max(start, round(word.end * 100))
            pause = rf"{{\k{start - reached}}}" if start > reached else ""
            tags, reached = rf"{pause}{{\k{end - start}}}", end
        parts.append(tags + _subtitle_text(text))
    return " ".join(parts)


def _ass_rows(alignment: Alignment, song: SongInfo) -> Iterator[str]:
    yield "[Script Info]"
    if title := " - ".join(filter(None, (song.artist, song.title))):
        yield f"Title: {' '.join(title.split())}"
    yield _ASS_HEADER
    for line in _sung_lines(alignment):
        start, end = _clock(line.start, 2), _clock(line.end, 2)
        yield f"Dialogue: 0,{start},{end},Default,,0,0,0,,{_karaoke_text(line)}"


def _lab_rows(alignment: Alignment, _: SongInfo) -> Iterator[str]:
    """A word without phonemes is not silence: it gets "spn", as in Kaldi and the Montreal Forced Aligner."""
    words = (_phonemes(word) or [Interval(word.start, word.end, "spn")] for word in alignment.words())
    for start, end, label in _covering((sung for word in words for sung in word), alignment.duration):
        yield f"{round(start * _LAB_UNITS_A_SECOND)} {round(end * _LAB_UNITS_A_SECOND)} {label or 'sil'}"


def _tiers(alignment: Alignment) -> dict[str, list[Interval]]:
    tiers = {
        "lines": (Interval(line.start, line.end, line.text) for line in alignment.lines),
        "words": (Interval(word.start, word.end, word.text) for word in alignment.words()),
        "phonemes": (sung for word in alignment.words() for sung in _phonemes(word)),
    }
    return {name: _covering(intervals, alignment.duration) for name, intervals in tiers.items()}


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _textgrid_rows(alignment: Alignment, _: SongInfo) -> Iterator[str]:
    tiers = _tiers(alignment)
    marks = [Interval(word.start, word.end, "?") for word in alignment.words() if word.doubtful]
    if any(mark.end > mark.start for mark in marks):
        tiers[DOUBT_TIER] = _covering(marks, alignment.duration)
    yield from ('File type = "ooTextFile"', 'Object class = "TextGrid"', "")
    yield from ("xmin = 0", f"xmax = {alignment.duration}", "tiers? <exists>", f"size = {len(tiers)}")
    yield "item []:"
    for tier, (name, intervals) in enumerate(tiers.items(), start=1):
        yield f"    item [{tier}]:"
        yield '        class = "IntervalTier"'
        yield f"        name = {_quoted(name)}"
        yield "        xmin = 0"
        yield f"        xmax = {alignment.duration}"
        yield f"        intervals: size = {len(intervals)}"
        for number, interval in enumerate(intervals, start=1):
            yield f"        intervals [{number}]:"
            yield f"            xmin = {interval.start}"
            yield f"            xmax = {interval.end}"
            yield f"            text = {_quoted(interval.label)}"


@dataclass(frozen=True)
class Format:
    """`suffix` and `encoding` are those of its files."""

    suffix: str
    rows: Callable[[Alignment, SongInfo], Iterator[str]]
    encoding: str = "utf-8"


FORMATS = {
    "json": Format(".json", _json_rows),
    "lrc": Format(".lrc", _lrc_rows),
    "srt": Format(".srt", _srt_rows),
    "ass": Format(".ass", _ass_rows),
    "csv": Format(".csv", _csv_rows, "utf-8-sig"),  # Excel reads UTF-8 only after a byte order mark
    "textgrid": Format(".TextGrid", _textgrid_rows),
    "lab": Format(".lab", _lab_rows),
}


def formatted(alignment: Alignment, format: str, song: SongInfo = SongInfo()) -> str:
    """The alignment in one of `FORMATS`. LRC and ASS also name the `song`."""
    require_one_of("format", format, FORMATS)
    return "".join(f"{row}\n" for row in FORMATS[format].rows(alignment, song))
