"""Reads the sung lines of MusicXML scores, to fit the melody model and to compare it with them."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation import Word, pronounce_line
from vocalflows_data.pronunciation.word import make_word
from vocalflows_ga.export.musicxml import CHORD_KINDS
from vocalflows_ga.music import TICKS_PER_QUARTER, Chord, Key, Melody, Meter, Note
from vocalflows_ga.music.harmony import MODE_SHARPS
from vocalflows_ga.music.notes import alteration, name_at_fifths, pitch_class

_QUALITIES = {kind: quality for quality, kind in reversed(CHORD_KINDS.items())}
_FEWEST_SYLLABLES, _USUAL_SYLLABLES, _MOST_SYLLABLES = 3, 8, 18
_FEWEST_LINES = 4


@dataclass(frozen=True)
class SungWord:
    """`written` keeps its capitals and punctuation, which hint at where lines break."""

    written: str
    syllables: Melody


@dataclass(frozen=True)
class Song:
    """A stretch in one key and meter. Tick 0 is a downbeat, and each chord comes with its first tick."""

    name: str
    key: Key
    meter: Meter
    lines: tuple[tuple[Word, ...], ...]
    melodies: tuple[Melody, ...]
    chords: tuple[tuple[int, Chord], ...] = ()
    bpm: float | None = None


@dataclass
class _Stretch:
    sharps: int
    meter: Meter
    words: list[SungWord] = field(default_factory=list)
    chords: list[tuple[int, Chord]] = field(default_factory=list)
    is_word_open: bool = False


def is_held_out(name: str) -> bool:
    """A quarter of the scores are left out of the fitting."""
    return zlib.crc32(name.encode()) % 4 == 0


def read_scores(folder: Path) -> list[Song]:
    return [song for path in sorted(folder.rglob("*.mxl")) for song in read_score(path)]


def read_score(path: Path) -> Iterator[Song]:
    with zipfile.ZipFile(path) as archive:
        name = next(name for name in archive.namelist() if not name.startswith(("META-INF", "mimetype")))
        score = fromstring(archive.read(name))
    for stretch in _stretches(max(score.findall("part"), key=lambda part: len(part.findall(".//lyric")))):
        lines = split_lines(stretch.words)
        if len(lines) >= _FEWEST_LINES:
            key = _key(stretch.sharps, lines[-1][-1].syllables[-1][-1].midi)
            yield replace(song_of(path.stem, key, stretch.meter, lines), chords=tuple(stretch.chords))


def song_of(name: str, key: Key, meter: Meter, lines: Sequence[Sequence[SungWord]]) -> Song:
    words = tuple(tuple(map(_pronounced, line)) for line in lines)
    return Song(name, key, meter, words, tuple(tuple(chain(*(w.syllables for w in line))) for line in lines))


def _key(sharps: int, last: int) -> Key:
    """Scores rarely say that they are minor, but they end on their tonic."""
    major, minor = (Key(name_at_fifths(sharps - MODE_SHARPS[mode]), mode) for mode in ("major", "minor"))
    return minor if last % 12 == minor.triad[0] else major


def _stretches(part: Element) -> list[_Stretch]:
    stretches, divisions, start = [_Stretch(0, Meter())], 1.0, 0.0
    voice = part.findtext(".//note[lyric]/voice")
    for number, measure in enumerate(part.findall("measure")):
        stretch = stretches[-1]
        divisions = float(measure.findtext("attributes/divisions") or divisions)
        count, unit = (measure.findtext(f"attributes/time/{tag}", "") for tag in ("beats", "beat-type"))
        meter = Meter(int(count), int(unit)) if count.isdecimal() else stretch.meter
        sharps = int(measure.findtext("attributes/key/fifths") or stretch.sharps)
        if (sharps, meter) != (stretch.sharps, stretch.meter):
            stretches.append(stretch := _Stretch(sharps, meter))
            start = 0
        events, length = _timed(measure, TICKS_PER_QUARTER / divisions)
        if number == 0:
            start = -length % meter.bar_ticks
        for at, end, event in events:
            if event.tag == "harmony":
                stretch.chords += [(round(start + at), chord) for chord in _chord(event)]
            elif event.findtext("voice") == voice and (ticks := round(start + end) - round(start + at)):
                _add_note(stretch, event, round(start + at), ticks)
        # Two short bars around a repeat sign add up to one.
        start += min(length, meter.bar_ticks) or meter.bar_ticks
    return stretches


def _timed(measure: Element, scale: float) -> tuple[list[tuple[float, float, Element]], float]:
    """The chord symbols and pitched notes with their ticks in the bar, and the bar's length."""
    events, now, length = [], 0.0, 0.0
    for event in measure:
        ticks = scale * float(event.findtext("duration") or 0) * (-1 if event.tag == "backup" else 1)
        if event.find("chord") is None:
            if event.tag == "harmony" or event.find("pitch") is not None:
                events.append((now, now + ticks, event))
            now += ticks
            length = max(length, now)
    return events, round(length)


