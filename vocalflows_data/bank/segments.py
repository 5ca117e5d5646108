"""Selects the aligned phonemes that become segments, and measures what unit selection needs of each."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.alignment import Alignment, SungPhoneme, acoustics
from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds, cut, decibels, frame_levels
from vocalflows_data.audio.activity import singing_level
from vocalflows_data.audio.pitch import PITCH_FRAME_SECONDS
from vocalflows_data.pronunciation import MANNER, PHONEMES, VOWELS

NO_PHONEME = len(PHONEMES)  # the neighbour of a segment at a pause
_EDGE_FRAMES = 2
_PAUSE: Seconds = 0.08  # phonemes further apart are not neighbours

SEGMENT = np.dtype(
    [
        ("phoneme", "u1"),  # an index into PHONEMES, as are `left` and `right`
        ("left", "u1"),
        ("right", "u1"),
        ("stress", "i1"),  # -1 on a consonant
        ("song", "<u4"),  # an index into the bank's songs
        ("number", "<u4"),  # counts all the song's phonemes, those left out included
        ("word", "<u4"),  # an index into the bank's words
        ("word_number", "<u4"),  # counts the song's written words
        ("place", "u1"),  # inside the spoken word
        ("ends_word", "?"),
        ("start", "<f4"),
        ("end", "<f4"),
        ("confidence", "<f4"),
        ("word_confidence", "<f4"),
        ("pitch", "<f4"),  # MIDI; 0 where there is none
        ("voiced", "<f4"),  # the share of frames with a pitch
        ("loudness", "<f4"),  # dB against full scale
        ("vowel_loudness", "<f4"),  # of the nearest vowel: how loudly the syllable was sung
        ("head", "<f2", acoustics.CEPSTRA - 1),  # the timbre at each end, without the level
        ("tail", "<f2", acoustics.CEPSTRA - 1),
    ]
)
Segments = NDArray[np.void]


@dataclass(frozen=True)
class Plausibility:
    """The limits within which a phoneme is kept. Levels are in dB relative to the song's typical singing."""

    vowel_seconds: tuple[Seconds, Seconds] = (0.04, 4.0)
    consonant_seconds: tuple[Seconds, Seconds] = (0.02, 0.6)
    quietest_sonorant: float = -28.0
    quietest_obstruent: float = -50.0
    least_voiced_vowel: float = 0.3
    least_confidence: float = 0.05

    def admits(self, sung: SungPhoneme, loudness: float, voiced: float) -> bool:
        is_vowel = sung.phoneme in VOWELS
        shortest, longest = self.vowel_seconds if is_vowel else self.consonant_seconds
        is_obstruent = MANNER[sung.phoneme] in ("stop", "affricate", "fricative")
        return (
            shortest <= round(sung.end - sung.start, 3) <= longest
            and loudness >= (self.quietest_obstruent if is_obstruent else self.quietest_sonorant)
            and voiced >= self.least_voiced_vowel * is_vowel
            and sung.confidence >= self.least_confidence
        )


def find_segments(
    alignment: Alignment, vocals: Samples, pitch: Samples, chosen: Container[int] | None = None
) -> tuple[Segments, list[str]]:
    """The plausible segments in order, and the spoken words that their `word` indexes.

    `vocals` are at `SPEECH_RATE`, and `pitch` is their `track_pitch`. If `chosen` is given, exactly
    the phonemes with those numbers are kept, as in the build that is being regenerated.
    """
    placed = [(number, word, sung) for number, word in enumerate(alignment.words()) for sung in word.phonemes]
    if not placed:
        return np.array([], SEGMENT), []
    phonemes = [sung for _, _, sung in placed]
    words = {word: index for index, word in enumerate(sorted({sung.word for sung in phonemes}))}
    level = singing_level(frame_levels(vocals, 2 * acoustics.HOP))
    timbre = acoustics.cepstra(vocals, level - acoustics.NOISE_DB)[:, 1:]
    loudness = np.array([decibels(cut(vocals, SPEECH_RATE, sung.start, sung.end)) for sung in phonemes])
    starts, ends = np.array([(sung.start, sung.end) for sung in phonemes]).T
    is_vowel = np.array([sung.phoneme in VOWELS for sung in phonemes])
    codes = [PHONEMES.index(sung.phoneme) for sung in phonemes]
    touches = [False, *(starts[1:] - ends[:-1] <= _PAUSE), False]
    limits = Plausibility()

    rows = []
    for number, (word_number, word, sung) in enumerate(placed):
        frames = pitch[round(sung.start / PITCH_FRAME_SECONDS) : round(sung.end / PITCH_FRAME_SECONDS) + 1]
        voiced = frames[frames > 0]
        voiced_share = len(voiced) / max(1, len(frames))
        is_plausible = not word.doubtful and limits.admits(sung, loudness[number] - level, voiced_share)
        if not (is_plausible if chosen is None else number in chosen):
            continue
        near = np.arange(max(0, number - 4), min(len(placed), number + 5))
        distance = np.maximum(starts[near] - sung.end, sung.start - ends[near]) - 1e-4 * (near > number)
        vowel = near[np.argmin(np.where(is_vowel[near], distance, np.inf))]
        own = timbre[round(sung.start / acoustics.FRAME_SECONDS) : round(sung.end / acoustics.FRAME_SECONDS)]
        row = {
            "phoneme": codes[number],
            "left": codes[number - 1] if touches[number] else NO_PHONEME,
            "right": codes[number + 1] if touches[number + 1] else NO_PHONEME,
            "stress": -1 if sung.stress is None else sung.stress,
            "song": 0,
            "number": number,
            "word": words[sung.word],
            "word_number": word_number,
            "place": min(sung.place, 255),
            "ends_word": number + 1 == len(placed) or phonemes[number + 1].place == 0,
            "start": sung.start,
            "end": sung.end,
            "confidence": sung.confidence,
            "word_confidence": word.confidence,
            "pitch": np.median(voiced) if len(voiced) else 0,
            "voiced": voiced_share,
            "loudness": loudness[number],
            "vowel_loudness": max(loudness[vowel], level - 18),
            "head": own[:_EDGE_FRAMES].mean(axis=0),
            "tail": own[-_EDGE_FRAMES:].mean(axis=0),
        }
        rows.append(tuple(row[name] for name in SEGMENT.names or ()))
    return np.array(rows, SEGMENT), list(words)
