"""A take as a picture of its notes and syllables."""

import io
import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.export.notation import SungSyllable, sung_syllables
from vocalflows_ga.music import Arrangement, Melody, Note

# In pixels.
_WIDTH, _LEFT, _RIGHT = 1000, 52, 20
_HEADER, _ABOVE_LANES, _LANE, _LYRIC_STRIP = 60, 36, 14, 40
_NARROWEST_SYLLABLE = 38
_FEWEST_LANES = 8
_MOST_BARS_IN_A_ROW = 4
_PAPER, _LANE_OUTSIDE_KEY = "#ffffff", "#eef0f4"
_BEAT_LINE, _BAR_LINE = "#d8dce4", "#7d8594"
_NOTE, _MELISMA_NOTE = "#2f66d0", "#7fa3e8"
_INK, _FAINT_INK, _CHORD_INK = "#1c2230", "#687082", "#b04a12"


@dataclass(frozen=True)
class _Row:
    """The ticks from `start` to `stop`, drawn from `top` down."""

    start: int
    stop: int
    top: int
    pixels_per_tick: float
    pitches: range

    def x(self, tick: int) -> int:
        return _LEFT + round((min(max(tick, self.start), self.stop) - self.start) * self.pixels_per_tick)

    def y(self, midi: int) -> int:
        return self.top + (self.pitches[-1] - midi) * _LANE

    @property
    def bottom(self) -> int:
        return self.top + len(self.pitches) * _LANE


