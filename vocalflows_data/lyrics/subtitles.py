"""Reads SRT, WebVTT and ASS subtitles, with pysubs2. Each cue is a line."""

import re
from collections.abc import Iterator
from itertools import pairwise

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics.lines import Line, check_line_count
from vocalflows_data.lyrics.sounds import without_sound_tags
from vocalflows_data.lyrics.timed import Cue, sung_cues

_TIMING = re.compile(r"^[ \t]*\d[\d:.,]{3,14}[ \t]*-->.*", re.MULTILINE)
_ASS = re.compile(r"^\[Events\][ \t]*$", re.MULTILINE | re.IGNORECASE)
_VTT_CUE = re.compile(rf"{_TIMING.pattern}(?:\n(?!.*-->).+)*", re.MULTILINE)
_VTT_INSIDE = re.compile(r"<\d[\d:.]{4,14}>|<rt>[^<>]*</rt>")  # word times, and a reading above the text
_STYLE = re.compile(r"\{\\[^{}]*\}")
_SPEAKER_DASH = re.compile(r"^(?:[-–]|>>)\s*")
_FLASH_MS = 50  # rolling captions show a row this briefly while it moves up


def is_subtitles(text: str) -> bool:
    return bool(_TIMING.search(text) or _ASS.search(text) or text.lstrip().startswith("WEBVTT"))


def parse_subtitles(text: str) -> list[Line]:
    cues = list(_cues(text))
    # Rolling captions, as YouTube's, show each row again above the next.
    again = [len(cue.rows) > 1 and cue.rows[0] == above.rows[-1] for above, cue in pairwise(cues)]
    if 2 * sum(again) > len(again) > 1:
        cues[1:] = [cue._replace(rows=cue.rows[drop:]) for cue, drop in zip(cues[1:], again, strict=True)]
    cues = [cue._replace(rows=[without_sound_tags(row).strip() for row in cue.rows]) for cue in cues]
    return [line for cue in sung_cues(cues) if (line := cue.line())]


def _cues(text: str) -> Iterator[Cue]:
    import pysubs2

    format, timings = "ass" if _ASS.search(text) else "srt", _TIMING.findall(text)
    check_line_count(len(timings))
    if text.lstrip().startswith("WEBVTT") or (
        timings and "," not in timings[0] and timings[0].count(":") == 2
    ):
        # pysubs2 would take comments, cue names and word times for text.
        format, text = "vtt", "\n\n".join(_VTT_INSIDE.sub("", cue) for cue in _VTT_CUE.findall(text))
    try:
        # It takes a number at the end of a cue for the next cue's, so the last one needs one too.
        events = pysubs2.SSAFile.from_string(text + "\n\n0\n" * (format != "ass"), format_=format).events
    except (pysubs2.Pysubs2Error, ValueError, LookupError) as error:
        raise VocalFlowsError(f"The {format.upper()} subtitles cannot be read: {error}") from error
    if format != "ass" and len(events) != len(timings):
        raise VocalFlowsError("The subtitles have a time that cannot be read: write each as 00:01:02,500.")
    check_line_count(len(events))
    for event in sorted(events, key=lambda event: event.start):
        shown = _STYLE.sub("", event.text).replace(r"\h", " ")
        rows = [_SPEAKER_DASH.sub("", row.strip()) for row in re.split(r"\\[Nn]", shown) if row.strip()]
        if rows and not event.is_comment and not 0 < event.duration <= _FLASH_MS:
            yield Cue(event.start / 1000, max(event.start, event.end) / 1000, rows)
