"""Sings a genome on its notes: times each phoneme, and resynthesises it on the pitch contour."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from vocalflows_data.audio import VOICE_RATE, Samples, Seconds, decibels
from vocalflows_data.audio.pitch import hertz
from vocalflows_data.pronunciation import MANNER, VOWELS
from vocalflows_ga.lyric import Genome, Phrase
from vocalflows_ga.music import Arrangement, Note, notes_of
from vocalflows_ga.render.concatenate import FADE, RELEASE, Rendering, faded
from vocalflows_ga.render.psola import Stretch, psola
from vocalflows_ga.render.segments import MARGIN, VOWEL_DB, Positions, SegmentAudio, SegmentReader

_VIBRATO_HZ = 5.5
_VIBRATO_DELAY_SECONDS = 0.25  # a singer settles on a note first
_VIBRATO_RISE_SECONDS = 0.2
_SONORANTS = ("vowel", "nasal", "liquid", "glide")
_DIPHTHONGS = frozenset({"AW", "AY", "EY", "OW", "OY"})
_CONTOUR_STEP = 24  # samples
_EDGE = RELEASE + VOICE_RATE // 20  # room for a fade and for a cycle beyond it

Span = tuple[Seconds, Seconds]


@dataclass(frozen=True)
class SingingSettings:
    longest_consonant: Seconds = 0.16
    consonant_share: float = 0.62  # the most of a syllable's time that consonants may take
    shortest_rest: Seconds = 0.06  # a shorter one is sung through
    lead: Seconds = 0.24  # for the consonants before a line's first vowel
    tail: Seconds = 0.06  # how far the last consonants may run past the line's last note
    # A vowel's ends hold the transitions to its neighbours, so they are not stretched.
    vowel_head: Seconds = 0.04
    vowel_tail: Seconds = 0.05
    diphthong_tail: Seconds = 0.12
    sustain: float = 0.6  # how far a fading vowel is lifted back, from 0 to 1
    vocoder: Callable[[SegmentAudio, Stretch], Samples] = psola


def pitch_contour(
    notes: Sequence[Note], arrangement: Arrangement, times: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The MIDI pitch at each of `times`, which rise and are in seconds from the take's start."""
    style = arrangement.style
    onsets = np.array([arrangement.seconds(note.onset) for note in notes])
    ends = np.array([arrangement.seconds(note.end) for note in notes])
    # A glide straddles its onset, or lies in the rest before it.
    half = np.minimum(style.glide_seconds, np.diff(onsets) / 2) / 2
    middles = (ends[:-1] + onsets[1:]) / 2
    knots = np.column_stack([middles - half, middles + half]).ravel()
    steps = np.interp(times, [times[0] - 1, *knots], [0, *np.repeat(np.arange(len(notes)), 2)[1:-1]])
    eased = np.floor(steps) + np.sin(np.pi / 2 * (steps % 1)) ** 2
    pitch = np.interp(eased, np.arange(len(notes)), [note.midi for note in notes])
    current = np.maximum(np.searchsorted(onsets, times, "right") - 1, 0)
    held = times - onsets[current] - _VIBRATO_DELAY_SECONDS
    depth = np.clip(np.minimum(held, 2 * (ends[current] - times)) / _VIBRATO_RISE_SECONDS, 0, 1)
    # Speech slides down through each syllable, and passes the note's own pitch halfway.
    through = np.clip((times - onsets[current]) / (ends - onsets)[current], 0, 1)
    pitch += style.fall_cents / 100 * np.sin(2 * np.pi * through) / 2
    return np.asarray(pitch + style.vibrato_cents / 100 * depth * np.sin(2 * np.pi * _VIBRATO_HZ * held))


def _fitted(lengths: Sequence[Seconds], room: Seconds) -> list[Seconds]:
    scale = min(1.0, room / sum(lengths)) if lengths else 1.0
    return [length * scale for length in lengths]


def _chain(start: Seconds, lengths: Sequence[Seconds]) -> list[Span]:
    return list(pairwise(start + sum(lengths[:count]) for count in range(len(lengths) + 1)))