def piano_roll_png(
    lines: Sequence[Sequence[Word]], melodies: Sequence[Melody], arrangement: Arrangement, title: str
) -> bytes:
    syllables = sung_syllables(lines, melodies)
    rows = _rows(syllables, arrangement)
    image = Image.new("RGB", (_WIDTH, rows[-1].bottom + _LYRIC_STRIP), _PAPER)
    _write(image, (_LEFT, 10), _shortened(title, 20), 20, _INK)
    details = f"{arrangement.key}, {arrangement.bpm:g} bpm, {arrangement.meter}, {arrangement.style}"
    _write(image, (_LEFT, 36), details, 13, _FAINT_INK)
    for row in rows:
        _draw_lanes(image, row, arrangement)
        _draw_bars(image, row, arrangement)
        _draw_notes(image, row, syllables)
        _draw_lyric(image, row, syllables)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _rows(syllables: Sequence[SungSyllable], arrangement: Arrangement) -> list[_Row]:
    """As many bars in a row as leave the syllables legible; rows without a note are left out."""
    bar, span = arrangement.meter.bar_ticks, _WIDTH - _LEFT - _RIGHT
    notes = [note for syllable in syllables for note in syllable.notes]
    lengths = sorted(syllable.notes[-1].end - syllable.notes[0].onset for syllable in syllables)
    short = lengths[len(lengths) // 10]
    bars = max(1, min(_MOST_BARS_IN_A_ROW, arrangement.bars, span * short // (bar * _NARROWEST_SYLLABLE)))
    if bars == 3 and arrangement.bars > 3:
        bars = 2
    low, high = min(note.midi for note in notes), max(note.midi for note in notes)
    spare = max(1, (_FEWEST_LANES - high + low) // 2)
    pitches = range(low - spare, high + spare + 1)
    row_ticks = bars * bar
    row_height = _ABOVE_LANES + len(pitches) * _LANE + _LYRIC_STRIP
    # Rows keep in step with the lines, so a lead-in bar has one to itself, unless all fits into one.
    origin = arrangement.downbeat(0) if arrangement.bars > bars else 0
    sounding = {
        row
        for note in notes
        for row in range((note.onset - origin) // row_ticks, math.ceil((note.end - origin) / row_ticks))
    }
    return [
        _Row(
            start=max(0, origin + number * row_ticks),
            stop=min(origin + (number + 1) * row_ticks, arrangement.ticks),
            top=_HEADER + _ABOVE_LANES + index * row_height,
            pixels_per_tick=span / row_ticks,
            pitches=pitches,
        )
        for index, number in enumerate(sorted(sounding))
    ]


def _draw_lanes(image: Image.Image, row: _Row, arrangement: Arrangement) -> None:
    draw, key = ImageDraw.Draw(image), arrangement.key
    for midi in row.pitches:
        top = row.y(midi)
        if midi % 12 in key.pitch_classes:
            _write(image, (_LEFT - 34, top), key.note_name(midi), 11, _FAINT_INK)
        else:
            draw.rectangle((_LEFT, top, row.x(row.stop), top + _LANE), _LANE_OUTSIDE_KEY)
        draw.line((_LEFT, top, row.x(row.stop), top), _LANE_OUTSIDE_KEY)


def _draw_bars(image: Image.Image, row: _Row, arrangement: Arrangement) -> None:
    draw, meter = ImageDraw.Draw(image), arrangement.meter
    for start in range(row.start, row.stop, meter.bar_ticks):
        for beat in meter.beats[1:]:
            draw.line((row.x(start + beat), row.top, row.x(start + beat), row.bottom), _BEAT_LINE)
        draw.rectangle((row.x(start), row.top, row.x(start + meter.bar_ticks), row.bottom), outline=_BAR_LINE)
        bar = start // meter.bar_ticks
        # A lead-in bar is bar 0, so that the others are numbered as the backing's are.
        _write(
            image, (row.x(start) + 2, row.top - 16), str(bar + 1 - arrangement.lead_in_bars), 11, _FAINT_INK
        )
        for tick, chord in arrangement.changes(bar):
            _write(
                image,
                (row.x(tick) + 24 * (tick == start), row.top - 21),
                str(chord or "N.C."),
                16,
                _CHORD_INK,
            )
    for section in arrangement.sections:
        if (
            section.name
            and row.start <= (tick := arrangement.first_bar(section) * meter.bar_ticks) < row.stop
        ):
            _write(image, (row.x(tick) + 2, row.top - 36), section.name, 13, _INK)


def _draw_notes(image: Image.Image, row: _Row, syllables: Sequence[SungSyllable]) -> None:
    draw = ImageDraw.Draw(image)
    for syllable in syllables:
        for rank, note in enumerate(syllable.notes):
            if note.end > row.start and note.onset < row.stop:
                draw.rounded_rectangle(_box(row, note), 3, _MELISMA_NOTE if rank else _NOTE)


def _box(row: _Row, note: Note) -> tuple[int, int, int, int]:
    left, top = row.x(note.onset) + 1, row.y(note.midi)
    return left, top + 1, max(left, row.x(note.end) - 2), top + _LANE - 1


def _draw_lyric(image: Image.Image, row: _Row, syllables: Sequence[SungSyllable]) -> None:
    """A syllable that would run into the one before it drops to a second line."""
    free_from = [0, 0]
    for syllable in syllables:
        if row.start <= syllable.notes[0].onset < row.stop:
            width = _lettering(syllable.hyphenated, 15).width
            left = min(row.x(syllable.notes[0].onset) + 2, _WIDTH - width)
            level = int(left < free_from[0] and free_from[1] < free_from[0])
            _write(image, (left, row.bottom + 4 + 17 * level), syllable.hyphenated, 15, _INK)
            free_from[level] = left + width + 3


def _shortened(title: str, size: int) -> str:
    """One line that fits, in the plain letters that Pillow's own font has."""
    plain = unicodedata.normalize("NFKD", title.replace("’", "'").replace("—", "-").replace("–", "-"))
    words = "".join(letter for letter in plain if letter.isspace() or " " < letter <= "~").split()
    text, room = " ".join(words)[: _WIDTH // 4], _WIDTH - _LEFT - _RIGHT
    while (width := _font(size).getlength(text)) > room:
        text = text[: int(len(text) * room / width) - 4] + "..."
    return text


def _write(image: Image.Image, corner: tuple[int, int], text: str, size: int, colour: str) -> None:
    image.paste(colour, corner, _lettering(text, size))


@lru_cache(maxsize=1024)
def _lettering(text: str, size: int) -> Image.Image:
    """Cached, since setting type is the slow part and all takes have the same words."""
    mask = Image.new("L", (math.ceil(_font(size).getlength(text)) + 1, math.ceil(1.4 * size)))
    ImageDraw.Draw(mask).text((0, 0), text, 255, _font(size))
    return mask


@lru_cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
