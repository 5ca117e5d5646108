"""What a songwriter should be told about an arrangement, in a sentence each."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from vocalflows_data.pronunciation.word import Word
from vocalflows_ga.music.arrangement import Arrangement
from vocalflows_ga.music.chords import chords_text
from vocalflows_ga.music.notes import Melody, notes_of
from vocalflows_ga.music.prosody import syllables_of
from vocalflows_ga.music.track import Track
from vocalflows_ga.music.tune import Tune

# Beyond these the user is told that the words will be less clear.
_MAX_SEMITONES_FROM_VOICE = 7
_MAX_NOTES_PER_SYLLABLE = 3
_SAME_TEMPO = 0.02
_MOST_BARS_NAMED = 8
_MANY_CHORDS = 4  # in a bar
_PHRASE_REST_SECONDS = 0.5


def backing_notices(backing: Track, arrangement: Arrangement) -> list[str]:
    heard, sung = backing.heard(arrangement.meter), backing.heard(arrangement.meter, arrangement.bpm)
    tempo = (
        f"{heard.bpm:g} bpm, with its first downbeat at {sung.downbeat:.2f} s"
        if heard.bpm
        else "no clear beat"
    )
    notices = [f"The backing has {tempo}, and {f'is in {heard.key}' if heard.key else 'no clear key'}."]
    doublings = math.log2(arrangement.bpm / (heard.bpm or arrangement.bpm))
    if abs(doublings - round(doublings)) > math.log2(1 + _SAME_TEMPO):
        notices.append(f"The takes are sung at {arrangement.bpm:g} bpm, so they may be out of time with it.")
    elif heard.bpm and not heard.is_steady:
        notices.append("Its tempo is not steady, so the takes may drift from it.")
    if heard.key and {*heard.key.pitch_classes} != {*arrangement.key.pitch_classes}:
        notices.append(f"The takes are sung in {arrangement.key}, so they may clash with it.")
    return notices


def hurried_syllables(
    lines: Sequence[Sequence[Word]], melodies: Sequence[Melody], arrangement: Arrangement
) -> int:
    return sum(
        arrangement.seconds(notes[-1].end - notes[0].onset) < syllable.least_seconds(arrangement.style) - 1e-6
        for words, melody in zip(lines, melodies, strict=True)
        for syllable, notes in zip(syllables_of(words), melody, strict=True)
    )


def tune_notices(arrangement: Arrangement, lines: Sequence[Sequence[Word]], tune: Tune) -> list[str]:
    melodies = arrangement.tune or ()
    syllables, notes = sum(map(len, melodies)), sum(len(notes_of(melody)) for melody in melodies)
    notices = []
    if tune.changes_time:
        notices.append(
            f"The tune changes tempo or meter; it is sung in {arrangement.meter} at {arrangement.bpm:g} bpm."
        )
    if rushed := hurried_syllables(lines, melodies, arrangement):
        notices.append(f"The tune hurries {rushed} of the syllables; a slower tempo would be clearer.")
    for number, (melody, following) in enumerate(pairwise(melodies), 1):
        rests = [after[0].onset - before[-1].end for before, after in pairwise(melody)]
        gap = following[0][0].onset - melody[-1][0].onset
        if arrangement.seconds(max(rests, default=0)) >= max(
            _PHRASE_REST_SECONDS, arrangement.seconds(gap) / 2
        ):
            notices.append(
                f"Line {number} is sung across a rest, as the tune's phrases do not match the lines."
            )
            break
    if notes > len(tune.notes):
        notices.append(
            f"The tune has {len(tune.notes)} notes for {syllables} syllables, so the longest are split."
        )
    if notes < len(tune.notes):
        notices.append(
            f"The file has other words too, so only {notes} of its {len(tune.notes)} notes are sung."
        )
    if notes > _MAX_NOTES_PER_SYLLABLE * syllables:
        notices.append(f"The tune has {notes} notes, so the syllables are drawn out over many each.")
    return notices


def chord_notices(arrangement: Arrangement) -> list[str]:
    """Of chords that the words do not reach, that may have been meant otherwise, or that will clash."""
    loops = dict.fromkeys([arrangement.chords, *(section.chords for section in arrangement.sections)])
    places = (arrangement.loop_places[bar] for bars in arrangement.line_bars for bar in bars)
    sung = {(loop, since % len(loop)) for loop, since in places if loop and since >= 0}
    notices = []
    for loop in loops:
        reached = {bar for at, bar in enumerate(loop) if (loop, at) in sung}
        if missed := list(dict.fromkeys(bar for bar in loop if any(bar) and bar not in reached)):
            named = chords_text(missed[:_MOST_BARS_NAMED]) + " and more" * (len(missed) > _MOST_BARS_NAMED)
            notices.append(f"The words are too short to reach some of the chords: {named}.")
    bare = dict.fromkeys(section.name or "a stanza" for section in arrangement.sections if not section.chords)
    if bare and arrangement.chart and not arrangement.chords:
        notices.append(f"There are no chords for {', '.join(bare)}.")
    if crowded := next((bar for loop in loops for bar in loop if len(set(bar)) >= _MANY_CHORDS), None):
        notices.append(
            f"{chords_text([crowded])} is one bar: leave out the bar lines to give each chord its own."
        )
    singable = {midi % 12 for midi in range(arrangement.low, arrangement.high + 1)}
    chords = dict.fromkeys(chord for bar in arrangement.chart for chord in bar if chord)
    if not arrangement.tune and (apart := [str(c) for c in chords if singable.isdisjoint(c.pitch_classes)]):
        notices.append(f"No note of {', '.join(apart)} is in the range; it will clash.")
    return notices


def voice_notices(arrangement: Arrangement, voice_pitch: float) -> list[str]:
    tune = [note.midi for melody in arrangement.tune or () for note in notes_of(melody)]
    distance = round(median(tune or [arrangement.low, arrangement.high]) - voice_pitch)
    if abs(distance) <= _MAX_SEMITONES_FROM_VOICE:
        return []
    return [
        f"The {'tune' if tune else 'range'} lies {abs(distance)} semitones "
        f"{'above' if distance > 0 else 'below'} the voice, "
        f"which centres on {arrangement.key.note_name(round(voice_pitch))}, "
        "so the words may be harder to understand."
    ]