def place_phonemes(
    phrase: Phrase, natural: Sequence[Seconds], syllables: Sequence[Span], settings: SingingSettings
) -> list[Span]:
    """When each phoneme sounds, given its `natural` length. Vowels land on their notes; only they stretch."""
    lengths = [min(length, settings.longest_consonant) for length in natural]
    opening = _fitted(lengths[: phrase.vowels[0]], settings.lead)
    spans = _chain(syllables[0][0] - sum(opening), opening)
    for number, (vowel, (onset, end)) in enumerate(zip(phrase.vowels, syllables, strict=True)):
        is_last = number + 1 == len(syllables)
        following = len(lengths) if is_last else phrase.vowels[number + 1]
        limit = end + settings.tail if is_last else syllables[number + 1][0]
        consonants = _fitted(lengths[vowel + 1 : following], settings.consonant_share * (limit - onset))
        closing_count = phrase.syllable_of[vowel + 1 : following].count(number)
        closing, opening = consonants[:closing_count], consonants[closing_count:]
        close = limit - sum(opening)
        if close - end >= settings.shortest_rest - 1e-9 and not closing:
            close = end
        elif close - end >= settings.shortest_rest:
            close = min(close, max(end + settings.tail, onset + sum(closing) / settings.consonant_share))
        spans += [(onset, close - sum(closing)), *_chain(close - sum(closing), closing)]
        spans += _chain(limit - sum(opening), opening)
    return spans


def _warp(
    phoneme: str, segment: SegmentAudio, count: int, settings: SingingSettings
) -> tuple[Positions, Positions]:
    """Knots from positions in a phoneme of `count` samples to positions in its segment."""
    head = tail = 0.0
    if phoneme in VOWELS:
        shorter = min(count, segment.length)
        head = min(settings.vowel_head * VOICE_RATE, 0.3 * shorter)
        tail_seconds = settings.diphthong_tail if phoneme in _DIPHTHONGS else settings.vowel_tail
        tail = min(tail_seconds * VOICE_RATE, 0.4 * shorter)
    source = MARGIN + np.array([0, head, segment.length - tail, segment.length])
    return np.array([0, head, count - tail, count]), source


def _levelled(
    piece: Samples, own: slice, phoneme: str, segment: SegmentAudio, settings: SingingSettings
) -> Samples:
    """A vowel at the common level, and a consonant as loud against it as it was in its song."""
    if phoneme not in VOWELS:
        change = decibels(segment.samples[MARGIN:-MARGIN]) - decibels(piece[own])
        return piece * segment.gain * 10 ** (np.clip(change, -6, 6) / 20)
    power = uniform_filter1d(np.square(piece), VOICE_RATE // 16) + 1e-10
    lift = np.clip(np.mean(power[own]) / power, 0.25, 10) ** (settings.sustain / 2)
    # The ends stay as they were, to meet their neighbours.
    inside = np.interp(np.arange(len(piece)), [own.start, own.start + RELEASE], [0, 1])
    inside *= np.interp(np.arange(len(piece)), [own.stop - RELEASE, own.stop], [1, 0])
    piece = piece * (1 + inside * (lift - 1))
    return np.asarray(piece * 10 ** ((VOWEL_DB - decibels(piece[own])) / 20), np.float32)


def sing(
    reader: SegmentReader,
    arrangement: Arrangement,
    phrase: Phrase,
    genome: Genome,
    settings: SingingSettings = SingingSettings(),
) -> Rendering:
    chosen = [reader[row] for row in genome.segments]
    syllables = [
        (arrangement.seconds(notes[0].onset), arrangement.seconds(notes[-1].end)) for notes in genome.melody
    ]
    spans = place_phonemes(phrase, [segment.seconds for segment in chosen], syllables, settings)
    edges = np.rint(np.array(spans) * VOICE_RATE).astype(int)
    origin = edges[0, 0] - _EDGE
    edges -= origin
    samples = np.zeros(edges[-1, 1] + _EDGE, np.float32)

    steps = np.arange(0, len(samples), _CONTOUR_STEP)
    pitch = pitch_contour(notes_of(genome.melody), arrangement, (origin + steps) / VOICE_RATE)
    cycles = np.cumsum(hertz(pitch)) * _CONTOUR_STEP / VOICE_RATE
    pulses = np.concatenate([[-1], np.interp(np.arange(1, cycles[-1]), cycles, steps), [len(samples)]])

    meets_next = [*(edges[:-1, 1] == edges[1:, 0]), False]
    for phoneme, segment, (start, end), meets in zip(phrase.phonemes, chosen, edges, meets_next, strict=True):
        fall = FADE if meets else RELEASE
        first, last = start - FADE, end + fall
        own = pulses[np.searchsorted(pulses, first) - 1 : np.searchsorted(pulses, last) + 1] - first
        output, source = _warp(phoneme, segment, max(1, end - start), settings)
        stretch = Stretch(last - first, own, (output + FADE, source), MANNER[phoneme] in _SONORANTS)
        piece = settings.vocoder(segment, stretch)
        piece = _levelled(piece, slice(FADE, FADE + max(1, end - start)), phoneme, segment, settings)
        samples[first:last] += faded(piece, FADE, fall)
    return Rendering(samples[_EDGE - FADE : RELEASE - _EDGE], (origin + _EDGE - FADE) / VOICE_RATE)