def _name(element: Element, prefix: str) -> str:
    alter = round(float(element.findtext(f"{prefix}alter") or 0))
    return element.findtext(f"{prefix}step", "C") + "#" * alter + "b" * -alter


def _chord(harmony: Element) -> list[Chord]:
    kind = harmony.findtext("kind", "").strip()
    quality = _QUALITIES.get(
        kind, {"min": "m", "aug": "aug", "dim": "dim"}.get(kind[:3], "7" * ("7" in kind))
    )
    return [Chord(_name(harmony, "root/root-"), quality)] if harmony.find("root") is not None else []


def _add_note(stretch: _Stretch, event: Element, onset: int, length: int) -> None:
    name = _name(event, "pitch/")
    midi = 12 * (int(event.findtext("pitch/octave", "4")) + 1) + pitch_class(name[0])
    note, words = Note(onset, length, midi + alteration(name)), stretch.words
    lyric = event.find("lyric")
    text = "" if lyric is None else "".join(piece.text or "" for piece in lyric.findall("text"))
    last = words[-1].syllables[-1][-1] if words else None
    if last and onset < last.end:
        return
    if lyric is not None and re.search("[A-Za-z]", text):
        syllabic = lyric.findtext("syllabic")
        if words and stretch.is_word_open and syllabic in ("middle", "end"):
            words[-1] = SungWord(words[-1].written + text, (*words[-1].syllables, (note,)))
        else:
            words.append(SungWord(text.lstrip("0123456789. \xa0"), ((note,),)))
        stretch.is_word_open = syllabic in ("begin", "middle")
    elif last and last.end == onset and len(words[-1].syllables[-1]) < 5:
        *earlier, notes = words[-1].syllables
        is_tied = note.midi == last.midi
        notes = (*notes[:-1], replace(last, length=last.length + length)) if is_tied else (*notes, note)
        words[-1] = replace(words[-1], syllables=(*earlier, notes))


def split_lines(words: Sequence[SungWord]) -> list[Sequence[SungWord]]:
    """Scores mark no lines, so they are cut where time, rests, punctuation and capitals suggest it."""
    onsets = [notes[0].onset for word in words for notes in word.syllables]
    if len(onsets) < _FEWEST_SYLLABLES:
        return []
    usual = sorted(after - before for before, after in pairwise(onsets))[len(onsets) // 2]
    strengths = [*(_break_strength(*pair, usual) for pair in pairwise(words)), 0.0]
    best: list[tuple[float, int]] = [(0.0, 0)]
    for stop in range(1, len(words) + 1):
        choices, syllables = [], 0
        for start in reversed(range(stop)):
            syllables += len(words[start].syllables)
            misfit = 1.5 * math.log2(syllables / _USUAL_SYLLABLES) ** 2 + 9 * (syllables < _FEWEST_SYLLABLES)
            choices.append((best[start][0] + strengths[stop - 1] - misfit, start))
            if syllables >= _MOST_SYLLABLES:
                break
        best.append(max(choices))
    cuts = [len(words)]
    while cuts[-1]:
        cuts.append(best[cuts[-1]][1])
    return [words[start:stop] for start, stop in pairwise(reversed(cuts))]


def _break_strength(word: SungWord, following: SungWord, usual: int) -> float:
    onset, last = following.syllables[0][0].onset, word.syllables[-1]
    is_capital = following.written[:1].isupper() and not re.match(r"I\b", following.written)
    mark = 1.5 if re.search(r"[.!?;:]\W*$", word.written) else 1.0 * bool(re.search(r",\W*$", word.written))
    rest = (onset - last[-1].end) / usual
    return 1.5 * math.log2((onset - last[0].onset) / usual) + (rest > 0) + rest + mark + is_capital - 2.6


def _pronounced(word: SungWord) -> Word:
    """A word sung on more or fewer syllables than it is spoken, like "heav'n", gets stand-in sounds."""
    try:
        spoken = pronounce_line(word.written.replace("-", ""))
    except VocalFlowsError:
        spoken = ()
    if len(spoken) == 1 and len(spoken[0].syllables) == len(word.syllables):
        return spoken[0]
    return make_word("la" * len(word.syllables), ["L", "AA1", *["L", "AH0"] * (len(word.syllables) - 1)])
