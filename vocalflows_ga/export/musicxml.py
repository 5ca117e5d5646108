"""A take as a MusicXML 4 lead sheet."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.export.notation import NoteValue, SungSyllable, note_values, section_marks, sung_syllables
from vocalflows_ga.music import TICKS_PER_QUARTER, Arrangement, Chord, Melody
from vocalflows_ga.music.notes import alteration

HEADER = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<!DOCTYPE score-partwise PUBLIC "-//Recordare//DTD MusicXML 4.0 Partwise//EN" '
    '"http://www.musicxml.org/dtds/partwise.dtd">\n'
)
FORBIDDEN_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

# The lowest mean pitch for each clef, as sign, line and octave change: treble, tenor's treble, bass.
CLEFS = ((62, ("G", 2, 0)), (54, ("G", 2, -1)), (0, ("F", 4, 0)))
CHORD_KINDS = {
    "": "major",
    "m": "minor",
    "5": "power",
    "6": "major-sixth",
    "m6": "minor-sixth",
    "7": "dominant",
    "maj7": "major-seventh",
    "m7": "minor-seventh",
    "mmaj7": "major-minor",
    "9": "dominant-ninth",
    "maj9": "major-ninth",
    "m9": "minor-ninth",
    "11": "dominant-11th",
    "maj11": "major-11th",
    "m11": "minor-11th",
    "13": "dominant-13th",
    "maj13": "major-13th",
    "m13": "minor-13th",
    "sus2": "suspended-second",
    "sus4": "suspended-fourth",
    "dim": "diminished",
    "dim7": "diminished-seventh",
    "m7b5": "half-diminished",
    "aug": "augmented",
}
# What each change to a chord does: the degree, its alteration, and the kind of change.
DEGREES = {
    "b5": [(5, -1, "alter")],
    "#5": [(5, 1, "alter")],
    "b9": [(9, -1, "add")],
    "#9": [(9, 1, "add")],
    "#11": [(11, 1, "add")],
    "b13": [(13, -1, "add")],
    "add9": [(9, 0, "add")],
    "add11": [(11, 0, "add")],
    "add13": [(13, 0, "add")],
    "sus2": [(3, 0, "subtract"), (2, 0, "add")],
    "sus4": [(3, 0, "subtract"), (4, 0, "add")],
    "no3": [(3, 0, "subtract")],
    "no5": [(5, 0, "subtract")],
}
SYLLABIC = {(True, True): "single", (True, False): "begin", (False, False): "middle", (False, True): "end"}


@dataclass(frozen=True)
class _Glyph:
    """One written note, or a rest if it has no pitch."""

    onset: int
    value: NoteValue
    midi: int | None = None
    ties: tuple[str, ...] = ()
    slur: str | None = None
    lyric: SungSyllable | None = None
    sung_from: int = 0  # the onset of the first of some tied notes, which are all spelled alike


def musicxml_bytes(
    lines: Sequence[Sequence[Word]], melodies: Sequence[Melody], arrangement: Arrangement, title: str
) -> bytes:
    syllables = sung_syllables(lines, melodies)
    score = Element("score-partwise", version="4.0")
    _add(_add(score, "work"), "work-title", FORBIDDEN_IN_XML.sub("", title))
    _add(_add(_add(score, "identification"), "encoding"), "software", "VocalFlows")
    _add(_add(_add(score, "part-list"), "score-part", id="P1"), "part-name", "Voice")
    part = _add(score, "part", id="P1")

    bar = arrangement.meter.bar_ticks
    numbers = range(1 - arrangement.lead_in_bars, arrangement.bars + 1 - arrangement.lead_in_bars)
    measures = [_add(part, "measure", number=str(number)) for number in numbers]
    _add_attributes(measures[0], arrangement, fmean(syllable.notes[0].midi for syllable in syllables))
    _add_tempo(measures[0], arrangement.bpm)
    for (number, name), section in zip(section_marks(arrangement), arrangement.sections, strict=True):
        if section.name:
            direction = _add(measures[min(number, len(measures) - 1)], "direction", placement="above")
            _add(_add(direction, "direction-type"), "rehearsal", FORBIDDEN_IN_XML.sub("", name))
    changes = deque(arrangement.all_changes())
    for glyph in _glyphs(syllables, arrangement):
        while changes and changes[0][0] < glyph.onset + glyph.value.ticks:
            tick, chord = changes.popleft()
            _add_harmony(measures[tick // bar], chord, tick - glyph.onset)
        _add_note(measures[glyph.onset // bar], glyph, arrangement)
    _add(_add(measures[-1], "barline", location="right"), "bar-style", "light-heavy")
    indent(score)
    return f"{HEADER}{tostring(score, encoding='unicode')}\n".encode()


def _glyphs(syllables: Sequence[SungSyllable], arrangement: Arrangement) -> Iterator[_Glyph]:
    now = 0
    for syllable in syllables:
        yield from _rests(now, syllable.notes[0].onset, arrangement)
        first, last = syllable.notes[0], syllable.notes[-1]
        slurs = dict.fromkeys((note.onset for note in syllable.notes), "continue")
        slurs = {**slurs, first.onset: "start", last.onset: "stop"} if first != last else {}
        for note in syllable.notes:
            for onset, value in note_values(note.onset, note.end, arrangement.meter, is_rest=False):
                ties = ("stop",) * (onset > note.onset) + ("start",) * (onset + value.ticks < note.end)
                lyric = syllable if onset == first.onset else None
                yield _Glyph(onset, value, note.midi, ties, slurs.get(onset), lyric, note.onset)
        now = last.end
    yield from _rests(now, arrangement.ticks, arrangement)


def _rests(start: int, end: int, arrangement: Arrangement) -> list[_Glyph]:
    return [_Glyph(*piece) for piece in note_values(start, end, arrangement.meter, is_rest=True)]


def _add(parent: Element, tag: str, content: object = None, /, **attributes: str) -> Element:
    child = SubElement(parent, tag, attributes)
    if content is not None:
        child.text = str(content)
    return child


def _add_all(parent: Element, tag: str, children: dict[str, object]) -> Element:
    group = _add(parent, tag)
    for name, content in children.items():
        _add(group, name, content)
    return group


def _add_attributes(measure: Element, arrangement: Arrangement, mean_pitch: float) -> None:
    sign, line, octave = next(clef for lowest, clef in CLEFS if mean_pitch >= lowest)
    attributes = _add_all(measure, "attributes", {"divisions": TICKS_PER_QUARTER})
    _add_all(attributes, "key", {"fifths": arrangement.key.sharps, "mode": arrangement.key.mode})
    _add_all(attributes, "time", {"beats": arrangement.meter.count, "beat-type": arrangement.meter.unit})
    _add_all(attributes, "clef", {"sign": sign, "line": line, "clef-octave-change": octave})


def _add_tempo(measure: Element, bpm: float) -> None:
    direction = _add(measure, "direction", placement="above")
    _add_all(
        _add(direction, "direction-type"), "metronome", {"beat-unit": "quarter", "per-minute": f"{bpm:g}"}
    )
    _add(direction, "sound", tempo=f"{bpm:g}")


def _add_harmony(measure: Element, chord: Chord | None, offset: int) -> None:
    """`offset` is from the start of the note that comes next."""
    harmony = _add(measure, "harmony")
    if chord is None:
        _add(_add(harmony, "root"), "root-step", "C", text="")
        _add(harmony, "kind", "none", text="N.C.")
    else:
        _add_all(harmony, "root", {"root-step": chord.root[0], "root-alter": alteration(chord.root)})
        _add(harmony, "kind", CHORD_KINDS[chord.quality])
        if chord.bass:
            _add_all(harmony, "bass", {"bass-step": chord.bass[0], "bass-alter": alteration(chord.bass)})
        for value, alter, kind in (degree for change in chord.changes for degree in DEGREES[change]):
            _add_all(harmony, "degree", {"degree-value": value, "degree-alter": alter, "degree-type": kind})
    if offset:
        _add(harmony, "offset", offset)


def _add_note(measure: Element, glyph: _Glyph, arrangement: Arrangement) -> None:
    """The schema fixes the order of a note's children."""
    note = _add(measure, "note")
    if glyph.midi is None:
        _add(note, "rest")
    else:
        name, octave = arrangement.spell(glyph.midi, glyph.sung_from)
        _add_all(note, "pitch", {"step": name[0], "alter": alteration(name), "octave": octave})
    _add(note, "duration", glyph.value.ticks)
    for tie in glyph.ties:
        _add(note, "tie", type=tie)
    _add(note, "type", glyph.value.name)
    if glyph.value.dotted:
        _add(note, "dot")
    if glyph.value.triplet:
        _add_all(note, "time-modification", {"actual-notes": 3, "normal-notes": 2})
    if glyph.ties or glyph.slur:
        notations = _add(note, "notations")
        for tie in glyph.ties:
            _add(notations, "tied", type=tie)
        if glyph.slur:
            _add(notations, "slur", type=glyph.slur)
    if syllable := glyph.lyric:
        syllabic = SYLLABIC[syllable.starts_word, syllable.ends_word]
        lyric = _add_all(note, "lyric", {"syllabic": syllabic, "text": syllable.text})
        # Within a word the hyphen already spans a melisma.
        if syllable.ends_word and len(syllable.notes) > 1:
            _add(lyric, "extend")
