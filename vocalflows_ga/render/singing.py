"""A genome sung on its notes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from vocalflows_data.audio import VOICE_RATE, Samples, Seconds, decibels
from vocalflows_data.pitch import hertz
from vocalflows_data.pronunciation import MANNER, VOWELS
from vocalflows_ga.music import Arrangement, notes_of
from vocalflows_ga.phrase import Genome, Phrase
from vocalflows_ga.render.clips import MARGIN, VOWEL_DB, Clip, Clips, Positions
from vocalflows_ga.render.contour import pitch_contour
from vocalflows_ga.render.joining import FADE, RELEASE, Rendering, faded
from vocalflows_ga.render.psola import Stretch, psola
from vocalflows_ga.render.timing import TimingSettings, place_phonemes

Vocoder = Callable[[Clip, Stretch], Samples]

_SONORANTS = ("vowel", "nasal", "liquid", "glide")
_DIPHTHONGS = frozenset({"AW", "AY", "EY", "OW", "OY"})
_CONTOUR_STEP = 24  # samples
_EDGE = RELEASE + VOICE_RATE // 20  # room for a fade and for a cycle beyond it


@dataclass(frozen=True)
class SingingSettings:
    timing: TimingSettings = TimingSettings()
    # A vowel's ends carry its neighbours' identity, so they pass at their own speed.
    vowel_head: Seconds = 0.04
    vowel_tail: Seconds = 0.05
    diphthong_tail: Seconds = 0.12
    sustain: float = 0.6  # how far a fading vowel is lifted back, from 0 to 1
    vocoder: Vocoder = psola


def _warp(phoneme: str, clip: Clip, count: int, settings: SingingSettings) -> tuple[Positions, Positions]:
    """Knots from positions in a phoneme of `count` samples to positions in its clip."""
    head = tail = 0.0
    if phoneme in VOWELS:
        shorter = min(count, clip.length)
        head = min(settings.vowel_head * VOICE_RATE, 0.3 * shorter)
        tail_seconds = settings.diphthong_tail if phoneme in _DIPHTHONGS else settings.vowel_tail
        tail = min(tail_seconds * VOICE_RATE, 0.4 * shorter)
    return np.array([0, head, count - tail, count]), MARGIN + np.array(
        [0, head, clip.length - tail, clip.length]
    )


def _levelled(piece: Samples, own: slice, phoneme: str, clip: Clip, settings: SingingSettings) -> Samples:
    """A vowel at the common level, and a consonant as loud against it as it was in its song."""
    if phoneme not in VOWELS:
        change = decibels(clip.samples[MARGIN:-MARGIN]) - decibels(piece[own])
        return piece * clip.gain * 10 ** (np.clip(change, -6, 6) / 20)
    power = uniform_filter1d(np.square(piece), VOICE_RATE // 16) + 1e-10
    lift = np.clip(np.mean(power[own]) / power, 0.25, 10) ** (settings.sustain / 2)
    # The ends stay as they were, to meet their neighbours.
    inside = np.interp(np.arange(len(piece)), [own.start, own.start + RELEASE], [0, 1])
    inside *= np.interp(np.arange(len(piece)), [own.stop - RELEASE, own.stop], [1, 0])
    piece = piece * (1 + inside * (lift - 1))
    return np.asarray(piece * 10 ** ((VOWEL_DB - decibels(piece[own])) / 20), np.float32)


def sing(
    clips: Clips,
    arrangement: Arrangement,
    phrase: Phrase,
    genome: Genome,
    settings: SingingSettings = SingingSettings(),
) -> Rendering:
    chosen = [clips[row] for row in genome.segments]
    syllables = [
        (arrangement.seconds(notes[0].onset), arrangement.seconds(notes[-1].end)) for notes in genome.melody
    ]
    spans = place_phonemes(phrase, [clip.seconds for clip in chosen], syllables, settings.timing)
    edges = np.rint(np.array(spans) * VOICE_RATE).astype(int)
    origin = edges[0, 0] - _EDGE
    edges -= origin
    samples = np.zeros(edges[-1, 1] + _EDGE, np.float32)

    steps = np.arange(0, len(samples), _CONTOUR_STEP)
    pitch = pitch_contour(notes_of(genome.melody), arrangement, (origin + steps) / VOICE_RATE)
    cycles = np.cumsum(hertz(pitch)) * _CONTOUR_STEP / VOICE_RATE
    pulses = np.concatenate([[-1], np.interp(np.arange(1, cycles[-1]), cycles, steps), [len(samples)]])

    meets_next = [*(edges[:-1, 1] == edges[1:, 0]), False]
    for place, (phoneme, clip, (start, end)) in enumerate(zip(phrase.phonemes, chosen, edges, strict=True)):
        fall = FADE if meets_next[place] else RELEASE
        first, last = start - FADE, end + fall
        own = pulses[np.searchsorted(pulses, first) - 1 : np.searchsorted(pulses, last) + 1] - first
        output, source = _warp(phoneme, clip, max(1, end - start), settings)
        stretch = Stretch(last - first, own, (output + FADE, source), MANNER[phoneme] in _SONORANTS)
        piece = settings.vocoder(clip, stretch)
        piece = _levelled(piece, slice(FADE, FADE + max(1, end - start)), phoneme, clip, settings)
        samples[first:last] += faded(piece, FADE, fall)
    return Rendering(samples[_EDGE - FADE : RELEASE - _EDGE], (origin + _EDGE - FADE) / VOICE_RATE)
