"""A take as an OpenUtau project."""

from collections.abc import Sequence
from typing import Any

import yaml

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.export.notation import FILE_TICKS
from vocalflows_ga.music import TICKS_PER_QUARTER, Arrangement, Melody, Note, Style

_VERSION = "0.6"  # the first with lists of tempos and meters; later releases open it
_NEXT_SYLLABLE, _MELISMA = "+", "+~"
_SCALE = FILE_TICKS // TICKS_PER_QUARTER
_VIBRATO_SECONDS, _VIBRATO_PERCENT, _VIBRATO_PERIOD_MS = 0.6, 65, 180


def ustx_bytes(
    lines: Sequence[Sequence[Word]], melodies: Sequence[Melody], arrangement: Arrangement, title: str
) -> bytes:
    """One track with no singer chosen. A word is whole on its first note, as English phonemizers need."""
    # For each syllable, the text of its first note.
    texts = [
        _NEXT_SYLLABLE if at else word.text
        for words in lines
        for word in words
        for at in range(len(word.syllables))
    ]
    syllables = [notes for melody in melodies for notes in melody]
    notes = [
        _note(note, _MELISMA if rank else text, arrangement.seconds(note.length), arrangement.style)
        for text, own in zip(texts, syllables, strict=True)
        for rank, note in enumerate(own)
    ]
    meter = {"beat_per_bar": arrangement.meter.count, "beat_unit": arrangement.meter.unit}
    project = {
        "ustx_version": _VERSION,  # must be among the first ten lines
        "name": title,
        "resolution": FILE_TICKS,
        "time_signatures": [{"bar_position": 0, **meter}],
        "tempos": [{"position": 0, "bpm": arrangement.bpm}],
        "tracks": [{"track_name": "Voice"}],
        "voice_parts": [
            {
                "name": "Voice",
                "track_no": 0,
                "position": 0,
                "duration": _SCALE * arrangement.ticks,
                "notes": notes,
            }
        ],
        "wave_parts": [],
    }
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return yaml.dump(project, Dumper=dumper, sort_keys=False, allow_unicode=True, encoding="utf-8")


def _note(note: Note, lyric: str, seconds: float, style: Style) -> dict[str, Any]:
    glide = round(500 * style.glide_seconds)  # in ms, on each side of the onset
    has_vibrato = style.vibrato_cents > 0 and seconds >= _VIBRATO_SECONDS
    return {
        "position": _SCALE * note.onset,
        "duration": _SCALE * note.length,
        "tone": note.midi,
        "lyric": lyric,
        "pitch": {"data": [{"x": x, "y": 0, "shape": "io"} for x in (-glide, glide)], "snap_first": True},
        "vibrato": {
            "length": _VIBRATO_PERCENT * has_vibrato,
            "period": _VIBRATO_PERIOD_MS,
            "depth": max(5, round(style.vibrato_cents)),
            "in": 20,
            "out": 20,
            "shift": 0,
        },
    }
